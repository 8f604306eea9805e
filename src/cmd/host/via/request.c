/* Carries a request out: connects, runs perflet on the board, and takes what it gives. */
#include "cmd/host/via/request.h"

#include <errno.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/host/via/board_text.h"
#include "cmd/host/via/device_build.h"
#include "cmd/host/via/module_fetch.h"
#include "cmd/host/via/recording_copy.h"

static int fail_request(const struct via_request *request, const struct error *err)
{
	return request->has_command ? command_fail_with(err, STATUS_FAILED_WITH_COMMAND) : -1;
}

static const struct notifier *progress_of(const struct via_request *request)
{
	return request->quiet ? NULL : &command_notifier;
}

/* `start` is perflet's first words. Returns its exit status, or -1. */
static int run_on_board(struct connection *connection, const struct via_request *request,
			const char *start, enum board_output output, struct receiver *receiver,
			struct error *err)
{
	struct shell_text words = { 0 };

	if (device_build_install(connection, progress_of(request), err) < 0)
		return -1;
	shell_text_add(&words, " ");
	shell_text_add(&words, start);
	shell_text_add_all(&words, &request->options);
	shell_text_add_all(&words, &request->operands);

	int status = connection_run(connection, &words, output, receiver, err);

	free(words.letters.items);
	return status;
}

static int print_data(struct receiver *receiver, struct bytes data, struct error *err)
{
	(void)receiver;
	if (board_text_show(STDOUT_FILENO, data))
		return 0;
	return fail_errno(err, errno, "cannot write to standard output\ncheck where it leads");
}

int via_print(const struct via_request *request, const char *verb, struct error *err)
{
	struct connection *connection = connection_open(request->transport, err);
	int status = -1;

	if (connection) {
		status = run_on_board(connection, request, verb, BOARD_OUTPUT_IS_DATA,
				      &(struct receiver){ print_data }, err);
		connection_close(connection);
	}
	if (status < 0 && err->number == EPIPE)
		return STATUS_DONE;
	return status < 0 ? fail_request(request, err) : status;
}

/*
 * A file is read back for the closing line and for its modules. Any other output has a reader that
 * cannot wait for those, so the board says the line, and embeds what the modules would give.
 */
static const char *first_words(const struct via_request *request, const struct recording_copy *copy)
{
	if (copy->file.regular)
		return "record -q";
	if (request->no_modules)
		return request->quiet ? "record -q" : "record";
	return request->quiet ? "record -q --embed" : "record --embed";
}

static int record_into(struct recording_copy *copy, const struct via_request *request,
		       struct error *err)
{
	bool has_stdout = request->has_command && !path_is_standard_output(copy->name);
	int status = run_on_board(copy->connection, request, first_words(request, copy),
				  has_stdout ? BOARD_OUTPUT_TO_STDOUT : BOARD_OUTPUT_TO_STDERR,
				  &copy->receiver, err);
	struct error later;
	int kept = recording_copy_finish(copy, status < 0 ? &later : err);

	if (status == 0 && kept == 0)
		return fail(err, "the board sent no recording\n"
				 "check that the connection passes standard output on");
	if (kept > 0 && copy->file.regular) {
		if (status >= 0 && !request->no_modules)
			module_fetch(copy->connection, copy->readable_path, progress_of(request));
		if (!request->quiet)
			recording_copy_say_summary(copy);
	}
	if (status < 0 && kept > 0)
		error_append(err,
			     "\n%s has all that arrived, but no modules were fetched: "
			     "read it with --sysroot, or record again",
			     copy->file.path);
	return kept < 0 ? -1 : status;
}

int via_record(const struct via_request *request, struct error *err)
{
	struct recording_copy *copy = HEAP_NEW(struct recording_copy);
	int status =
		recording_copy_open(copy, request->output ? request->output : DEFAULT_RECORDING,
				    request->max_size, err);

	if (status == 0) {
		struct error later;

		copy->has_command = request->has_command;
		copy->connection = connection_open(request->transport, err);
		status = copy->connection ? record_into(copy, request, err) : -1;
		if (copy->connection)
			connection_close(copy->connection);
		if (recording_copy_close(copy, status < 0 ? &later : err) < 0)
			status = -1;
	}
	free(copy);
	return status < 0 ? fail_request(request, err) : status;
}
