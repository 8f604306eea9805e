/* What to record, as far as the core is concerned. All zeros gives the defaults. */
#ifndef DEVICE_RECORDER_OPTIONS_H
#define DEVICE_RECORDER_OPTIONS_H

#include "device/kernel/events/event_spec.h"
#include "device/kernel/target.h"

#define DEFAULT_FREQUENCY 999
#define DEFAULT_MAX_CPU 50000 /* millionths */
#define DEFAULT_DUMP_SIZE 32768
#define MAX_DUMP_SIZE 65528
#define MAX_EVENT_ARGUMENTS 64
#define MAX_FETCHES 16
#define MAX_DELAY_EDGES 16

/* An event that is watched is one whose hits the command acts on. */
enum argument_use {
	USE_SAMPLED,
	USE_WATCHED, /* it does not take the place of the default event */
	USE_BOTH,
};

/* One -e, with the options that came after it. */
struct event_argument {
	const char *text; /* NULL for the default event */
	const char *filter;
	enum argument_use use;
	const char *fetches[MAX_FETCHES + 1]; /* values to read at its samples, ended by NULL */

	/* Set by the recorder: the entries of the event list that it became. */
	size_t first_event;
	size_t event_count;
};

struct event_arguments {
	struct event_argument items[MAX_EVENT_ARGUMENTS];
	size_t count;
	struct event_argument shared; /* what came before any -e; each item starts as a copy */
};

struct call_graph_option {
	enum call_graph kind;
	uint32_t dump_size; /* or 0 */
};

struct ring_sizes {
	uint64_t data; /* bytes for each CPU, or 0 */
	uint64_t aux;
};

enum sampler_choice {
	SAMPLER_AUTO,
	SAMPLER_PERF,
	SAMPLER_PTRACE,
};

struct record_options {
	enum sampler_choice sampler;
	uint64_t frequency;
	uint64_t period;
	const char *clock; /* its name, or NULL */
	struct call_graph_option call_graph;
	const char *user_registers; /* names with commas; "" for all; NULL for none */
	const char *interrupt_registers;
	bool branches;
	bool data_addresses;
	bool weights;
	bool switches;

	/* -D: how long after the start sampling begins, and then pauses and goes on by turns. */
	uint64_t edges[MAX_DELAY_EDGES];
	size_t edge_count;
	uint64_t duration; /* from when it begins */
	uint64_t max_size;
	uint32_t max_cpu; /* millionths of the machine's CPU time */
	uint64_t memory;
	struct ring_sizes rings;
	uint64_t realtime_priority;

	struct target_options target;
	struct event_arguments events;
};

/* Whether an option is about the default event, and so asks for its samples. */
static inline bool record_options_tune_samples(const struct record_options *options)
{
	return options->frequency || options->period || options->events.shared.fetches[0];
}

/* The flags that fill a struct record_options. Its target has target_option_specs. */
extern const struct option_spec record_event_options[];
extern const struct option_spec record_limit_options[];

option_parser record_option_event; /* struct event_arguments: as -e */

/* Prints the registers if an option asked for their list with '?', and says whether it did. */
bool record_options_list_registers(const struct record_options *options);

#endif
