/*
 * The records that perflet adds to the kernel's: what perf keeps in a file's header, and more.
 * A body is its structure's members in order and unaligned, then padding; later versions may append
 * members. A text ends with a NUL, a `struct bytes` has a u32 length before it, a bool is a byte.
 * A parser returns false for a malformed record; its pointers lead into the record. A builder
 * returns NULL if the record would be too large. Repeating a record that has no time is harmless.
 */
#ifndef FORMAT_OWN_RECORDS_H
#define FORMAT_OWN_RECORDS_H

#include "format/task_records.h"

/* RECORD_PROPERTY: a fact about the machine or the run. */
struct property_record {
	const char *key;
	const char *value;
};

#define PROPERTY_ARCH "arch" /* the kernel's: a descriptor's name, or `uname -m` */
/* "big" if dumps, tracepoints' data and fetched bytes are big-endian. It comes before "arch". */
#define PROPERTY_BYTE_ORDER "byte_order"
#define PROPERTY_KERNEL "kernel"   /* `uname -r` */
#define PROPERTY_HOST "host"	   /* `uname -n` */
#define PROPERTY_BOOT_ID "boot_id" /* changes with each boot */
#define PROPERTY_CPUS "cpus"	   /* one more than the highest CPU number */
#define PROPERTY_PAGE_SIZE "page_size"
#define PROPERTY_COMMAND "command"		 /* the recorder's command line */
#define PROPERTY_RECORDER "recorder"		 /* its name and version */
#define PROPERTY_USER_REGISTERS "user_registers" /* the mask that --user-regs named, in hex */
#define PROPERTY_SAMPLER "sampler"		 /* "ptrace"; absent for perf events */
#define PROPERTY_SCRUBBED "scrubbed"		 /* present after --scrub */
#define PROPERTY_STACK_DATA "stack_data"	 /* "no" if dumps hold only what unwinding needs */
/* Repeated: nanoseconds of CPU time so far. A stream took the last value less the first. */
#define PROPERTY_RECORDER_CPU "recorder_cpu"
#define PROPERTY_BOOT "boot" /* in a boot capture: when init was due to start, in nanoseconds */
/* Of a perf.data: the real time in nanoseconds at which its file was last written. */
#define PROPERTY_WRITTEN "written"
/* Of a perf.data: what it holds that perflet does not read, as a list for people. */
#define PROPERTY_UNREAD "unread"
/* Of a folder from `perf record --kcore`: the path of its copy of /proc/kallsyms. */
#define PROPERTY_KALLSYMS "kallsyms"
#define KALLSYMS_IN_FOLDER "kcore_dir/kallsyms"
/* What the recorder lacked to name kernel code: see kernel_code.h. */
#define PROPERTY_KERNEL_NAMES_NEED "kernel_names_need"

bool property_record_parse(const struct perf_event_header *record, struct property_record *out);
const struct perf_event_header *property_record_build(struct record_buffer *buffer,
						      const struct property_record *property);

#define MAX_EVENTS 1024

/* Why an event is in the stream. One event may serve several purposes. */
enum event_role {
	ROLE_SAMPLED = 1 << 0,	/* the user asked for its samples */
	ROLE_TRACKING = 1 << 1, /* it carries task and mapping records */
	ROLE_SYSCALLS = 1 << 2,
	ROLE_LOCKS = 1 << 3,
	ROLE_OFF_CPU = 1 << 4,
	ROLE_FETCH = 1 << 5, /* its samples hold values fetched for another event's */
	ROLE_AUX = 1 << 6,   /* it writes a hardware trace */
	ROLE_TIMELINE =
		1 << 7, /* sampled for a timeline: a profile leaves it out unless it is named */
	ROLE_SCHED = 1 << 8, /* see sched_marks.h */
	/* Beside ROLE_OFF_CPU: every wake-up of the target's threads, without its waker. */
	ROLE_WAKE_UPS = 1 << 10,
};

/* In a sampled sleep's `cpu_reserved`: the recording has ended first. See read/off_cpu_event.h. */
#define SLEEP_GOES_ON 1

