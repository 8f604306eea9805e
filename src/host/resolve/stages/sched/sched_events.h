/* Reads the samples that tell of scheduling, be they those of --sched or of `perf sched record`. */
#ifndef HOST_RESOLVE_STAGES_SCHED_SCHED_EVENTS_H
#define HOST_RESOLVE_STAGES_SCHED_SCHED_EVENTS_H

#include "host/resolve/session/stage.h"

#define MOST_SCHED_CPUS 8192

enum sched_event_kind {
	SCHED_NOTHING,
	SCHED_SWITCH,
	SCHED_WAKING,
	SCHED_MIGRATION,
	SCHED_IRQ_ENTRY,
	SCHED_IRQ_EXIT,
	SCHED_SOFTIRQ_ENTRY,
	SCHED_SOFTIRQ_EXIT,
	SCHED_TIMER,   /* an hrtimer expires, with the callback `address`; it may wake `party` */
	SCHED_WITNESS, /* a sample of what runs */
	SCHED_SWITCH_STACK, /* one of a thread that is leaving its CPU, and nothing more */
};

/* A thread as a tracepoint's fields name it. */
struct named_party {
	uint32_t tid;
	int priority;
	struct bytes comm;
};

struct sched_event {
	enum sched_event_kind kind;
	uint32_t marks;	 /* enum sched_mark */
	uint8_t context; /* bits of IN_INTERRUPT; 0 in a thread */

	struct named_party party;    /* that gets the CPU, is woken or moves */
	struct named_party previous; /* of a switch */
	bool sleeps;		     /* the previous one */
	bool exits;
	uint32_t target_cpu;

	const char *name; /* of an interrupt; it lasts as long as the resolver */

	/* See format/sched_marks.h. */
	uint64_t weight;
	uint64_t address;
};

/* Start with the host, and zeros. */
struct sched_reader {
	struct stage_host *host;
	struct map layouts;   /* by event */
	struct map irq_names; /* by number */
	size_t known_events;
	bool has_role;	/* the stream is one of --sched */
	bool has_locks; /* and of --locks */
	bool has_switches;
	bool has_wakings; /* else sched_wakeup, which comes later, has to serve */
	bool has_wakeups;
};

/* Whether the stream has the events that delays are made of, and the command wants those. */
bool sched_reader_is_active(struct sched_reader *reader);

/* False for a sample that tells nothing of scheduling. */
bool sched_reader_read(struct sched_reader *reader, const struct resolved *resolved,
		       struct sched_event *event);
void sched_reader_free(struct sched_reader *reader);

#endif
