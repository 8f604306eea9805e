#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/stat/settings.h"
#include "cmd/via.h"
#include "device/kernel/fetch/filter.h"
#include "device/kernel/signals.h"
#include "device/modes/events.h"
#include "device/modes/stat/exec_witness.h"
#include "device/modes/stat/table.h"

#define DEFAULT_EVENTS                                                                             \
	"context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

/* What each -d adds. */
#define DETAILED_EVENTS                                                                            \
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses\0"                        \
	"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"            \
	"iTLB-load-misses\0"                                                                       \
	"L1-dcache-prefetches,L1-dcache-prefetch-misses"

/* A process that is not our child can only be asked whether it lives. */
#define LIFE_CHECK_PERIOD (50 * MILLISECOND)

/* Large, but the pages that a run never touches take no RAM. */
struct stat_run {
	const struct stat_settings *settings;
	char *const *command; /* or NULL */
	bool cut_short;	      /* by a signal, a failed write or the end of an attached target */
	int signal_fd;
	struct workload workload;

	/* As perflet was started. Each run's command inherits these, and not what perflet needs. */
	struct rlimit descriptor_limit;
	void (*on_broken_pipe)(int);
	void (*on_large_file)(int);

	struct count_table table;
	struct stat_counters counters;
	struct ring witness;
	struct target target;
	struct printer out;
	struct event_list events;
};

static int add_events(struct stat_run *run, const char *text, const char *filter, struct error *err)
{
	struct event_list *events = &run->events;
	size_t first = events->count;

	if (event_list_parse(events, text, &command_notifier, err))
		return -1;
	for (; first < events->count; first++) {
		struct event_spec *spec = &events->events[first];

		spec->filter = filter;
		if (fetch_filter_check(spec, false, err))
			return -1;
	}
	return 0;
}

static int choose_events(struct stat_run *run, struct error *err)
{
	const struct stat_settings *settings = run->settings;
	const struct event_choices *choices = &settings->events;
	const char *details = DETAILED_EVENTS;

	run->events.command = run->target.kind == TARGET_COMMAND ? run->command[0] : NULL;
	run->events.catalog = &linked_events;
	run->events.pid = run->target.ids[0];
	run->events.has_more_targets = target_is_several(&run->target);
	for (size_t i = 0; i < choices->texts.count; i++)
		if (add_events(run, choices->texts.items[i], choices->filters[i], err))
			return -1;
	run->counters.named_count = run->events.count;
	if (settings->no_events)
		return 0;
	if (!choices->texts.count &&
	    add_events(run,
		       run->target.kind == TARGET_SYSTEM ? "cpu-clock," DEFAULT_EVENTS
							 : "task-clock," DEFAULT_EVENTS,
		       NULL, err))
		return -1;
	for (unsigned i = 0; i < settings->detail; i++, details += strlen(details) + 1)
		if (add_events(run, details, NULL, err))
			return -1;
	return 0;
}

static bool has_output_file(const struct stat_settings *settings)
{
	return settings->output && !text_equal(settings->output, "-");
}

static bool is_terminal_or_null(int fd)
{
	struct stat file;

	return fstat(fd, &file) == 0 && S_ISCHR(file.st_mode);
}

/* A line that was written for perf collects stderr, as in `2>FILE` or `2>&1 >/dev/null | cut`. */
static void explain_stream(const struct stat_settings *settings)
{
	if (settings->separator && !settings->output && !settings->log_fd &&
	    is_terminal_or_null(STDOUT_FILENO) && !is_terminal_or_null(STDERR_FILENO))
		command_say("the counts go to stdout, where perf's go to stderr\n"
			    "add --log-fd 2, or -o FILE");
}

