#include "cmd/record.h"

#include "cmd/via.h"
#include "device/kernel/signals.h"
#include "device/modes/record/record.h"
#include "device/output/file_destination.h"

int record_run(struct record_settings *settings, char *const *command, struct error *err)
{
	struct workload workload = { 0 };

	if (record_options_list_registers(&settings->recording.options))
		return STATUS_DONE;
	if (!settings->output)
		settings->output = DEFAULT_RECORDING;
	if (command && workload_prepare(&workload, command,
					path_is_standard_output(settings->output), err) < 0)
		return command_fail_with(err, STATUS_FAILED_WITH_COMMAND);

	struct record_job job = { .settings = &settings->recording,
				  .workload = &workload,
				  .output = settings->output,
				  .armor = settings->armor,
				  .notifier = &command_notifier,
				  .summarize = settings->quiet ? NULL : record_say_summary };
	int status = record_to_file(&job, err);

	if (!command)
		return status;
	if (status == 0)
		return signals_wait_for_workload(job.signal_fd, &workload);
	status = command_fail_with(err, workload.never_ran ? workload.status
							   : STATUS_FAILED_WITH_COMMAND);
	workload_cancel(&workload);
	if (workload.pid)
		signals_wait_for_workload(job.signal_fd, &workload);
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

	/* A recording is always compressed, has all of this, and uses no cache of build ids. */
	OPTIONS_IGNORED("z compression-level aio threads", "[]"),
	OPTIONS_IGNORED(
		"N no-buildid-cache B no-buildid buildid-all buildid-mmap s stat T timestamp "
		"P period R raw-samples sample-cpu sample-identifier timestamp-boundary "
		"no-bpf-event v verbose",
		NULL),
	/* These tune parts of perf that perflet does not have. */
	OPTIONS_IGNORED("affinity mmap-flush num-thread-synthesize proc-map-timeout", "VALUE"),
	{ 0 },
};

static const struct option_group option_groups[] = {
	{ "Output", output_options, 0 },
	{ "Another machine", via_record_options, 0 },
	RECORD_OPTION_GROUPS(AT(recording)),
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
