/* The tracer's life: leaving the recorder, ticking, and letting go. */
#include "device/samplers/ptrace/tracer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/arena.h"
#include "device/kernel/priority.h"

/* While nothing runs, tasks are still looked at in one of so many ticks, to see them end. */
#define IDLE_TICKS 8

/* A stop that took longer than this was held up, and says nothing of the next one. */
#define SLOWEST_STOP (10 * MILLISECOND)

#define STOP_PATIENCE (100 * MILLISECOND)
#define HANG_PATIENCE 10	   /* seconds */
#define END_PATIENCE (60 * SECOND) /* for the calls that are being continued */
#define SEIZE_TRIES 5000	   /* a millisecond apart */

/* The signal handler's way to the tracer. It is set only during PTRACE_SEIZE. */
static struct tracer *volatile seizing;

/*
 * PTRACE_SEIZE waits for an exec in the process, and an exec waits until the tracer has reaped the
 * threads that it kills. So stops are taken here meanwhile, and the kernel restarts the call.
 */
static void see_signal(int number)
{
	if (seizing && number == SIGCHLD)
		stops_take(seizing);
}

#define ALL_BUT_TIMERS ~(1UL << (SIGALRM - 1) | 1UL << (SIGCONT - 1))

/* The signals of the two timers act by themselves. SIGCHLD is open only while the tracer waits. */
static const union {
	unsigned long bits[4];
	sigset_t set;
} while_working = { { ALL_BUT_TIMERS, ~0UL, ~0UL, ~0UL } },
  while_waiting = { { ALL_BUT_TIMERS ^ 1 << (SIGCHLD - 1), ~0UL, ~0UL, ~0UL } };

static void block_signals(const sigset_t *signals)
{
	sigprocmask(SIG_SETMASK, signals, NULL);
}

bool tracer_seize(struct tracer *tracer, struct traced_task *task)
{
	long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
		       (tracer->stays ? PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
						PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXIT
				      : 0);

	if (task->is_attached)
		return true;
	seizing = tracer;
	block_signals(&while_waiting.set);
	if (thread_command(task->tid, PTRACE_SEIZE, options))
		task->is_attached = true;
	block_signals(&while_working.set);
	seizing = NULL;
	return task->is_attached;
}

/* The recorder's readers wait for its pipes to close, and its locks must end with it. */
static void close_others(int kept, int also_kept)
{
	struct folder_reader descriptors;

	close(STDIN_FILENO);
	if (!folder_reader_open(&descriptors, procfs(), "self/fd"))
		return;
	/* The list is now descriptor 0, whose name reads as its end. */
	proc_next_id(&descriptors);
	for (int fd; (fd = proc_next_id(&descriptors));) {
		if (fd != kept && fd != also_kept && fd != procfs())
			close(fd);
	}
	folder_reader_close(&descriptors);
}

/* Out of the terminal's and the process group's reach, and away from any file system. */
static void leave_recorder(const struct ptrace_setup *setup)
{
	const struct sigaction action = { .sa_handler = see_signal, .sa_flags = SA_RESTART };
	struct error ignored;

	block_signals(&while_working.set);
	sigaction(SIGCHLD, &action, NULL);
	sigaction(SIGCONT, &action, NULL); /* a timer whose signal is ignored does not repeat */
	signal(SIGALRM, SIG_DFL);
	setsid();
	(void)!chdir("/");
	prctl(PR_SET_NAME, TRACER_NAME);
	prctl(PR_SET_TIMERSLACK, 1); /* or ticks would fall together with the program's timers */
	priority_raise(setup->priority, &ignored);
	priority_try_realtime();
}

/* A container may have another file in its place, with stale numbers or those of the host. */
static int open_load_file(void)
{
	int fd = openat(procfs(), "loadavg", O_RDONLY);
	struct statfs system;

	return !fstatfs(fd, &system) && system.f_type == PROC_SUPER_MAGIC ? fd : -1;
}

static struct tracer *create(const struct ptrace_setup *setup)
{
	const struct event_spec *events = setup->events->events;
	size_t dump_size = setup->memory / 4; /* all that the queue could take */
	struct arena arena;
	struct traced_task own = { .tid = getpid(), .process = &own };
	struct error ignored;

