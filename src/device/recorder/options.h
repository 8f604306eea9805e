/* What to record. All zeros gives the defaults. */
#ifndef DEVICE_RECORDER_OPTIONS_H
#define DEVICE_RECORDER_OPTIONS_H

#include "device/kernel/events/event_spec.h"
#include "device/kernel/target.h"

#define DEFAULT_FREQUENCY 999
#define DEFAULT_DUMP_SIZE 32768
#define MAX_DUMP_SIZE 65528
#define MAX_EVENT_ARGUMENTS 64
#define MAX_FETCHES 16

/* One -e, with the options that came after it. */
struct event_argument {
	const char *text; /* NULL for the default event */
	const char *filter;
	enum {
		NO_TRIGGER,
		TRIGGER_ONLY,
		TRIGGER_TOO
	} trigger;			      /* by --trigger, and by -e too */
	const char *fetches[MAX_FETCHES + 1]; /* its own and the shared ones, ended by NULL */
	/* Set by the recorder: the entries of the event list that it became. */
	size_t first_event;
	size_t event_count;
};

struct event_arguments {
	struct event_argument items[MAX_EVENT_ARGUMENTS];
	size_t count;
	struct event_argument shared; /* holds the fetches that came before any -e */
};

struct call_graph_option {
	enum call_graph kind;
	uint32_t dump_size; /* or 0 */
};

struct ring_sizes {
	uint64_t data; /* bytes for each CPU, or 0 */
	uint64_t aux;
};

struct record_options {
	struct target_options target;
	const char *comm;

	struct event_arguments events;
	uint64_t frequency;
	uint64_t period;
	const char *clock; /* its name, or NULL */
	struct call_graph_option call_graph;
	const char *user_registers; /* names with commas; "" for all; NULL for none */
	const char *interrupt_registers;
	bool branches;
	bool data_addresses;
	bool weights;
	const char *syscalls; /* names with commas; "" for all; NULL for none */
	bool locks;
	bool off_cpu;

	const char *snapshot;	/* -S: a size, or "" */
	const char *aux_sample; /* a size, or "" */
	bool kcore;
	bool per_thread;

	uint64_t duration;
	uint64_t max_size;
	uint64_t max_rate; /* bytes a second */
	uint64_t memory;
	struct ring_sizes rings;
	uint64_t realtime_priority;
	bool scrub;
	bool embed;

	/* Not from the command line: for a command that has its own use for the recorder. */
	uint64_t default_frequency;
	uint64_t tick; /* the longest sleep when nothing happens */
	const struct feature *owner_feature;
	void *owner;
	struct keeper *keeper; /* of a kept event */
};

#endif
