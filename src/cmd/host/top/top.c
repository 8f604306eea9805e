/* perflet top */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "cmd/host/top/live_table.h"
#include "cmd/host/via/request.h"
#include "cmd/record.h"
#include "cmd/via.h"

struct top_settings {
	struct host_settings host;
	struct live_options live;
	bool plain;
	struct record_settings record;
	struct via_request
		*via; /* if set, it has the options for recording, and `record` has none */
};

#define FIELD(name) offsetof(struct top_settings, name)

static const struct option_spec top_options[] = {
	{ "sort", 's', "KEYS", option_sort_keys, FIELD(live.keys),
	  "a row for each " SORT_KEYS_HELP " (default: module,symbol)" },
	{ "delay", 0, "TIME", option_duration, FIELD(live.delay),
	  "between two tables (default: 1 second)" },
	{ "limit", 0, "ROWS", option_positive, FIELD(live.view.limit),
	  "rows of a table in a pipe (default: 20)" },
	{ "stdio", 0, NULL, option_flag, FIELD(plain),
	  "print one table after another, as in a pipe" },
	{ "browse", 0, NULL, option_flag, FIELD(live.browses),
	  "in a terminal, stay when the FILE or the command ends" },
	{ "time", 0, "FROM,TO", option_text, FIELD(host.resolver.filter.time),
	  "only this span of a FILE" },
	SOURCE_OPTIONS(FIELD(live.sources)),
	{ 0 },
};

/* With a FILE, the options that would choose what to record choose what to show. */
static void turn_into_filter(struct recording_settings *recording, struct filter *filter)
{
	struct record_options *options = &recording->options;
	struct event_arguments *events = &options->events;

	filter->pids = options->target.pids;
	filter->tids = options->target.tids;
	if (recording->comm.name)
		filter->comms = (struct text_list){ { recording->comm.name }, 1 };
	for (size_t i = 0; i < events->count && i < TEXT_LIST_SIZE; i++) {
		filter->events.items[filter->events.count++] = events->items[i].text;
		events->items[i].text = NULL;
	}
	options->target.pids = options->target.tids = (struct text_list){ 0 };
	recording->comm.name = NULL;
	events->count = 0;
}

static bool has_record_options(const struct recording_settings *options)
{
	const uint8_t *bytes = (const uint8_t *)options;

	return bytes[0] || memcmp(bytes, bytes + 1, sizeof(*options) - 1) != 0;
}

static int record_here(struct record_settings *record, char *const *command, struct error *err)
{
	struct target_options *target = &record->recording.options.target;

	record->output = "-";
	record->quiet = true;
	target->all_cpus |= !command && !target->pids.count && !target->tids.count &&
			    !comm_is_asked_for(&record->recording.comm);
	return record_run(record, command, err);
}

static int record_there(struct via_request *via, const struct resolver_options *names,
			struct error *err)
{
	via->output = "-";
	via->quiet = true;
	via->no_modules |= names->sysroots.count || names->debug_folders.count;
	if (!via->has_command && !via->has_target)
		shell_text_add(&via->options, " -a");
	return via_record(via, err);
}

static _Noreturn void be_recorder(struct top_settings *settings, char *const *command, int output)
{
	struct error err;

	dup2(output, STDOUT_FILENO);
	close(output);

	int status = settings->via ? record_there(settings->via, &settings->host.resolver, &err)
				   : record_here(&settings->record, command, &err);

	if (status < 0) {
		command_say(err.text);
		status = err.usage ? STATUS_USAGE : STATUS_FAILED;
	}
	_exit(status);
}

static int wait_for_recorder(pid_t recorder)
{
	int status = 0;

	while (waitpid(recorder, &status, 0) < 0 && errno == EINTR)
		continue;
	return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED;
}

/* Makes a pipe this process's standard input. Some other process has its other end. */
static void read_from(const int ends[2])
{
	dup2(ends[0], STDIN_FILENO);
	close(ends[0]);
	close(ends[1]);
}