	/* Of the dump and the buffer, only what is used is ever touched. */
	if (arena_map(&arena,
		      sizeof(struct tracer) + dump_size + sizeof(struct record_buffer) +
			      setup->memory / 2,
		      &ignored) < 0)
		_exit(1);

	struct tracer *tracer = arena_take(&arena, sizeof(*tracer));

	tracer->setup = *setup;
	tracer->dump = arena_take(&arena, dump_size);
	tracer->buffer = arena_take(&arena, sizeof(struct record_buffer));
	tracer->tasks = tracer->tasks_end = arena_take(&arena, 0);
	tracer->tasks_limit = tracer->tasks + (arena.size - arena.used) / sizeof(*tracer->tasks);
	tracer->layout = sample_layout_of(&events[setup->events->count - 1].attr);
	tracer->recorder = getppid();
	tracer->load_file = open_load_file();
	tracer->cpu_count = cpu_set_count(&setup->target->present_cpus);
	tracer->has_schedstat = weights_read_schedstat(&own, &own.counts) && own.counts.arrivals;
	/* On the only CPU, a thread that turns real-time would leave no chance to outrank it. */
	if (tracer->cpu_count == 1 && !setup->priority &&
	    priority_raise(MOST_PRIORITY, &ignored) == 0)
		tracer->priority = MOST_PRIORITY;
	return tracer;
}

unsigned tracer_read_load(const struct tracer *tracer, int *last_pid)
{
	char text[96] = { 0 };
	const char *next = text;

	/* "0.10 0.20 0.30 RUNNABLE/ALL LAST". A failure leaves zeros. */
	(void)!pread(tracer->load_file, text, sizeof(text) - 1, 0);
	for (unsigned spaces = 0; spaces < 3 && *next;)
		spaces += *next++ == ' ';
	*last_pid = (int)strtol(next + strcspn(next, " "), NULL, 10);
	return (unsigned)strtol(next, NULL, 10);
}

/*
 * Yama may let a process attach to its descendants only, which the tracer has none of. A command
 * allows it until its exec, so the tracer then attaches for good, and inherits the children.
 */
static void find_target(struct tracer *tracer)
{
	bool has_command = tracer->setup.target->kind == TARGET_COMMAND;
	struct error ignored;
	int last_pid;

	tracer->stays = tracer->setup.wishes->see_stop ||
			(has_command && !faccessat(procfs(), "sys/kernel/yama", F_OK, 0) &&
			 permission_check(tracer->recorder, &ignored) < 0);
	tracer_read_load(tracer, &last_pid);
	followed_find_first(tracer, last_pid);
	if (!tracer->stays)
		return;
	/* The command may not have got as far as allowing it. */
	for (unsigned tries = SEIZE_TRIES;
	     has_command && tries-- && !tracer_seize(tracer, tracer->tasks);)
		clock_sleep(MILLISECOND);
	looks_take(tracer, true);
}

static void tick(struct tracer *tracer)
{
	int last_pid;
	unsigned runnable = tracer_read_load(tracer, &last_pid);
	bool is_idle = runnable == 1 && last_pid == tracer->last_pids[1] &&
		       !(has_sleep_hooks && tracer->setup.wishes->see_look);

	tracer->runnable = runnable;
	tracer->share = runnable > tracer->cpu_count + 1 && !tracer->has_schedstat
				? tracer->period / (runnable - 1) * tracer->cpu_count
				: tracer->period;
	if (++tracer->ticks % IDLE_TICKS && is_idle)
		return;
	followed_find_new(tracer, last_pid);
	looks_take(tracer, false);
}

/*
 * Ticks are from half a period to one and a half apart, so that they keep step with no timer. The
 * tracer may outrank all else, so it rests for as long as a tick and its stop take. That stop is
 * yet to come, and is taken to be like the longest one since the tick before. Weights go by the
 * period, so a slow machine gets a longer one.
 */
