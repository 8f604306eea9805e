/*
 * The cheap way to code a sample: its thread, time, address, call chain, user registers and dump.
 * It multiplies only in 32 bits, and looks only at the words of a stack that have changed.
 */
#ifndef FORMAT_CODEC_LEAN_LEAN_CODER_H
#define FORMAT_CODEC_LEAN_LEAN_CODER_H

#include "format/codec/dense/model.h"
#include "format/codec/lean/stack_coder.h"
#include "format/outer_stack.h"

/* The fields that every lean sample has, and all that this coder knows. */
#define LEAN_NEEDED_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
#define LEAN_TYPE                                                                                  \
	(LEAN_NEEDED_TYPE | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |  \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

#define LEAN_DUMP_IMAGES 16 /* threads share them by their ids */

/* What the decoder's samples point into. */
struct lean_images {
	uint64_t registers[64];
	struct stack_image chain; /* also for the pieces of outer stacks */
	struct stack_image dumps[LEAN_DUMP_IMAGES];
};

/* The two coders, and what each direction needs besides. */
struct coders {
	struct model *dense;
	struct lean_model *lean;    /* NULL where a coded part has no lean stream */
	struct sieve *sieve;	    /* when encoding; NULL keeps all words */
	struct lean_images *images; /* when decoding */
};

enum item code_any_item(const struct coders *coders, enum item item);

/* Whether the encoder may use code_lean_sample(). */
bool lean_takes(const struct coded_event *event, const struct sample *sample, bool sieved);

/*
 * As code_sample(), which it leaves any other fields to. This and the next return false if what
 * they decoded is malformed.
 */
bool code_lean_sample(const struct coders *coders, struct coded_event *event,
		      struct sample *sample);

/* `words` are the piece's. Its header is left alone. */
bool code_outer_stack(const struct coders *coders, struct outer_stack_record *piece,
		      struct bytes *words);

#endif
