/* `keep start`: in the kernel, in the foreground, or in a process that is left behind. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/heap.h"
#include "cmd/keep/keep.h"
#include "cmd/record.h"
#include "device/kernel/signals.h"
#include "device/kernel/tracefs.h"
#include "device/modes/keep/in_kernel.h"
#include "device/modes/keep/triggers.h"

#define MOST_INHERITED_DESCRIPTORS 1024

/* What a keeper in the background holds until the event is live. Both are -1 in the foreground. */
struct caller {
	int ready; /* a byte lets it return */
	int messages;
};

/* A pipe or a terminal would keep the caller's own caller waiting. A file was meant as a log. */
static void let_go_of(int fd, int replacement)
{
	struct stat status;

	if (replacement < 0)
		replacement = open("/dev/null", O_RDWR);
	if (replacement < 0)
		replacement = open("/", O_PATH);
	if (replacement == fd) /* which was closed */
		return;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		dup2(replacement, fd);
	close(replacement);
}

/* Returns in the new process with `caller` set, and in the old one with its exit status. */
static int go_to_background(struct caller *caller, struct error *err)
{
	int ends[2];
	int child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
	int status = 0;
	char byte;

	if (child < 0)
		return fail_errno(err, errno, "cannot start a keeper\nraise the limit: ulimit -u");
	if (child) {
		close(ends[1]);
		if (read(ends[0], &byte, 1) == 1)
			return STATUS_DONE;
		waitpid(child, &status, 0);
		return WIFEXITED(status) && WEXITSTATUS(status) ? WEXITSTATUS(status)
								: STATUS_FAILED;
	}
	setsid();
	for (int fd = STDERR_FILENO + 1; fd < MOST_INHERITED_DESCRIPTORS; fd++) {
		if (fd != ends[1])
			close(fd);
	}
	*caller = (struct caller){ ends[1], fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) };
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		let_go_of(fd, -1);
	return STATUS_DONE;
}

static void release_caller(const struct caller *caller, const struct kept *kept)
{
	if (caller->ready < 0)
		return;
	let_go_of(STDERR_FILENO, kept_open_messages(kept));
	(void)!chdir("/");
	(void)!write(caller->ready, "", 1);
	close(caller->ready);
}

/* Returns the recorder's status. The workload's is still to be waited for. */
static int keep(struct keeper *keeper, struct recording_settings *settings,
		struct workload *workload, const struct caller *caller, int *signal_fd,
		struct error *err)
{
	const struct feature_use own = keeper_feature_use(keeper);
	struct recorder *recorder =
		recording_open(settings, &own, 1, workload, &command_notifier, err);
	struct record_outcome outcome;
	int status = -1;

	if (recorder && keeper_start(keeper, recorder, workload, err) == 0) {
		*signal_fd = recorder_signal_fd(recorder);
		release_caller(caller, &keeper->kept);
		recorder_run(recorder);
		status = recorder_finish(recorder, &outcome, err);
		keeper_conclude(keeper, &outcome);
		record_say_summary(&outcome, NULL);
	}
	recorder_close(recorder);
	return status;
}

/* --kernel opens no perf event, but tracefs gives ids only where the kernel has perf events. */
static int check_tracepoints(const struct keep_settings *settings, struct error *err)
{
	const char *lack = NULL;

	if (settings->record.options.sampler == SAMPLER_PTRACE)
		lack = PERF_LACK_BY_CHOICE;
	else if (event_setting(&(struct event_opener){ 0 }, "paranoid") == INT64_MIN)
		lack = perf_lack_find(false);
	return lack ? perf_lack_refuse(lack, "--kernel", NEEDS_TRACEPOINTS, err) : 0;
}

/* The kernel has those of `ras:` that its drivers can raise. */
static int add_machine_checks(struct event_arguments *events, struct error *err)
{
	int tracefs = tracefs_open(err);
	size_t before = events->count;

	if (tracefs < 0)
		return -1;
	if (faccessat(tracefs, "events/mce/mce_record", F_OK, 0) == 0)
		record_option_event(events, "mce:mce_record", err);
	if (faccessat(tracefs, "events/ras", F_OK, 0) == 0)
		record_option_event(events, "ras:*", err);
	close(tracefs);
	if (events->count > before)
		return 0;
	return fail(err, "this kernel traces no hardware errors\n"
			 "build it with CONFIG_X86_MCE or CONFIG_RAS");
}

static bool has_target(const struct recording_settings *settings)
{
	const struct target_options *target = &settings->options.target;

	return target->pids.count || target->tids.count || target->cpus || target->cgroup ||
	       comm_is_asked_for(&settings->comm);
}

static bool needs_keeper(const struct keep_settings *settings)
{
	const struct record_options *options = &settings->record.options;

	for (size_t i = 0; i < options->events.count; i++) {
		if (options->events.items[i].use != USE_SAMPLED ||
		    options->events.items[i].fetches[0])
			return true;
	}
	return has_target(&settings->record) || settings->foreground || options->duration ||
	       options->edge_count || options->switches || options->period ||
	       options->call_graph.kind > CALL_GRAPH_NONE || settings->record.syscalls.patterns ||
	       settings->record.sched.asked || settings->record.waits.locks ||
	       settings->record.waits.off_cpu || !options->events.count;
}

int keep_start(struct keep_settings *settings, const char *name, char *const *command,
	       struct error *err)
{
	struct record_options *options = &settings->record.options;
	struct caller caller = { -1, -1 };
	struct workload workload = { 0 };
	struct keeper keeper;
	int signal_fd = -1;
	int status;

	if (record_options_list_registers(options))
		return STATUS_DONE;
	if (settings->kernel && check_tracepoints(settings, err) < 0)
		return -1;
	if (settings->machine_checks && add_machine_checks(&options->events, err) < 0)
		return -1;
	if (settings->kernel && (command || needs_keeper(settings)))
		return fail_usage(err, "--kernel takes -e TRACEPOINTS, --filter and --size\n"
				       "leave it out for a target, stacks or triggers");
	if (!command && !has_target(&settings->record))
		options->target.all_cpus = true;
	if (!settings->foreground && !settings->kernel) {
		status = go_to_background(&caller, err);
		if (caller.ready < 0)
			return status;
	}
	status = command ? workload_prepare(&workload, command, false, err) : 0;
	dup2(caller.messages, STDERR_FILENO);
	close(caller.messages);
	keeper_prepare(&keeper, &settings->keep);
	triggers_prepare(keeper.arguments = &options->events);
	if (status == 0)
		status = keeper_open(&keeper, name, &command_notifier, err);
	if (status == 0)
		status = settings->kernel ? in_kernel_start(&keeper, &options->events, err)
					  : keep(&keeper, &settings->record, &workload, &caller,
						 &signal_fd, err);
	keeper_close(&keeper);
	workload_cancel(&workload);
	if (status < 0)
		return workload.never_ran ? command_fail_with(err, workload.status) : -1;
	return command ? signals_wait_for_workload(signal_fd, &workload) : STATUS_DONE;
}
