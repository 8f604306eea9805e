/*
 * The first half of writing a recording: records in, batches out. It is fast, makes no system
 * call and takes no memory after its creation, so the thread that drains the rings can run it.
 * packer.h turns a batch into chunks.
 */
#ifndef FORMAT_ENCODER_H
#define FORMAT_ENCODER_H

#include "arch/arch.h"
#include "base/arena.h"
#include "format/sample.h"
#include "format/sieve.h"

/* No batch is larger. */
#define ENCODER_MAX_BATCH 73728

struct encoder_plan {
	size_t memory;	  /* the most that it may take from the arena; more codes better */
	size_t dump_size; /* the largest stack dump to expect; larger ones still survive */
	bool sieved;	  /* it will be given a sieve, and so use the lean coder most */
	/* For coding alone: a wrong value costs bytes, never correctness. May be NULL. */
	const struct arch *arch;
};

struct echoes;
struct encoder;

/* The least `memory` that works with the rest of this plan. */
size_t encoder_least_memory(const struct encoder_plan *plan);

/* Returns NULL if the arena is too small. */
struct encoder *encoder_create(struct arena *arena, const struct encoder_plan *plan);

/* For a stream that tells its architecture after the encoder was made. */
void encoder_set_arch(struct encoder *encoder, const struct arch *arch);

/*
 * From now on, dumps and outer stacks pass through the sieve, which must be set for a process
 * before its samples are put. Registers and call chains are the caller's to sift.
 */
void encoder_set_sieve(struct encoder *encoder, struct sieve *sieve);

/* Gives it an empty table of format/codec/lean/echoes.h, or NULL for none, before any sample. */
void encoder_set_echoes(struct encoder *encoder, struct echoes *echoes);

/* While it is hurried, an encoder without a sieve takes a fraction of the time and more bytes. */
void encoder_hurry(struct encoder *encoder, bool hurried);

/*
 * Whether the encoder takes this sample of the event with this index: exactly if a reader will give
 * it back. That is sample_fits(), and an index below MAX_EVENTS. Neither the plan nor the state of
 * an encoder matters, and fields that the layout lacks are ignored.
 */
bool encoder_accepts_sample(uint32_t event, const struct sample_layout *layout,
			    const struct sample *sample);

enum encoder_result {
	ENCODER_REFUSED = -1, /* no reader would give it back; the encoder is as it was */
	ENCODER_FULL,	      /* seal the batch and try again; an empty batch is never full */
	ENCODER_ADDED,
};

/*
 * Each adds to the open batch. `event` is the event's index. Records come back from a reader in the
 * order of these calls. A sample is refused unless encoder_accepts_sample(); another record only if
 * its size is less than its header's.
 */
enum encoder_result encoder_put_sample(struct encoder *encoder, uint32_t event,
				       const struct sample_layout *layout,
				       const struct sample *sample);
enum encoder_result encoder_put_record(struct encoder *encoder,
				       const struct perf_event_header *record);

/* The size that the open batch would have if it were sealed now; 0 when it is empty. */
size_t encoder_batch_size(const struct encoder *encoder);

/*
 * Copies the batch to `out`, which has encoder_batch_size() bytes aligned to 8, and opens another.
 */
void encoder_seal(struct encoder *encoder, void *out);

/* Makes the open batch, which is empty, the first of a segment: it depends on none before it. */
void encoder_start_segment(struct encoder *encoder);

/* Steps through a sealed batch's metadata records. Start with *position = 0. NULL at the end. */
const struct perf_event_header *batch_next_metadata(struct bytes batch, size_t *position);

uint32_t batch_sample_count(struct bytes batch);
bool batch_starts_segment(struct bytes batch);

#endif