/* RECORD_EVENT: comes before any record of its event. */
struct event_record {
	uint32_t index;	 /* below MAX_EVENTS */
	uint32_t leader; /* of its group; its own index when it stands alone */
	uint32_t roles;
	struct bytes attr; /* struct perf_event_attr, of any kernel's size */
	const char *name;
};

bool event_record_parse(const struct perf_event_header *record, struct event_record *out);
const struct perf_event_header *event_record_build(struct record_buffer *buffer,
						   const struct event_record *event);

#define EVENT_IDS_PER_RECORD 8000

/* RECORD_EVENT_IDS: ids by which records name an event. Several records add up. */
struct event_ids_record {
	uint32_t index;
	uint32_t count;
	const uint64_t *ids;
};

bool event_ids_record_parse(const struct perf_event_header *record, struct event_ids_record *out);
const struct perf_event_header *event_ids_record_build(struct record_buffer *buffer,
						       const struct event_ids_record *ids);

/* Stands for contents that were overwritten before the recorder saw them. Real ones are odd. */
#define LOST_FINGERPRINT 2

/*
 * RECORD_MODULE: identifies the file behind mappings that carry no build id themselves. One with
 * neither a build id nor a fingerprint says that earlier ones may no longer hold.
 */
struct module_record {
	struct file_identity file; /* all zeros stands for any file at this path */
	uint64_t fingerprint;	   /* of its code, where it has no build id; or 0 */
	bool kernel;
	struct build_id build_id;
	const char *path;
	uint64_t since;		    /* it holds for mappings from this time on */
	uint64_t offset;	    /* of the mappings that it is about; 0 serves for any */
	uint64_t names_fingerprint; /* of its symbols' names, beside `fingerprint`; or 0 */
	/* For an ELF file inside another: where, and how much of `path` is the other's. Else 0. */
	uint64_t member_start;
	uint32_t container_length;
};

bool module_record_parse(const struct perf_event_header *record, struct module_record *out);
const struct perf_event_header *module_record_build(struct record_buffer *buffer,
						    const struct module_record *module);

enum blob_kind {
	BLOB_VDSO = 1,	       /* an ELF image; key: its word size; name: "[vdso]" */
	BLOB_TRACE_FORMAT = 2, /* tracefs's text; key: the tracepoint id; name: its system */
	BLOB_EMBEDDED = 3,     /* see embedded.h; key: embedded_key(); name: the module's path */
	BLOB_PERF_FEATURE = 4, /* a section of a perf.data header; key: its feature bit */
	BLOB_FETCH_LAYOUT = 5, /* how to read an event's fetched values; key: the event's index */
	BLOB_KERNEL_CODE = 6,  /* running kernel text; key: its address */
	BLOB_TRACE_HEADER = 7, /* a file of tracefs that formats depend on; name: which */
	BLOB_EMBEDDED_DEBUG = 16, /* like BLOB_EMBEDDED, but made from a module's debug file */
	BLOB_SOURCE_PLACES = 17, /* lines and inlined functions; key and name: as BLOB_EMBEDDED's */
	BLOB_SYMBOL_LIST =
		18, /* key: any number that differs with the data; name: a module's path */
};

/*
 * A BLOB_SYMBOL_LIST has the module's build id, or none, after its size in a byte; one of these in
 * a byte; and a u64 bias. Then each symbol has its address and its size as varints, and its name.
 * This says which number, plus the bias, is looked up among the symbols for a run-time address.
 */
enum symbol_placement {
	SYMBOLS_BY_ADDRESS, /* that address itself */
	SYMBOLS_BY_OFFSET,  /* its offset in the mapped file */
	SYMBOLS_BY_START,   /* its distance from the start of the mapping */
};

#define BLOB_PIECE_SIZE 32768

/* RECORD_BLOB: a piece of something that may be larger than a record. Pieces come in order. */
struct blob_record {
	uint32_t kind;
	uint64_t key;
	uint64_t total_size;
	uint64_t offset;
	struct bytes data;
	const char *name;
};

bool blob_record_parse(const struct perf_event_header *record, struct blob_record *out);
const struct perf_event_header *blob_record_build(struct record_buffer *buffer,
						  const struct blob_record *blob);

