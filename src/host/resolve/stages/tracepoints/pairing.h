/* The samples that a recorder takes for --syscalls, --locks and --off-cpu, told apart. */
#ifndef HOST_RESOLVE_STAGES_TRACEPOINTS_PAIRING_H
#define HOST_RESOLVE_STAGES_TRACEPOINTS_PAIRING_H

#include "host/resolve/session/stage.h"
#include "host/resolve/stages/tracepoints/tracepoint_format.h"

/* The comments give the fields that traced_number() counts. */
enum traced_kind {
	TRACED_NOTHING,
	TRACED_CALL_ENTRY,	 /* the number and six arguments */
	TRACED_CALL_EXIT,	 /* the number and the result */
	TRACED_PATH,		 /* a path that a call was given */
	TRACED_SWITCH,		 /* the thread that leaves the CPU, and its state */
	TRACED_BARE_SWITCH,	 /* none: it is the software event */
	TRACED_WAKING,		 /* the thread that is woken */
	TRACED_CONTENTION_BEGIN, /* the lock and its flags */
	TRACED_CONTENTION_END,	 /* the lock */
};

#define MOST_TRACED_FIELDS 7

struct traced_event {
	enum traced_kind kind;
	struct tracepoint_format *format;
	const struct tracepoint_field *fields[MOST_TRACED_FIELDS];
};

/* What a stage that pairs such samples keeps. Start with the first two members and zeros. */
struct traced {
	struct stage_host *host;
	uint32_t role;
	struct map events;
	uint64_t start_time; /* of the recording */
	uint64_t now;
	uint64_t last_loss; /* what began before this may have ended unseen */
};

void traced_free(struct traced *traced);

/* Call these from the stage's see() and take(). The second never gives NULL. */
void traced_see(struct traced *traced, const struct perf_event_header *record,
		const struct record_origin *origin);
const struct traced_event *traced_take(struct traced *traced, const struct resolved *resolved);

static inline uint64_t traced_number(const struct traced_event *event, size_t field,
				     const struct resolved *resolved)
{
	return tracepoint_number(event->fields[field], resolved->sample->raw);
}

/* Whether the recorder made the sample, for a thread that it found asleep. The kernel's is better.
 */
static inline bool traced_was_found(const struct resolved *resolved)
{
	return (resolved->sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
}

/* A sample's stack, to last, without the frames of the tracing itself. */
struct stack traced_keep_stack(struct traced *traced, const struct resolved *resolved);

#endif
