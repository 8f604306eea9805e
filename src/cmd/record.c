#include "cmd/record.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "device/kernel/signals.h"
#include "device/output/file_destination.h"

/* Gives 0 or -1. The command's own failure to start is left in workload->status. */
static int record_to(struct recorder *recorder, struct file_destination *file,
		     const struct record_settings *settings, struct error *err)
{
	if (recorder_start(recorder, &file->destination, err) < 0 ||
	    recorder_start_workload(recorder, err) < 0)
		return -1;
	/* A rename can wait for storage, and the rings are already filling. */
	file->commit_asked = true;
	writer_wake(&recorder->writer);
	recorder_run(recorder);
	signals_end_waiting(file->destination.live ? 2 : -1);

	int status = recorder_finish(recorder, err);

	signals_end_waiting(-1);
	if (file->provisional) {
		*err = recorder->writer.failure;
		return -1;
	}
	if (!settings->quiet)
		record_say_summary(recorder, file->regular ? settings->output : NULL);
	return status;
}

static bool is_fifo(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static int record(struct record_settings *settings, struct workload *workload, int *signal_fd,
		  struct error *err)
{
	struct recorder *recorder =
		recorder_open(&settings->options, workload, &command_notifier, err);
	struct file_destination file;
	struct error closing;

	if (!recorder)
		return -1;
	*signal_fd = recorder->signal_fd;
	signals_end_waiting(is_fifo(settings->output) ? 0 : -1);

	int status = file_destination_open(&file, AT_FDCWD, settings->output, settings->armor, err);

	signals_end_waiting(-1);
	if (status < 0) {
		recorder_close(recorder);
		return -1;
	}
	status = record_to(recorder, &file, settings, err);
	recorder_close(recorder);
	return file_destination_close(&file, status < 0 ? &closing : err) < 0 ? -1 : status;
}

int record_run(struct record_settings *settings, char *const *command, struct error *err)
{
	struct workload workload = { 0 };
	int signal_fd = -1;

	if (record_options_list_registers(&settings->options))
		return STATUS_DONE;
	if (!settings->output)
		settings->output = DEFAULT_RECORDING;
	if (command && workload_prepare(&workload, command,
					path_is_standard_output(settings->output), err) < 0)
		return command_fail_with(err, STATUS_FAILED_WITH_COMMAND);

	int status = record(settings, &workload, &signal_fd, err);

	if (!command)
		return status;
	if (status == 0)
		return signals_wait_for_workload(signal_fd, &workload);
	status = command_fail_with(err, workload.never_ran ? workload.status
							   : STATUS_FAILED_WITH_COMMAND);
	workload_cancel(&workload);
	if (workload.pid)
		signals_wait_for_workload(signal_fd, &workload);
	return status;
}

static int run(void *settings, const struct operands *operands, struct error *err)
{
	return record_run(settings, operands->command, err);
}

#define AT(member) offsetof(struct record_settings, member)

static const struct option_spec output_options[] = {
	{ "output", 'o', "FILE", option_text, AT(output),
	  "where to record, or - for standard output (default: " DEFAULT_RECORDING ")" },
	{ "armor", 0, NULL, option_flag, AT(armor),
	  "write lines of text that survive a serial console" },
	{ "quiet", 'q', NULL, option_flag, AT(quiet), "leave out the closing line" },
	{ 0 },
};

static const struct option_group option_groups[] = {
	{ "Output", output_options, 0 },
	RECORD_OPTION_GROUPS(AT(options)),
	{ 0 },
};

const struct command record_command = {
	.name = "record",
	.summary = "sample a command, a process or the whole system",
	.usage = "[OPTIONS] [--] COMMAND...\n[OPTIONS] -p PID | -t TID | -a | -C LIST [-- "
		 "COMMAND...]",
	.description =
		"Records samples with their registers and stacks, in a fixed amount of memory.\n"
		"It ends with the command or the target, at a limit, or at Ctrl-C. With -p, -t,\n"
		"-a or -C, COMMAND only sets how long. An earlier FILE is kept as FILE.old.\n"
		"\n"
		"  perflet record -- make\n"
		"  perflet record -p \"$(pidof app)\" --duration 10 -o app.data\n",
	.options = option_groups,
	.settings_size = sizeof(struct record_settings),
	.operand_starts_command = true,
	.run = run,
};