enum name_kind {
	/* key: address; size; text: "name" or "name\t[module]"; time: of code that can go, a
	 * sighting */
	NAME_KERNEL_SYMBOL = 1,
	NAME_JIT_SYMBOL = 2, /* pid; key: address; size; time: when it was first seen */
	/* key: number; size: its processes' word size; pid: 1 if it was not asked for */
	NAME_SYSCALL = 3,
	/* pid; key: descriptor or AT_FDCWD, in 32 bits; time: since; size: 1 if exec closes it */
	NAME_DESCRIPTOR = 4,
	NAME_MARKER = 5, /* time; size: duration; text: a line of the kernel's log, say */
	/* pid; time: from which JIT names may be missing; key: 1 if all older ones end there */
	NAME_JIT_GAP = 6,
	/* time, size: a span in which kernel code came or went; key: its groups, see kernel_code.h
	 */
	NAME_KERNEL_CHANGE = 7,
	/* like a JIT symbol; text: where the code was, in hexadecimal, or empty for no name */
	NAME_JIT_MOVE = 8,
	NAME_JIT_PARENT = 9, /* pid; key: the process that forked it; time: one after that fork */
	/* pid: a thread; time: in a delay of its; text: its cgroup, which has been throttled lately
	 */
	NAME_THROTTLED = 10,
};

/* As a kernel symbol's size: its end is not known. Of two such, the nearer holds an address. */
#define NAME_UNKNOWN_SIZE (64 * KIB + 1)

/* RECORD_NAME: the text that a number or an address stands for. */
struct name_record {
	uint64_t time; /* 0 when it holds throughout */
	uint32_t kind;
	uint32_t pid;
	uint64_t key;
	uint64_t size;
	const char *text;
};

/* Whether it bears on the names of code, which a reader needs ahead of its time. */
static inline bool name_is_of_code(const struct name_record *name)
{
	return name->kind == NAME_KERNEL_SYMBOL || name->kind == NAME_JIT_SYMBOL ||
	       (name->kind >= NAME_JIT_GAP && name->kind <= NAME_JIT_PARENT);
}

bool name_record_parse(const struct perf_event_header *record, struct name_record *out);
const struct perf_event_header *name_record_build(struct record_buffer *buffer,
						  const struct name_record *name);

/* In the misc of a RECORD_CLOCK: the events were off until this moment, as under -D. */
#define CLOCK_MISC_DELAY_OVER 1

/* RECORD_CLOCK: one moment on three clocks. The first marks the start of the recording. */
struct clock_record {
	uint64_t time; /* on the clock of the samples; 0 if that could not be read */
	uint64_t monotonic;
	uint64_t realtime;
};

bool clock_record_parse(const struct perf_event_header *record, struct clock_record *out);
const struct perf_event_header *clock_record_build(struct record_buffer *buffer,
						   const struct clock_record *clock);

enum loss_cause {
	LOSS_RING_FULL = 1,	   /* the recorder did not get to run in time */
	LOSS_METADATA = 2,	   /* the same, for task and mapping records */
	LOSS_OUTPUT_SLOW = 3,	   /* storage or a reader did not keep up */
	LOSS_OUTPUT_FULL = 4,	   /* a size limit or a full file system */
	LOSS_WRITE_ERROR = 5,	   /* the output failed */
	LOSS_HARDWARE = 6,	   /* PERF_RECORD_LOST_SAMPLES */
	LOSS_OVERWRITTEN = 7,	   /* a reader of a kept event fell behind */
	LOSS_MEMORY_FULL = 8,	   /* held in memory while the output was not there yet */
	LOSS_MALFORMED = 9,	   /* a record did not fit its event's layout */
	LOSS_TRACE_GAP = 10,	   /* an AUX area was full; counts the gaps */
	LOSS_PRIVILEGED_EXEC = 11, /* the kernel took its events from a process; counts those */
	LOSS_UNTRACEABLE = 12,	   /* ptrace could not attach to a process; counts those */
	LOSS_CAUSE_COUNT
};

/* Its key in JSON, such as "ring_full". */
const char *loss_cause_name(uint32_t cause);

/* RECORD_LOSS: records that are not in the stream. */
struct loss_record {
	uint64_t time;
	uint64_t count;
	uint32_t cause;
	uint32_t cpu; /* or UINT32_MAX */
};

