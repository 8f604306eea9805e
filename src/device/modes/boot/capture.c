#include "device/modes/boot/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/heap.h"
#include "base/packed/packed.h"
#include "base/text.h"
#include "device/kernel/signals.h"
#include "device/modes/boot/boot_feature.h"
#include "device/modes/boot/kernel_log.h"
#include "device/modes/boot/real_init.h"
#include "device/modes/boot/seclusion.h"
#include "device/modes/boot/watchdog.h"

#define DEFAULT_DURATION (30 * SECOND)
#define LONGEST_UNTIL (300 * SECOND)
#define FALLBACK_NAME "boot"

/* How long init waits: for tracking to begin, and for sampling, as a part of the time so far. */
#define LONGEST_HOLD_UP (2 * SECOND)
#define WAIT_SHARE 128

/* How long a finished capture waits for its output, with and without a kept event to stand in. */
#define LINGER_KEPT (60 * SECOND)
#define LINGER_UNKEPT (600 * SECOND)
#define LINGER_STEP_MS 500

/* What the recorder tells its parent. */
enum progress {
	PROGRESS_BLIND = 1, /* there are no perf events to follow tasks until sampling begins */
	PROGRESS_TRACKING,
	PROGRESS_WATCHED, /* the watchdog speaks for it from here on */
	PROGRESS_SAMPLING,
};

static void tell(int fd, enum progress progress)
{
	(void)!write(fd, &(uint8_t){ progress }, 1);
}

/* Waits for the output of a finished capture. Returns whether the capture got there in the end. */
static bool linger(struct boot *boot, const struct recorder *recorder,
		   const struct record_outcome *outcome)
{
	int signal_fd = recorder_signal_fd(recorder);
	struct late_output *output = &boot->output;
	struct keeper *fallback = &boot->keeper;
	uint64_t began = clock_now();
	bool kept = false, said = false;

	if (!output->keeper) {
		keeper_prepare(fallback, &(struct keep_options){ .size = 2 * outcome->totals.bytes +
									 KEPT_RING_LEAST_SIZE });
		fallback->events = &recorder_plan(recorder)->events;
		fallback->snapshots.buffer = boot->spare;
	}
	for (bool last = false; !last; said = true) {
		if (!output->keeper && late_output_keep(output, fallback, FALLBACK_NAME, outcome)) {
			said &= kept;
			kept = true;
		}
		if (!said)
			kernel_log(KERNEL_LOG_ERROR, "%s\n%s", output->why.text,
				   kept ? "the capture is keep:" FALLBACK_NAME
					: "the capture stays in memory for ten minutes");
		watchdog_promise(boot->watchdog, WATCHDOG_WRITING);
		poll(&(struct pollfd){ .fd = signal_fd, .events = POLLIN }, 1, LINGER_STEP_MS);
		last = (signals_take(signal_fd, NULL) & SIGNAL_STOP) ||
		       clock_now() - began > (kept ? LINGER_KEPT : LINGER_UNKEPT);
		if ((last || clock_now() >= output->next_look) &&
		    late_output_place(output, last ? URGENCY_LAST : URGENCY_SOON)) {
			if (kept)
				late_output_unkeep(fallback);
			return true;
		}
	}
	return false;
}

static int finish(struct boot *boot, struct recorder *recorder, struct error *err)
{
	struct record_outcome outcome;
	struct late_output *output = &boot->output;

	output->watchdog = boot->watchdog;
	watchdog_promise(boot->watchdog, WATCHDOG_WRITING);

	int status = recorder_finish(recorder, &outcome, err);

	if (!late_output_place(output, URGENCY_SOON) && !linger(boot, recorder, &outcome))
		return 0;
	if (output->keeper)
		keeper_conclude(output->keeper, &outcome);
	if (status < 0 || late_output_close(output, err) < 0)
		return -1;

	kernel_log(outcome.stop ? KERNEL_LOG_ERROR : KERNEL_LOG_NOTICE,
		   "saved %s%s: %" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64
		   " bytes; ended by: %s",
		   output->keeper ? "keep:" : "", output->path, outcome.totals.samples,
		   writer_totals_lost(&outcome.totals), outcome.totals.bytes, outcome.end_reason);
	return 0;
}

static void complete_options(struct boot *boot, struct capture_options *options)
{
	struct record_options *record = &options->record.options;
	struct late_output *output = &boot->output;

	output->makes_folder = !options->output;
	output->armored = options->armor;
	output->path = options->output ? options->output : DEFAULT_BOOT_OUTPUT;
	if (options->keep) {
		keeper_prepare(&boot->keeper, &(struct keep_options){ 0 });
		output->keeper = &boot->keeper;
		output->path = options->keep;
		output->place.eager = true;
	} else if (!record->duration) {
		record->duration = options->until ? LONGEST_UNTIL : DEFAULT_DURATION;
	}
	boot->off_cpu = &options->record.waits.off_cpu;
	boot->until = options->until ? text_base_name(options->until) : NULL;
	record->target.all_cpus = true;
}

