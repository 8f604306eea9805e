/*
 * Samples summed by event and by sort keys. Each weighs its period, unless tally_weigh() is given
 * another measure.
 */
#ifndef HOST_OUTPUT_TABLE_TALLY_H
#define HOST_OUTPUT_TABLE_TALLY_H

#include "base/string_pool.h"
#include "host/output/common/call_tree.h"
#include "host/output/table/sort_keys.h"
#include "host/output/table/tally_stacks.h"

struct tally_row {
	const char *labels[MAX_SORT_KEYS];
	uint64_t self;	/* where it is the innermost frame */
	uint64_t total; /* where it is on the stack, once however often */
	uint64_t self_samples;
	uint64_t total_samples;
	uint64_t self_period; /* these two are set by tally_weigh() */
	uint64_t total_period;
	uint64_t last_sample; /* the number of the last one counted in `total` */
	uint32_t index;	      /* among its event's rows */
};

/* One row calling another. */
struct tally_call {
	uint32_t caller;
	uint32_t callee;
	uint64_t weight;
	uint64_t samples;
	uint64_t last_sample;
};

/* Events of the same name are counted together, also across recordings. */
struct tally_event {
	const char *name;
	bool counts_time;
	bool of_waits;	/* its samples are waits */
	bool by_ptrace; /* some of its samples */
	uint64_t samples;
	uint64_t weight;
	uint64_t left_out_samples; /* by the filters; they are in no other figure */
	uint64_t left_out_weight;
	uint64_t stack_ends[STACK_END_COUNT];
	uint64_t stack_end_weights[STACK_END_COUNT];
	uint64_t period; /* these two are set by tally_weigh() */
	uint64_t left_out_period;
	struct tally_stacks *stacks; /* only `with_stacks` */
	VECTOR(struct tally_row) rows;
	VECTOR(struct tally_call) calls;
	struct map rows_by_labels;
	struct map calls_by_rows;
};

/* The weight that an event's shares are of. */
static inline uint64_t tally_whole(const struct tally_event *event)
{
	return event->weight + event->left_out_weight;
}

/* Start with zeros and the first four members. */
struct sample_tally {
	struct sort_keys keys;
	bool with_calls;
	bool with_stacks;
	struct measure_choice measure; /* any but the period needs `with_stacks` */
	VECTOR(struct tally_event *) events;
	struct string_pool labels;
	struct call_tree tuples;       /* of labels: a sample's, or a frame's */
	VECTOR(uint32_t) frame_tuples; /* by frame id, plus 1 */
	struct value_keys value_keys;
};

/* Ignores all but samples, and by MEASURE_TIME waits, which it counts like samples. */
void tally_add(struct sample_tally *tally, const struct resolved *resolved);
void tally_free(struct sample_tally *tally);

/* After the last sample: makes the weights those of the measure. */
void tally_weigh(struct sample_tally *tally);

/* Forgets the events whose samples were all left out. */
void tally_drop_empty_events(struct sample_tally *tally);

/* Whether any row has a label for the key with this index. */
bool tally_key_has_values(const struct sample_tally *tally, size_t key);

/* Warns of each key that has none, with the fields and fetched values that there are. */
void tally_warn_of_empty_keys(const struct sample_tally *tally, const struct notifier *notifier);

/* The caller frees the result. */
struct tally_row *tally_copy_rows(const struct tally_event *event);

/* A copy too, with the heaviest first: by `self`, or by `total`. */
struct tally_row *tally_sorted_rows(const struct tally_event *event, bool by_total);

#endif
