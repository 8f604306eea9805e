/*
 * The tracer's state, for the files of this folder and for features that run code in the tracer.
 *
 * At each tick the tracer looks in /proc for threads that are running. It attaches to each, stops
 * it, copies its registers and stack, and detaches. Between samples nothing is traced, so signals,
 * job control, debuggers and set-user-ID programs work as ever, and sleepers are never woken. The
 * exceptions are `stays` below, and bystanders.c.
 *
 * It is a process, and not a thread of the recorder, so that it can let go of a thread properly
 * when the recorder is stopped or killed. It holds none while it waits for the recorder.
 */
#ifndef DEVICE_SAMPLERS_PTRACE_TRACER_H
#define DEVICE_SAMPLERS_PTRACE_TRACER_H

#include "device/kernel/procfs.h"
#include "device/samplers/ptrace/channel.h"
#include "device/samplers/ptrace/ptrace_sampler.h"
#include "device/samplers/ptrace/repair.h"

/* Two tracers that stopped each other would never go on, so none samples a process of this name. */
#define TRACER_NAME "perflet-tracer"

#define MOST_PRIORITY 99 /* of a real-time thread */

#define TOLD_MAPPINGS 4096

/* How long a process is not stopped, so that a child of its own can attach to it. */
#define SPARED_TIME ((uint32_t)(40 * MILLISECOND))
#define MOST_SPARED_TICKS (SPARED_TIME / (SECOND / MOST_PTRACE_FREQUENCY) + 1)

/* About what a look at a thread takes. It earns one for each such span of its own CPU time. */
#define LOOK_COST ((int64_t)16384)

/* /proc/TID/schedstat. Times are in nanoseconds, and the last two wrap. */
struct schedstat {
	uint64_t used;
	uint32_t waited;   /* for a CPU, counted once it has got one */
	uint32_t arrivals; /* on a CPU */
};

/* For tracer_wishes.see_look to keep. Times are those of clock_now(). */
struct sleep_account {
	uint64_t seen_at;
	uint64_t told_until; /* the recorder knows how the thread slept until then */
	uint64_t pc;
	uint32_t mark;	    /* of the sleep that it was last seen in */
	uint32_t balance;   /* what schedstat would give as its time asleep, had all been told */
	int32_t correction; /* what each half of a sleep's weight gets towards the difference */
	uint8_t phase;

	/* The process's. */
	bool has_stirred; /* a thread that gets no looks may have run */
	uint32_t sweeps_paid;
	uint32_t mapped_tick;
	uint32_t process_used;
	uint64_t quiet_at; /* until then, no thread had run unseen */
};

enum task_file {
	FILE_STAT,
	FILE_SCHEDSTAT,
	FILE_MEMORY,
	FILE_PROCESS_STAT, /* with the times and faults of all threads added up */
	TASK_FILE_COUNT
};

/* A thread. The one whose id is the process's also holds what belongs to the process. */
struct traced_task {
	int tid;		     /* 0 for a free entry */
	struct traced_task *process; /* may be this one */

	bool is_target;	    /* it is to be sampled, and not only to be tracked */
	bool is_attached;   /* to the tracer */
	bool is_stopping;   /* it has been interrupted for a sample, and not yet let go */
	bool is_in_call;    /* one that is being repaired: see STOP_CALL_GOES_ON */
	bool is_exposed;    /* see bystanders.c */
	bool was_judged;    /* whether it is exposed */
	bool is_urgent;	    /* real-time, or process 1: it is held for nothing but the copying */
	bool outranks;	    /* it ranks above the tracer, which so does not stay attached */
	bool has_sample;    /* it has been sampled before */
	bool was_alone;	    /* nothing else but the tracer was runnable when it was interrupted */
	bool was_beside;    /* it was then on the tracer's CPU */
	bool was_refused;   /* it may not be stopped */
	uint8_t misses;	    /* looks that found it to have run, since its last sample */
	uint8_t looks;	    /* it is looked at in so many more ticks */
	bool was_looked_at; /* in this tick */
	uint8_t files[TASK_FILE_COUNT]; /* one more than each descriptor that is open */
	uint16_t sleeps;		/* a bit for each of the last looks: it was asleep */
	uint16_t cpu;
	uint32_t name_hash;
	uint32_t stop_tick;    /* when it was interrupted */
	uint32_t tick_time;    /* that tick's */
	uint32_t asleep_since; /* by repair_clock(), if it has not had a CPU since; or 0 */

	/* Nanoseconds of CPU time: see weights.c. */
	struct schedstat counts; /* without that file, only `used` */
	uint64_t used_in_kernel;
	int64_t owed;
	int64_t owed_in_kernel;
	int64_t weight; /* of the sample that is being taken */

	uint64_t stack_start; /* of the mapping that its stack pointer was last in */
	uint64_t stack_end;
	struct call_repair repair;
	struct sleep_account sleep;