/* Also reads PERF_RECORD_LOST and PERF_RECORD_LOST_SAMPLES, whose time is in their trailer. */
bool loss_record_parse(const struct perf_event_header *record, struct loss_record *out);
const struct perf_event_header *loss_record_build(struct record_buffer *buffer,
						  const struct loss_record *loss);

#define AUX_PIECE_SIZE 32768

/* RECORD_AUX_DATA: a piece of one of perf's AUXTRACE buffers. Pieces come in order. */
struct aux_record {
	uint64_t offset;    /* of the buffer, in all that its AUX area was ever given */
	uint64_t reference; /* a hardware timestamp from when the buffer was taken */
	uint64_t total_size;
	uint64_t position; /* of this piece in the buffer */
	uint32_t stream;   /* which AUX area */
	uint32_t tid;	   /* or UINT32_MAX */
	uint32_t cpu;	   /* or UINT32_MAX */
	struct bytes data;
};

bool aux_record_parse(const struct perf_event_header *record, struct aux_record *out);
const struct perf_event_header *aux_record_build(struct record_buffer *buffer,
						 const struct aux_record *aux);

/* Values of a trigger's `event`. Any other is the name of the event that was hit. */
#define TRIGGER_CRASH "crash"
#define TRIGGER_OOM "oom"
#define TRIGGER_DELAY "delay"
#define TRIGGER_SIGNAL "SIGUSR2"
#define TRIGGER_EXIT "exit" /* of the target */

enum trigger_flag {
	TRIGGER_LEADS = 1 << 0,	      /* this snapshot was saved for it */
	TRIGGER_HAS_ADDRESS = 1 << 1, /* `address` is known */
	TRIGGER_HANDLED = 1 << 2,     /* a handler of the signal ran, and ended the process */
};

/* A trigger's `signal` has the number that x86 and Arm give it, also where MIPS has another. */
#define TRIGGER_SIGBUS 7
#define TRIGGER_SIGSYS 31

/* The bits of `kind` in which crashes at one instruction differ by their callers. */
#define TRIGGER_KIND_CALLERS 0xffffu

/*
 * RECORD_TRIGGER: a moment that a kept event was waiting for. A window may hold several, each near
 * its time. A snapshot has a copy of its own, with TRIGGER_LEADS, before any sample.
 */
struct trigger_record {
	uint64_t time;	   /* that of its own sample, in thread `tid`, if it has one */
	uint64_t realtime; /* the same moment since 1970 */
	uint64_t address;  /* of a crash: si_addr, the address that faulted */
	uint64_t duration; /* of a delay; with TRIGGER_HANDLED, from the fault to the end */
	uint32_t pid;	   /* 0, as is `tid`, if it is of no thread */
	uint32_t tid;
	uint32_t signal; /* of a crash; else 0 */
	int32_t code;	 /* the signal's si_code */
	uint32_t flags;
	uint32_t kind; /* a hash that is the same when the same thing happens again */
	/* These three are set with TRIGGER_LEADS. */
	uint32_t serial;  /* above that of each older snapshot in its folder */
	uint32_t others;  /* further triggers that share the snapshot */
	uint32_t dropped; /* snapshots that had been replaced or not saved, for lack of places */
	const char *event;
};

bool trigger_record_parse(const struct perf_event_header *record, struct trigger_record *out);
const struct perf_event_header *trigger_record_build(struct record_buffer *buffer,
						     const struct trigger_record *trigger);

/* RECORD_END: the recorder finished in good order. A stream without one was cut. */
struct end_record {
	uint64_t time;
	const char *reason;
};

#define END_TARGET_EXITED "the target exited"
#define END_SIGNAL "a signal"
#define END_PROGRAM_STARTED "the awaited program started"
#define END_TRACER_KILLED "the process that samples with ptrace was killed"
#define END_DURATION "the time limit"
#define END_SIZE_LIMIT "the size limit"
#define END_OUTPUT_FULL "the file system is nearly full"
#define END_READER_LEFT "the reader closed the pipe"
#define END_WRITE_ERROR "a write error"
#define END_NO_START "it could not start"

bool end_record_parse(const struct perf_event_header *record, struct end_record *out);
const struct perf_event_header *end_record_build(struct record_buffer *buffer,
						 const struct end_record *end);

#endif
