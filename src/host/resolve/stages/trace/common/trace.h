/* The hardware trace of one recording, and what a decoder of a kind of unit provides. */
#ifndef HOST_RESOLVE_STAGES_TRACE_COMMON_TRACE_H
#define HOST_RESOLVE_STAGES_TRACE_COMMON_TRACE_H

#include "base/printer.h"
#include "host/resolve/session/stage.h"
#include "host/resolve/stages/trace/common/backlog.h"
#include "host/resolve/stages/trace/common/itrace.h"
#include "host/resolve/stages/trace/common/occupancy.h"
#include "host/resolve/stages/trace/common/unit.h"

#define TRACE_NEVER UINT64_MAX
#define TRACE_WAITS 1 /* a decoder needs a record that is still held back */

struct trace {
	struct stage_host *host;
	struct trace_unit unit;
	struct itrace itrace;
	const struct stream_event *event;
	size_t stream_count;
	uint64_t applied;  /* the time of the last record that threads and mappings show */
	uint64_t upcoming; /* that of the next; TRACE_NEVER when waiting for it is no use */
	uint64_t errors;
};

/* What one AUX area held: the trace of a CPU, or of a thread. */
struct trace_stream {
	uint32_t cpu; /* or UNKNOWN_CPU */
	uint32_t tid;
	struct backlog backlog;
	struct occupancy occupancy;
	uint64_t not_before; /* it waited, and others went on, until then */
	void *reader;	     /* the decoder's */

	/* The stage's. */
	bool waits;
	bool has_switched;
	uint64_t
		last_arrival; /* how much trace had come, of all streams, when this one last grew */
};

struct trace_decoder {
	enum aux_kind kind;

	/*
	 * Prints the packets at the start of `view`, each on a line that dump_line() begins, and
	 * returns how many bytes they took.
	 */
	size_t (*dump)(struct printer *out, const char *label, const struct backlog_view *view);

	void *(*create)(struct trace *trace);
	void (*destroy)(void *state); /* after every reader is closed */
	void *(*open)(void *state, struct trace_stream *stream);
	void (*close)(void *reader);

	/* The time of what a reader would do next, or TRACE_NEVER while it lacks bytes. */
	uint64_t (*next_time)(void *reader);

	/* Emits some or all of what happened up to `until`. Gives 0, TRACE_WAITS or -1. */
	int (*run)(void *reader, uint64_t until, struct error *err);

	/* These may be NULL. The first gets each record in time order. */
	void (*see)(void *state, const struct perf_event_header *record);
	int (*run_slice)(void *state, const struct resolved *sample, struct error *err);
};

/* The thread behind a stream at `time`: the best guess, where no switch tells. */
const struct thread *trace_thread(struct trace *trace, struct trace_stream *stream, uint64_t time);

/* Emits a trace_error. `thread` may be NULL. */
int trace_error(struct trace *trace, uint64_t time, uint32_t cpu, const struct thread *thread,
		const char *reason, struct error *err);

#define TRACE_BYTES_MISSING "the recording lacks a part of the trace"

/* Begins the line of `script --dump-aux` for the packet at `offset`. */
void dump_line(struct printer *out, const char *label, uint64_t offset, const char *name);

#endif