	/* The process's. */
	bool is_chosen;	  /* see tracer_wishes.chooses */
	bool is_held;	  /* a command that has not been executed yet */
	bool had_threads; /* besides the main one, ever */
	bool had_children;
	bool is_swept;	    /* all its threads are looked at in this tick */
	bool was_told;	    /* the user knows of a refusal */
	bool is_rationed;   /* a keeper describes what its samples need, so only files are told */
	bool has_crashed;   /* as tracer_wishes.see_stop has found; it is sampled no more */
	uint8_t changes;    /* of its mappings */
	uint16_t unsettled; /* for so many samples, they are read while the thread is held */
	uint8_t samples_unread; /* since its mappings were last read */
	uint32_t thread_count;
	uint32_t spared_until;	/* the last tick in which it is not to be stopped */
	uint32_t image_hash;	/* changes with an exec */
	uint32_t mappings_hash; /* of what the recorder knows; 0 if it lacks something */
	uint32_t telling;	/* counts the times that the mappings were told */
	uint32_t faults;	/* when the mappings were last read */
	uint64_t process_used;
	int64_t unexplained; /* the part of that which no look at a thread has found */
};

struct tracer {
	struct ptrace_setup setup;
	struct tracer_channel *channel;
	int to_recorder;
	int load_file;
	int recorder;
	bool stays;	    /* attached to every thread */
	bool has_schedstat; /* so a thread's CPU time is exact, and not in steps of 10 ms */
	bool is_tracking;   /* the tasks that were there first have been found */
	bool has_stalled;   /* it has waited for room in vain, and not seen the queue empty since */
	bool was_full;	    /* the table of tasks, and the user has been told */
	uint8_t notices;
	int priority;	   /* its real-time one, or 0 */
	unsigned stopping; /* how many threads have is_stopping */
	unsigned cpu_count;
	unsigned runnable; /* threads of the machine in this tick, with the tracer; or 0 */
	uint32_t ticks;
	uint32_t tick_time; /* the low bits of clock_now() at the last */
	uint32_t period;    /* the mean time between ticks, in nanoseconds */
	uint32_t share;	    /* the CPU time that a thread which a tick finds stands for */
	uint64_t started;   /* as /proc gives a task's start */

	/* See followed.c. */
	int last_pids[2];
	int listed_pid;
	struct traced_task *tasks;
	struct traced_task *tasks_end; /* no entry from here on is in use */
	struct traced_task *tasks_limit;
	struct traced_task *next_forced;

	uint8_t *dump;
	struct record_buffer *buffer;
	struct sample_layout layout; /* of task and mapping records */
	struct folder_reader processes;
	struct folder_reader threads;
	uint32_t newcomer_tick;		       /* for a boot: when it last found a new id */
	uint32_t told_mappings[TOLD_MAPPINGS]; /* see mappings.c */
};

#define FOR_EACH_TASK(task, tracer)                                                                \
	for (struct traced_task *task = (tracer)->tasks; (task) < (tracer)->tasks_end; (task)++)   \
		if ((task)->tid)

static inline bool task_knows_stack(const struct traced_task *task, uint64_t sp)
{
	return sp >= task->stack_start && sp < task->stack_end;
}

/* tracer.c */

_Noreturn void tracer_run(const struct ptrace_setup *setup, struct tracer_channel *channel,
			  int from_recorder, int to_recorder);

/* PTRACE_SEIZE. Other threads' stops may be taken during the call. */
bool tracer_seize(struct tracer *tracer, struct traced_task *task);

/* How many tasks are runnable, and the id that the kernel gave out last. Either may be 0. */
unsigned tracer_read_load(const struct tracer *tracer, int *last_pid);

/* followed.c */

struct traced_task *followed_find(const struct tracer *tracer, int tid);

/* Starts to follow a task if it belongs to the target, or if `surely`. Returns it, or NULL. */
struct traced_task *followed_meet(struct tracer *tracer, int tid, bool surely);

/* At the start, and then at each tick with the id that the kernel gave out last, or 0. */
void followed_find_first(struct tracer *tracer, int last_pid);
void followed_find_new(struct tracer *tracer, int last_pid);

/* Tells the recorder of a new name or an exec. */
void followed_see_status(struct tracer *tracer, struct traced_task *task,
			 const struct proc_task *status);

void followed_forget(struct tracer *tracer, struct traced_task *task);

/* task_files.c */

/* Returns how many bytes it has read. */
size_t task_file_read(struct traced_task *task, enum task_file file, void *out, size_t size,
		      uint64_t offset);
bool task_status_read(struct traced_task *task, enum task_file file, struct proc_task *status);
void task_files_close(struct traced_task *task);

/* looks.c */

/* Looks at the threads that may be running, or at `all`, and interrupts those that are. */
void looks_take(struct tracer *tracer, bool all);

/*
 * A real-time thread may be held only by a tracer that nothing of its own rank can keep waiting.
 * Raises the tracer's priority to that end, and returns whether it is high enough.
 */
