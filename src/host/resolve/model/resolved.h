/*
 * What the resolver gives to outputs: things that happened, in time order, with names. Functions,
 * frames, threads, mappings, modules and their strings last as long as the resolver and have dense
 * ids, so an output can count by integer. A `struct resolved` lasts for one call.
 */
#ifndef HOST_RESOLVE_MODEL_RESOLVED_H
#define HOST_RESOLVE_MODEL_RESOLVED_H

#include "base/text.h"
#include "format/sample.h"
#include "host/unwind/stack/stack.h"
#include "read/catalog.h"

/* Whether an event's periods are nanoseconds. */
static inline bool event_is_clock(const struct stream_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/* One name for an event on every kind of core. An event that a stage makes up has only its own. */
static inline const char *event_profile_name(const struct stream_event *event)
{
	return event->profile_name ? event->profile_name : event->name;
}

/*
 * One name in one module, inlined or not, or one function there that has no name. The rest of a
 * module's code, where not even the start of a function is known, counts as one more.
 */
struct function {
	uint32_t id;
	const char *name; /* demangled unless told otherwise; NULL if it has none */
	const char *mangled_name;
	const char *label; /* `name`, or else "MODULE+0xADDRESS"; NULL for the rest of a module */
	uint64_t address;  /* as linked; only for a function with a label and no name */
	const struct module *module; /* NULL for an address outside every mapping */
};

struct frame {
	uint32_t id;
	uint64_t address;	 /* at run time */
	uint64_t module_address; /* as linked, or the file offset where the file is missing */
	uint64_t symbol_offset;	 /* from the start of the function that is not inlined */
	const struct function *function;
	const struct mapping *mapping; /* or NULL */
	const char *file;	       /* NULL unless NEEDS_LINES and known */
	uint32_t line;
	bool kernel;
	bool inlined; /* into the next frame, which has the same address */
	bool guessed;
	bool after_call; /* its address is a return address */
	bool cut;	 /* no code, but the root that NEEDS_CUT_ROOTS gives a cut stack */
};

struct stack {
	const struct frame *const *frames; /* innermost first: kernel, then user */
	size_t count;
	enum stack_end end;
};

/* One life of a thread: a reused tid is another thread. */
struct thread {
	uint32_t id;
	uint32_t pid;
	uint32_t tid;
	const char *comm;	      /* its name now */
	const struct thread *process; /* the main thread, which may be itself */
	const struct thread *parent;  /* the main thread of the process that forked it, or NULL */
	uint64_t start_time;	      /* 0 when it began before the recording */
	uint64_t end_time;	      /* 0 while it lives */
};

struct data_name {
	const struct module *module; /* NULL for the heap, a stack or an unknown address */
	const char *name;	     /* of the variable, demangled; or NULL */
	uint64_t offset;	     /* within the variable, or else the address as linked */
};

enum value_type {
	VALUE_NULL, /* the read failed */
	VALUE_UNSIGNED,
	VALUE_SIGNED,
	VALUE_HEX,
	VALUE_REAL,  /* `number` has the bits of a double */
	VALUE_TEXT,  /* in `bytes`, not terminated */
	VALUE_BYTES, /* shown as hex digits */
};

struct value {
	const char *name;
	enum value_type type;
	uint64_t number;
	struct bytes bytes;
};

struct values {
	const struct value *items;
	size_t count;
};

enum resolved_type {
	RESOLVED_SAMPLE,
	RESOLVED_SYSCALL,
	RESOLVED_LOCK,
	RESOLVED_OFF_CPU,
	RESOLVED_BRANCH,
	RESOLVED_TRACE_ERROR,
	RESOLVED_LOST,
	RESOLVED_MARKER,
	RESOLVED_SWITCH, /* only with NEEDS_SWITCHES */
	RESOLVED_RECORD, /* only with NEEDS_RECORDS */
	RESOLVED_DELAY,	 /* only with NEEDS_DELAYS */
	RESOLVED_STATE,	 /* only with NEEDS_STATES */
	RESOLVED_TYPE_COUNT
};

#define UNKNOWN_CPU UINT32_MAX

struct resolved {
	enum resolved_type type;
	uint64_t time;	   /* for something with a duration, when it ended */
	uint64_t duration; /* of a system call, a wait or a marker */
	uint32_t cpu;
	const struct thread *thread;	  /* NULL only for losses, markers and trace errors */
	const struct stream_event *event; /* NULL where no event is behind it */
	const struct arch *arch;	  /* of the process; may be NULL */

	/* The filters reject it. Only with NEEDS_LEFT_OUT, and for a RESOLVED_RECORD. */
	bool left_out;

	/* A sample's stack has at least the frame of its address. Other stacks may be empty. */
	struct stack stack;

	/*
	 * By type: the name of a system call or a lock, the state of a sleep, the kind of a branch,
	 * the reason of a trace error, the cause of a loss, or a marker's text.
	 */
	const char *text;

	/* RESOLVED_SAMPLE */
	const struct sample *sample;
	uint64_t period; /* the sample's, or else its event's fixed one, or else 1 */
	/*
	 * The period of a sample that stands for no other, or 0 if that is not known. A recorder
	 * that leaves samples out adds their periods to those that it keeps.
	 */
	uint64_t base_period;
	struct values fields;
	const char *fields_text; /* the tracepoint's own rendering, with NEEDS_FIELDS_TEXT */
	struct values fetched;
	const struct values *locals; /* with --locals: one for each frame of the stack */

	/*
	 * Set for a call or a wait that was still going on when its thread or the recording ended.
	 */
	bool unfinished;

	/* RESOLVED_SYSCALL */
	uint64_t arguments[6];
	unsigned argument_count;
	/* With NEEDS_FIELDS or NEEDS_FIELDS_TEXT. NULL if the call began before the recording. */
	const char *arguments_text;
	int64_t result;
	const char *error_name; /* such as "ENOENT", or NULL */
	const char *path;
	bool takes_path; /* `path` is made from an argument, and is not behind a descriptor */

	/* RESOLVED_LOCK and RESOLVED_OFF_CPU */
	bool is_estimate; /* it was found by sampling, and may stand for several waits or for a part
			   */
	uint64_t lock_address;
	const struct thread *waker; /* or NULL */
	struct stack waker_stack;

	/*
	 * RESOLVED_OFF_CPU. A sleep ends at its wake-up, but is given out when the thread runs,
	 * which is `ready` later. If the wake-up was not seen, `duration` includes that time.
	 */
	uint64_t ready;
	bool has_ready;
	bool includes_ready;

	/* See delay.h. A RESOLVED_DELAY has a `waker` too, and its reason as `text`. */
	const struct delay *delay;
	const struct state_span *state;

	/* RESOLVED_BRANCH; either may be NULL where tracing began or ended */
	const struct frame *from;
	const struct frame *to;

	/* RESOLVED_LOST */
	uint64_t lost_count;

	/* RESOLVED_SWITCH and RESOLVED_RECORD, whose `event` is the one that carried the record */
	const struct perf_event_header *record;

	/* RESOLVED_SWITCH: `thread` leaves a CPU, or gets one. */
	bool switched_out;
	bool preempted; /* it left while it was ready to run */
	/* The thread that runs next, or ran before. NULL unless the whole CPU was recorded. */
	const struct thread *other;
};

/* This loss counts processes that ptrace could not stop, and no records. */
static inline bool resolved_is_untraceable(const struct resolved *resolved)
{
	return resolved->type == RESOLVED_LOST &&
	       text_equal(resolved->text, loss_cause_name(LOSS_UNTRACEABLE));
}

/* How many records it says were lost: 0 for all but a loss. */
static inline uint64_t resolved_lost_records(const struct resolved *resolved)
{
	return resolved_is_untraceable(resolved) ? 0 : resolved->lost_count;
}

/* The resolver does no work for what nobody needs. */
enum needs {
	NEEDS_STACKS = 1 << 0,
	NEEDS_SYMBOLS = 1 << 1,
	NEEDS_INLINES = 1 << 2,
	NEEDS_LINES = 1 << 3,
	NEEDS_FIELDS = 1 << 4,
	NEEDS_FIELDS_TEXT = 1 << 5,
	NEEDS_BRANCHES =
		1 << 6, /* a hardware trace's calls and returns, unless --itrace is given */
	/*
	 * For an output that draws a tree: a cut stack gets one more outermost frame, such as
	 * "[cut: dump_short]", so that its last function is not taken for a root.
	 */
	NEEDS_CUT_ROOTS = 1 << 7,
	NEEDS_SWITCHES = 1 << 9, /* the kernel's records of context switches */
	NEEDS_RECORDS = 1 << 10, /* its other records that are not samples, such as mappings */
	/* Samples that the filters reject but that count in the whole, marked `left_out`. */
	NEEDS_LEFT_OUT = 1 << 11,
	NEEDS_DELAYS = 1 << 20, /* from a recording of --sched */
	NEEDS_STATES = 1 << 21, /* each thread's times running, ready and asleep, from the same */
	NEEDS_ANY_DELAYS =
		1 << 22, /* both also from sampled tracepoints, as of `perf sched record` */
	NEEDS_SCHED_EVENTS = 1 << 19, /* the tracepoints that --sched has recorded, as samples */
	NEEDS_TRIGGER = 1 << 8,	      /* resolver_story() */
};

/* Whether samples of this event reach an output that has these needs. */
static inline bool event_is_given_out(const struct stream_event *event, unsigned needs)
{
	return (event->roles & (ROLE_SAMPLED | ROLE_AUX)) ||
	       ((needs & NEEDS_SCHED_EVENTS) && (event->roles & ROLE_SCHED) &&
		event->attr.type == PERF_TYPE_TRACEPOINT);
}

/* Receives what is resolved. */
struct consumer {
	int (*take)(struct consumer *consumer, const struct resolved *resolved, struct error *err);
};

#endif