static uint64_t next_tick(struct tracer *tracer, uint64_t last, uint32_t longest_stop)
{
	const struct perf_event_attr *attr = &tracer->setup.events->events[0].attr;
	uint64_t period = attr->freq ? SECOND / (uint32_t)attr->sample_freq : attr->sample_period;
	uint64_t now = clock_now();
	uint32_t stop = (uint32_t)min_size(longest_stop, SLOWEST_STOP);

	tracer->period =
		(uint32_t)min_u64(max_u64(period * tracer->channel->stride, stop), 2 * SECOND);
	return max_u64(last + tracer->period / 2 + (uint32_t)hash_u64(now) % tracer->period,
		       now + (now - last) + (uint64_t)stop * 2);
}

static struct timespec as_timespec(uint64_t duration)
{
	return (struct timespec){ (time_t)(duration / SECOND), (long)(duration % SECOND) };
}

/*
 * Two timers see to it that no thread stays stopped. One sends SIGCONT if the tracer itself has
 * been stopped. The other kills it, so that the kernel lets go of all, if it hangs: on a lock or a
 * page that only a stopped thread can give it, say.
 */
static int create_waker(void)
{
	int timer = 0;

	syscall(SYS_timer_create, CLOCK_MONOTONIC, &(struct sigevent){ .sigev_signo = SIGCONT },
		&timer);
	return timer;
}

static void die_after(long seconds)
{
	syscall(SYS_setitimer, 0, (long[4]){ 0, 0, seconds, 0 }, NULL);
}

/* Waits for a stop, the recorder or the time. Returns false once the recorder's pipe has closed. */
static bool wait_until(uint64_t time, int from_recorder, int waker)
{
	struct pollfd descriptor = { .fd = from_recorder, .events = POLLIN };
	uint64_t left = time - min_u64(clock_now(), time);
	struct timespec timeout = as_timespec(left);
	char byte;

	die_after(0);
	/* The C libraries' handle of a timer that sends a signal is the kernel's number for it. */
	timer_settime((timer_t)(intptr_t)waker, 0,
		      &(struct itimerspec){ .it_interval = { .tv_nsec = STOP_PATIENCE },
					    .it_value = as_timespec(left + STOP_PATIENCE) },
		      NULL);

	int ready = ppoll(&descriptor, 1, &timeout, &while_waiting.set);

	die_after(HANG_PATIENCE);
	return ready <= 0 || read(from_recorder, &byte, 1);
}

/* Exiting detaches from all threads, but a call that a stop has cut must first be repaired. */
static void let_go(struct tracer *tracer, int waker)
{
	tracer->channel->phase = TRACER_TRACKS;
	tracer->stays = false;
	for (uint64_t began = clock_now(), now = began; now < began + 2 * END_PATIENCE;
	     now = clock_now()) {
		bool is_busy = false;

		looks_take(tracer, now == began);
		stops_take(tracer);
		FOR_EACH_TASK(task, tracer) {
			is_busy |= task->is_stopping || task->is_in_call;
			if (task->is_in_call && (now > began + END_PATIENCE ||
						 !call_repair_must_finish(&task->repair))) {
				call_repair_give_up(&task->repair);
				thread_command(task->tid, PTRACE_INTERRUPT, 0);
			}
		}
		if (!is_busy)
			return;
		wait_until(now + STOP_PATIENCE, -1, waker);
	}
}

void tracer_run(const struct ptrace_setup *setup, struct tracer_channel *channel, int from_recorder,
		int to_recorder)
{
	leave_recorder(setup);
	close_others(from_recorder, to_recorder);

	struct tracer *tracer = create(setup);
	int waker = create_waker();
	uint32_t longest_stop = 0;

	tracer->channel = channel;
	tracer->to_recorder = to_recorder;
	find_target(tracer);
	(void)!write(to_recorder, "", 1);
	for (uint64_t due = next_tick(tracer, clock_now(), 0);
	     wait_until(setup->wishes->before_wait ? setup->wishes->before_wait(tracer, due) : due,
			from_recorder, waker);) {
		uint64_t woken = clock_now();

		stops_take(tracer);

		uint64_t now = clock_now();

		longest_stop = (uint32_t)max_size(longest_stop, (uint32_t)(now - woken));
		if (now < due)
			continue;
		tracer->tick_time = (uint32_t)now;
		if (channel->phase != TRACER_WAITS)
			tick(tracer);
		due = next_tick(tracer, now, longest_stop);
		longest_stop = 0;
	}
	let_go(tracer, waker);
	_exit(0);
}