/* The recorder is a process of its own, so that unwinding and drawing never hold up its rings. */
static int record_and_show(struct live_table_job *job, struct top_settings *settings,
			   char *const *command, struct error *err)
{
	/* The command would take keys from the terminal, so it gets a pipe in which nothing comes.
	 */
	bool keeps_keys = command && job->screen->usable && isatty(STDIN_FILENO);
	int ends[2], silent[2];

	if (pipe2(ends, O_CLOEXEC) < 0 || (keeps_keys && pipe2(silent, O_CLOEXEC) < 0) ||
	    (job->recorder = fork()) < 0)
		return fail_errno(err, errno,
				  "cannot start the recorder\n"
				  "raise the limits on processes and open files");
	if (!job->recorder) {
		if (keeps_keys)
			read_from(silent);
		close(ends[0]);
		be_recorder(settings, command, ends[1]);
	}
	read_from(ends);
	job->input = "-";

	int status = live_table_run(job, err);

	close(STDIN_FILENO);
	if (status < 0)
		kill(job->recorder, SIGTERM);
	/* A command that ignores the signal is left to itself. */
	if (job->quit)
		return status;

	int recorded = wait_for_recorder(job->recorder);

	return status ? status : recorded;
}

static int top_run(void *memory, const struct operands *operands, struct error *err)
{
	struct top_settings *settings = memory;
	const struct text_list *inputs = &settings->host.inputs;
	size_t files =
		operands->command ? (size_t)(operands->command - operands->words) : operands->count;

	if (files || inputs->count)
		turn_into_filter(&settings->record.recording, &settings->host.resolver.filter);

	bool records = settings->via || operands->command ||
		       has_record_options(&settings->record.recording);
	struct screen screen;
	struct live_table_job job = { .host = &settings->host,
				      .input = files ? operands->words[0] : inputs->items[0],
				      .options = &settings->live,
				      .screen = &screen };

	if (files + inputs->count + records > 1)
		return fail_usage(err, "top shows one FILE, or records by itself\n"
				       "put -- before a command: perflet top -- make");
	if (record_options_list_registers(&settings->record.recording.options))
		return STATUS_DONE;
	if (!job.input && !records && access(DEFAULT_RECORDING, F_OK) == 0) {
		command_say("showing " DEFAULT_RECORDING "; -a watches the whole system");
		job.input = DEFAULT_RECORDING;
	}
	screen_open(&screen, !settings->plain && (settings->live.browses || !job.input ||
						  text_equal(job.input, "-")));
	if (settings->live.browses && !screen.usable)
		return fail_usage(err,
				  "--browse needs a terminal that can be redrawn\n"
				  "leave out --browse for plain tables, or use 'perflet report'");

	int status = job.input ? live_table_run(&job, err)
			       : record_and_show(&job, settings, operands->command, err);

	screen_close(&screen);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "show hot functions, live",
	.usage = "[RECORD OPTIONS] [-- COMMAND...]\n[OPTIONS] FILE | -",
	.description =
		"Shows the functions that have been hot lately. In a terminal, the arrow keys "
		"choose\n"
		"a row, Enter opens its callers, a annotates it, ? lists all keys and q quits. In "
		"a\n"
		"pipe it prints one table after another. With no argument it shows perflet.data "
		"if\n"
		"that is there, and otherwise the whole system. With a FILE, --pid, --tid, --comm\n"
		"and --event choose what is shown.\n"
		"\n"
		"  perflet top -p \"$(pidof app)\"\n"
		"  perflet top --via 'ssh board'\n"
		"  ssh board perflet record -a -o - | perflet top -\n",
	.options = (const struct option_group[]){ { "Output", top_options, 0 },
						  { "Input", host_input_options, 0 },
						  { "Another machine", via_record_options,
						    FIELD(via) },
						  RECORD_OPTION_GROUPS(FIELD(record.recording)),
						  { "Names and stacks", host_symbol_options, 0 },
						  { 0 } },
	.settings_size = sizeof(struct top_settings),
	.run = top_run,
};