bool looks_outrank(struct tracer *tracer, const struct proc_task *status);

/* Takes note that a thread may not be traced, and tells the user once for each process. */
void looks_refuse(struct tracer *tracer, struct traced_task *task, const struct error *why);

/* weights.c */

/* Fails without CONFIG_SCHED_INFO. Older kernels may give zeros if nothing else needs them. */
bool weights_read_schedstat(struct traced_task *task, struct schedstat *counts);

/* Takes note of the CPU time that a thread has used since the last call. `status` may be NULL. */
void weights_count(const struct tracer *tracer, struct traced_task *task,
		   const struct proc_task *status);

/* Whether a running thread has used enough of it for a sample. */
bool weights_is_due(const struct tracer *tracer, const struct traced_task *task);

/* Whether it has used so much without one that stopping it will not do. */
bool weights_is_overdue(const struct tracer *tracer, const struct traced_task *task);

/* The period of the sample of a thread that is held at `place`, or 0 if it is to give none. */
uint64_t weights_weigh(const struct tracer *tracer, struct traced_task *task, enum stop_place place,
		       const struct thread_registers *registers);
void weights_pay(struct traced_task *task, uint64_t weight, enum stop_place place);

/* capture.c */

/* A sample that is being taken. */
struct capture {
	struct sample sample;
	uint64_t sp;
	bool has_mappings; /* they were read while the thread was held */
	uint64_t values[ARCH_MAX_REGISTERS];
};

/* Fills in the sample of a stopped thread, which starts as zeros, but for its event and period. */
void capture_take(struct tracer *tracer, struct traced_task *task,
		  const struct thread_registers *registers, struct capture *capture);

/* Gives a sample its dump, in `tracer->dump`. The thread must not be running. */
void capture_stack(struct tracer *tracer, struct traced_task *task, uint64_t sp,
		   struct sample *sample);

/* Once the thread runs again: sends the sample, unless the mappings may not be its own. */
void capture_finish(struct tracer *tracer, struct traced_task *task, struct capture *capture,
		    enum stop_place place);

/* stops.c */

/* Asks an attached thread to stop for a sample. Any thread's stop may be taken during the call. */
void stops_interrupt(struct tracer *tracer, struct traced_task *task);

/* The thread has exited, or another has taken its id: no stop of its own will come. */
void stops_forget(struct tracer *tracer, struct traced_task *task);

/* Deals with every thread that has stopped or exited, and waits for none. */
void stops_take(struct tracer *tracer);

/* The same for one thread, or for any with -1. Gives its id, 0 if it runs, or -1 if not traced. */
int stops_take_next(struct tracer *tracer, int tid);

/* bystanders.c */

/* tracer_seize() for a thread that is to be sampled, and first for those that this exposes. */
bool bystanders_seize_with(struct tracer *tracer, struct traced_task *sampled);

/*
 * Just before it is let go. It may then take a signal that has woken another thread,
 * which would return from its call without a stop. So such threads are interrupted.
 */
void bystanders_catch(struct tracer *tracer, const struct traced_task *sampled);

/* mappings.c */

/*
 * Brings the recorder's picture of a thread's process up to date, and finds the mapping of `sp`.
 * Returns whether anything had changed.
 */
bool mappings_update(struct tracer *tracer, struct traced_task *task, uint64_t sp);

/* The same once a thread runs again. Returns whether the picture fits its sample at `time`. */
bool mappings_confirm(struct tracer *tracer, struct traced_task *task, uint64_t sp, uint64_t time);

/* send.c */

uint64_t send_time(const struct tracer *tracer);

/* Fills in whose a sample of the clock is, and when. It has no registers or stack yet. */
void send_sample_start(const struct tracer *tracer, const struct traced_task *task,
		       struct sample *sample);

/* These count a loss if there is no room. A sample's `identifier` is the index of its event. */
void send_sample(struct tracer *tracer, const struct sample *sample);
void send_record(struct tracer *tracer, const struct perf_event_header *record);

/* For a record that can be sent again later. It waits a little for room if no thread is held. */
bool send_patiently(struct tracer *tracer, const struct perf_event_header *record);

/* Gives the recorder a moment to make room, after so many `waits`. False if it is of no use. */
bool send_wait(struct tracer *tracer, unsigned waits);

struct record_origin send_origin(const struct tracer *tracer, const struct traced_task *task);

/* Only the first few reach the user. */
void send_notice(struct tracer *tracer, const char *text);

/* permission.c */

/* A 32-bit build can neither read the registers of a 64-bit thread nor repair its calls. */
static inline bool permission_lacks_bits(const struct proc_task *status)
{
	return sizeof(long) < sizeof(uint64_t) && status->fields[STAT_STACK_START] > UINT32_MAX;
}

/* Whether this process may attach to a thread. If not, says why and what to do. */
int permission_check(int tid, struct error *err);

#endif