/* A file keeps its content until start_output(). */
static int open_output(struct stat_run *run, struct error *err)
{
	const struct stat_settings *settings = run->settings;
	int fd = settings->log_fd ? (int)settings->log_fd : STDOUT_FILENO;

	if (has_output_file(settings))
		fd = open(settings->output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (fd < 0 || (settings->log_fd && write(fd, "", 0) < 0))
		return fail_errno(err, errno, "cannot write to %s\nsend the output elsewhere",
				  settings->output ? settings->output : "--log-fd");
	printer_start(&run->out, fd);
	explain_stream(settings);
	return 0;
}

static int start_output(struct stat_run *run, struct error *err)
{
	const struct stat_settings *settings = run->settings;
	const struct tm *now = gmtime(&(time_t){ time(NULL) });

	if (!has_output_file(settings))
		return 0;
	if (!settings->append)
		(void)!ftruncate(run->out.fd, 0); /* which a pipe or a device refuses */
	/* Scripts that read perf's files skip these two lines. */
	if (!settings->as_json)
		print_format(&run->out, "# started on %d-%02d-%02d %02d:%02d:%02d UTC\n\n",
			     1900 + now->tm_year, 1 + now->tm_mon, now->tm_mday, now->tm_hour,
			     now->tm_min, now->tm_sec);
	return printer_finish(&run->out, err);
}

static void swap_signal_actions(struct stat_run *run)
{
	run->on_broken_pipe = signal(SIGPIPE, run->on_broken_pipe);
	run->on_large_file = signal(SIGXFSZ, run->on_large_file);
}

/* Forks the command, if there is one, and holds it. */
static int prepare_command(struct stat_run *run, struct error *err)
{
	const struct stat_settings *settings = run->settings;
	bool needs_stdout =
		run->out.fd == STDOUT_FILENO && (settings->as_json || settings->separator);

	counters_close_from(&run->counters, 0);
	if (!run->command)
		return 0;
	prlimit(0, RLIMIT_NOFILE, &run->descriptor_limit, NULL);
	swap_signal_actions(run);

	int status = workload_prepare(&run->workload, run->command, needs_stdout, err);

	swap_signal_actions(run);
	if (run->target.kind == TARGET_COMMAND) {
		run->target.ids[0] = run->workload.pid;
		run->target.id_count = 1;
	}
	return status;
}

static int prepare(struct stat_run *run, struct error *err)
{
	const struct stat_settings *settings = run->settings;
	struct stat_counters *counters = &run->counters;
	struct count_table *table = &run->table;

	if (target_resolve(&run->target, &settings->target, err))
		return -1;
	if (!run->command && run->target.kind == TARGET_COMMAND)
		return fail_usage(err,
				  "nothing to count\ngive a command after --, or -p, -t or -a");
	if (stat_settings_check(settings, run->target.kind, err) || perf_lack_check("stat", err) ||
	    open_output(run, err))
		return -1;
	prlimit(0, RLIMIT_NOFILE, NULL, &run->descriptor_limit);
	run->on_broken_pipe = run->on_large_file = SIG_IGN;
	swap_signal_actions(run);
	if (prepare_command(run, err) || (run->signal_fd = signals_catch(err)) < 0 ||
	    choose_events(run, err))
		return -1;
	table->out = &run->out;
	table->separator = settings->separator;
	table->cgroup = settings->target.cgroup;
	table->as_json = settings->as_json;
	table->intervals = settings->interval;
	table->repeats = settings->repeat > 1 && settings->repeat != REPEAT_FOREVER;
	table->unending = settings->interval || settings->repeat == REPEAT_FOREVER;
	counters->events = &run->events;
	counters->target = &run->target;
	counters->opener.notifier = &command_notifier;
	counters->split = settings->per_cpu	 ? SPLIT_BY_CPU
			  : settings->per_thread ? SPLIT_BY_THREAD
						 : SPLIT_NOT;
	counters->inherit = !settings->target.no_inherit;
	counters->chosen_cpus = settings->target.cpus != NULL;
	counters->on_all_threads =
		counters->split == SPLIT_BY_THREAD && run->target.kind == TARGET_SYSTEM;
	if (counters_open(counters, err))
		return -1;
	if (run->target.kind == TARGET_COMMAND)
		exec_witness_open(&run->witness, &run->workload);
	return start_output(run, err);
}

/* Returns false when this run is over before `time`. */
static bool wait_until(struct stat_run *run, uint64_t time)
{
	bool attached = target_is_attached(&run->target);

	for (;;) {
		uint64_t now = clock_now();

		run->cut_short |= (signals_take(run->signal_fd, &run->workload) & SIGNAL_STOP) ||
				  (attached && !target_is_alive(&run->target)) ||
				  run->out.error_number;
		if (run->cut_short || (run->command && workload_wait(&run->workload, false)))
			return false;
		if (now >= time)
			return true;

		uint64_t pause = min_u64(time - now, attached ? LIFE_CHECK_PERIOD : 3600 * SECOND);

		poll(&(struct pollfd){ .fd = run->signal_fd, .events = POLLIN }, 1,
		     (int)((pause + MILLISECOND - 1) / MILLISECOND));
	}
}

/* Adds one run to the means, or prints its intervals. */
static int count_run(struct stat_run *run, struct error *err)
{
	const struct stat_settings *settings = run->settings;
	struct count_table *table = &run->table;
	uint64_t limit = settings->timeout ? settings->timeout : settings->duration;
	uint64_t end = limit ? limit : INT64_MAX;
	uint64_t step = settings->interval ? settings->interval : INT64_MAX;
	uint64_t intervals_left = settings->interval_count;
	uint64_t start = clock_now();
	uint64_t last = 0;
	bool more;

	if (run->command && run->counters.on_all_threads)
		counters_rename_thread(&run->counters, run->workload.pid,
				       text_base_name(run->command[0]));
	counters_read(&run->counters, READING_IGNORED);
	if (run->command && workload_start(&run->workload, err))
		return -1;
	if (settings->delay) {
		wait_until(run, start + settings->delay);
		start = clock_now();
		counters_read(&run->counters, READING_IGNORED);
	}
	do {
		more = wait_until(run, start + min_u64((last / step + 1) * step, end));
		run->cut_short |= run->workload.killed;

		uint64_t now = clock_now() - start;

		/* Part of a run would falsify the mean of the whole ones. */
		if (run->cut_short && table->elapsed.runs)
			break;
		counters_read(&run->counters,
			      table->elapsed.runs ? READING_FURTHER : READING_FIRST);
		mean_add(&table->elapsed, now - last);
		if (table->unending)
			count_table_print(table, &run->counters, now);
		last = now;
	} while (more && last < end && --intervals_left);
	if (more && settings->timeout)
		workload_signal(&run->workload, SIGTERM);
	return 0;
}

/* The last run's command may still be running afterwards. */
static int count(struct stat_run *run, struct error *err)
{
	int status = count_run(run, err);

	for (uint64_t done = 1; !status && !run->cut_short && done < run->settings->repeat;
	     done++) {
		signals_wait_for_workload(run->signal_fd, &run->workload);
		if (signals_stop_came())
			break;
		status = prepare_command(run, err) || counters_open(&run->counters, err)
				 ? -1
				 : count_run(run, err);
	}
	if (run->table.elapsed.runs)
		count_table_print(&run->table, &run->counters, 0);
	count_table_end(&run->table);
	return printer_finish(&run->out, err) ? -1 : status;
}

PACKED_RUN(stat_run)(void *settings, const struct operands *operands, struct error *err)
{
	struct stat_run *run = HEAP_NEW(struct stat_run);

	run->settings = settings;
	run->command = operands->count ? operands->words : NULL;

	int status = prepare(run, err) ? -1 : count(run, err);

	exec_witness_close(&run->witness, &run->workload, &command_notifier);
	counters_close(&run->counters);
	event_list_release(&run->events);
	workload_cancel(&run->workload);
	if (status < 0 && run->command && !err->usage) {
		command_say(err->text);
		/* A command that cannot start leaves 126 or 127. */
		status =
			run->workload.never_ran ? run->workload.status : STATUS_FAILED_WITH_COMMAND;
	}

	int command_status = signals_wait_for_workload(run->signal_fd, &run->workload);

	free(run);
	return status ? status : command_status;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "count events",
	.usage = "[options] [--] COMMAND...\n[options] -p PID | -t TID | -a | -C LIST | -G NAME",
	.description =
		"Counts are scaled up where events had to take turns on the PMU. They go to\n"
		"stdout, where perf's go to stderr.\n"
		"\n"
		"  perflet stat -e '{cycles,instructions}:u' -- make\n"
		"  perflet stat -r 5 -d -x, -o counts.csv -- ./app\n"
		"  perflet stat -e 'irq:*' -a -I 1000\n",
	.options = (const struct option_group[]){ { "Options", stat_options, 0 },
						  { "What to watch", target_option_specs,
						    offsetof(struct stat_settings, target) },
						  { NULL, via_options, 0 },
						  { 0 } },
	.settings_size = sizeof(struct stat_settings),
	.operand_starts_command = true,
	.run = stat_run_unpacking,
};
