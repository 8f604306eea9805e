#include "cmd/dispatch.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/text.h"
#include "cmd/help.h"
#include "cmd/host_readers.h"
#include "cmd/perf_commands.h"
#include "cmd/via.h"

const struct command *command_find(const char *name, struct error *err)
{
	struct suggestion suggestion = { .typed = name };

	for (const struct command_entry *entry = command_table; entry->name; entry++) {
		suggestion_offer(&suggestion, entry->name);
		if (!text_equal(entry->name, name))
			continue;
		if (!entry->command && entry->feature) {
			fail_left_out(err, entry->feature);
			err->usage = false;
		} else if (!entry->command) {
			fail(err,
			     "this is a device build: copy the recording to a host and run "
			     "'perflet %s' there, with a full build",
			     name);
		}
		return entry->command;
	}

	const char *equivalent = perf_command_equivalent ? perf_command_equivalent(name) : NULL;

	fail_usage(err, "unknown command '%s'", name);
	if (equivalent)
		error_append(err, "; the job of 'perf %s' is done by:\n%s", name, equivalent);
	else if (suggestion.best[0])
		error_append(err, "\ndid you mean '%s'?", suggestion.best);
	return NULL;
}

void hold_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && errno == EBADF)
			open("/", O_PATH | O_CLOEXEC);
	}
}

static int run(const struct command *command, char **words, struct error *err)
{
	void *settings = heap_zeroed(1, command->settings_size);
	struct operands operands;
	int status = options_parse(command->options, settings, words,
				   command->operand_starts_command, &operands, err);

	if (status == 0)
		status = operands.help ? help_print_command(command, err)
				       : command->run(settings, &operands, err);
	free(settings);
	return status;
}

/* Help may describe every command, so it needs them all. */
static void prepare_commands(const char *name, bool for_help)
{
	for (const struct command_entry *entry = command_table; entry->name; entry++) {
		if (entry->command && entry->command->prepare &&
		    (for_help || text_equal(entry->name, name)))
			entry->command->prepare();
	}
}

int dispatch(char **words)
{
	const char *name = words[0];
	bool is_help = name && (text_equal(name, "--help") || text_equal(name, "-h") ||
				text_equal(name, "help"));
	const struct command *command = NULL;
	struct error err = { 0 };
	int status = -1;

	hold_standard_descriptors();
	if (name)
		prepare_commands(name, is_help);
	if (!name)
		status = help_print_overview(STDERR_FILENO, &err) < 0 ? -1 : STATUS_USAGE;
	else if (is_help)
		status = help_print_topic(words[1], &err);
	else if (text_equal(name, "--version") || text_equal(name, "version"))
		status = help_print_version(&err);
	else if ((command = command_find(name, &err)) &&
		 !(has_host_readers && via_take_over(command, words + 1, &status, &err)))
		status = run(command, words + 1, &err);
	if (status >= 0)
		return status;
	if (err.usage && err.number != ENOSYS)
		error_append(&err, "\nsee 'perflet %s%s--help'", command ? command->name : "",
			     command ? " " : "");
	command_say(err.text);
	return err.usage ? STATUS_USAGE : STATUS_FAILED;
}