/* systemd spares a process whose name starts so when it leaves the initrd. */
static void take_name(void)
{
	program_invocation_name[0] = '@';
	syscall(SYS_prctl, (long)PR_SET_NAME, "perflet");
}

static int record(struct boot *boot, struct capture_options *options,
		  const struct notifier *notifier, int parent, struct error *err)
{
	const struct feature_use own[] = { { .feature = &boot_feature, .settings = boot },
					   keeper_feature_use(&boot->keeper) };
	struct workload none = { 0 };

	complete_options(boot, options);

	struct recorder *recorder =
		recording_open(&options->record, own, options->keep ? 2 : 1, &none, notifier, err);

	if (!recorder || recorder_start(recorder, &boot->output.destination, err) < 0)
		return -1;
	tell(parent, PROGRESS_SAMPLING);

	const char *lack = recorder_plan(recorder)->perf_lack;

	if (lack)
		kernel_log(KERNEL_LOG_NOTICE, "%.*s; sampling with ptrace instead",
			   perf_lack_cause_length(lack), lack);
	recorder_run(recorder);

	int status = finish(boot, recorder, err);

	recorder_close(recorder);
	return status;
}

PACKED_ENTRY(capture_run, struct capture_options *options, const struct command_line *line,
	     const struct notifier *notifier, uint64_t began, int parent, struct error *err);

/* The recorder's process. It does not return. */
int capture_run(struct capture_options *options, const struct command_line *line,
		const struct notifier *notifier, uint64_t began, int parent, struct error *err)
{
	struct boot *boot = HEAP_NEW(struct boot);
	struct place *place = &boot->output.place;
	struct stat root = { 0 };

	signal(SIGPIPE, SIG_IGN);
	take_name();
	if (options->record.options.sampler != SAMPLER_PTRACE)
		early_tasks_open(&boot->early);
	stat("/", &root);
	place->first_root = root.st_dev;
	place->root_is_passing = root_is_in_memory() && command_line_last(line, "root=");
	tell(parent, boot->early.count ? PROGRESS_TRACKING : PROGRESS_BLIND);
	boot->began = began;
	boot->has_trace = command_line_last(line, "trace_event=");
	seclusion_enter();
	boot->watchdog = watchdog_start();
	tell(parent, PROGRESS_WATCHED);
	if (record(boot, options, notifier, parent, err) < 0)
		kernel_log(KERNEL_LOG_ERROR, "%s", err->text);
	watchdog_promise(boot->watchdog, WATCHDOG_DISMISSED);
	_exit(0);
}

static void wait_for_recorder(int fd, pid_t recorder, uint64_t began, uint64_t wait)
{
	uint8_t progress = 0;

	while (progress != PROGRESS_SAMPLING) {
		if (progress && !wait)
			wait = progress == PROGRESS_BLIND
				       ? LONGEST_HOLD_UP
				       : min_u64(began / WAIT_SHARE, LONGEST_HOLD_UP);

		uint64_t end = began + (progress ? wait : LONGEST_HOLD_UP);
		int left = (int)((end - min_u64(end, clock_now())) / MILLISECOND);
		int ready = poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, left);

		if (ready > 0 && read(fd, &progress, 1) == 1)
			continue;
		if (ready > 0 ? progress < PROGRESS_WATCHED : !progress) {
			kill(recorder, SIGKILL);
			kernel_log(KERNEL_LOG_ERROR, "the recorder %s at its start",
				   ready > 0 ? "crashed" : "hung");
		}
		return;
	}
}

void capture_start(struct capture_options *options, const struct command_line *line,
		   const struct notifier *notifier)
{
	uint64_t began = clock_now();
	int ends[2];
	pid_t recorder = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

	if (recorder < 0) {
		kernel_log(KERNEL_LOG_ERROR, "cannot start the recorder: %s", strerror(errno));
		return;
	}
	if (recorder == 0) {
		struct error failure, *err = &failure;

		close(ends[0]);
		PACKED_CALL(capture_run, options, line, notifier, began, ends[1], err);
		kernel_log(KERNEL_LOG_ERROR, "%s", err->text);
		_exit(1);
	}
	close(ends[1]);
	wait_for_recorder(ends[0], recorder, began, options->wait);
}
