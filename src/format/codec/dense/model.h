/*
 * All that the dense coder has learned since it last started afresh. The encoder and the decoder
 * each keep one, and change it in step. docs/codec.md describes every part.
 */
#ifndef FORMAT_CODEC_DENSE_MODEL_H
#define FORMAT_CODEC_DENSE_MODEL_H

#include "format/codec/basics/items.h"
#include "format/codec/basics/range_coder.h"
#include "format/codec/dense/shadow.h"

#define MODEL_MAX_SITES 524288
#define MODEL_MAX_HISTORY 32768
#define MODEL_MAX_SHADOW_SETS 2048

#define MODEL_EVENTS 32
#define MODEL_THREADS 256
#define MODEL_CODE_AREAS 4096
#define MODEL_NEAR_PLACES 1024
#define MODEL_TEXT_BITS 13
#define MODEL_TEXT_SIZE (1 << MODEL_TEXT_BITS)

/* The sites of this many neighbouring slots lie side by side. */
#define MODEL_SITE_ROW 64

/* The sizes of the tables that grow with the memory plan. */
struct model_size {
	uint32_t sites;
	uint32_t history; /* a power of two */
	uint32_t shadow_sets;
};

/* To the byte order of a coded part, or from it. */
static inline struct model_size model_size_as_stored(struct model_size size)
{
	return (struct model_size){ LITTLE_U32(size.sites), LITTLE_U32(size.history),
				    LITTLE_U32(size.shadow_sets) };
}

/* What a value is. Each kind has odds of its own. */
enum value_kind {
	VALUE_FIELD,
	VALUE_REGISTER,
	VALUE_WORD,
	VALUE_HALF,
	VALUE_KINDS
};

/* The ways to code a value: as one of a few guesses, or spelled out. */
enum way {
	GUESS_OLD,
	GUESS_FIRST,
	GUESS_SECOND,
	GUESS_STACK,
	GUESS_ZERO,
	SPELL_NOISE,
	SPELL_TEXT,
	SPELL_HALVES,
	RECALL_DATA,
	RECALL_CODE,
	NEAR_DATA,
	NEAR_CODE,
	NEAR_ZERO,
	NEAR_SLOT,
	NEAR_FIRST,
	NEAR_OLD,
};

#define GUESSES SPELL_NOISE
#define FIRST_NUMBERED RECALL_DATA
#define NEW_SITE SYMBOLS

/* What was seen in one context, such as one slot of one function's frame. */
struct value_site {
	uint64_t first;	 /* the latest value */
	uint32_t second; /* the low half of the one before */
	uint8_t check;	 /* more bits of the context's hash; never 0 */
	uint8_t way;	 /* of the latest value, or NEW_SITE */
	uint8_t length;	 /* of the latest number that was spelled */
	uint8_t offset;	 /* in words, from the slot up to where it last pointed in the stack */
};

struct value_odds {
	struct odds way[SYMBOLS + 1][4][2];
	struct odds way_parents[SYMBOLS + 1];
	struct odds ages[SYMBOLS - FIRST_NUMBERED];
	struct odds lengths[SYMBOLS - FIRST_NUMBERED][SYMBOLS];
	struct number_odds numbers[SYMBOLS - FIRST_NUMBERED];
};

/* Values that had to be spelled, in order, to be recalled by their age. */
struct value_history {
	uint64_t *values;
	uint32_t next;

	/* The encoder's index: the latest value that is equal, or that is near at two scales. */
	uint16_t *equal;
	uint16_t near[2][MODEL_NEAR_PLACES];
};

/* Text that had to be spelled. Another process has the same environment at another alignment. */
struct text_history {
	struct odds how;
	struct odds letters[9];
	uint16_t next;
	uint16_t match;
	uint8_t bytes[MODEL_TEXT_SIZE + sizeof(uint64_t)];
	uint16_t places[MODEL_TEXT_SIZE / 2]; /* the encoder's index */
};

struct coded_thread {
	uint64_t time;
	uint64_t step; /* between its last two samples */
	uint64_t ip;
	uint64_t sp;
	uint64_t stack_end;
};

/* A stack that a thread may borrow from where its own is not known. */
struct relative {
	uint64_t thread;
	uint64_t owner;
	uint64_t stack_end;
};

/* The part of a model that has one size. All zeros is its start. */
struct knowledge {
	struct odds item[4];
	struct odds new_layout;
	struct odds time_base[4];
	struct number_odds time[3];
	struct odds stack_end[2];
	struct odds run[SYMBOLS];
	struct number_odds run_length;
	struct number_odds length;
	struct value_odds values[VALUE_KINDS];
	unsigned last_item;
	unsigned last_time_base;
	unsigned last_sort;
	unsigned last_run;
	struct text_history text;

	uint64_t last_event;
	uint64_t last_thread;
	uint64_t last_time;
	struct relative relatives[2];
	struct coded_event events[MODEL_EVENTS];
	struct coded_thread threads[MODEL_THREADS];
	uint8_t code_areas[MODEL_CODE_AREAS];
};

struct model {
	struct range_coder coder;
	struct model_size size;
	struct builder scratch; /* when decoding: where a sample's arrays go */

	struct value_site *sites;
	struct value_history histories[2]; /* of data, and of code addresses */
	struct shadow shadow;
	struct knowledge known;

	size_t (*count_equal)(const uint8_t *a, const uint8_t *b, size_t size);
};

/* False in a build without the dense coder, whose model has only the members before `sites`. */
extern const bool has_dense_coder;

bool model_size_is_valid(struct model_size size);
size_t model_memory(struct model_size size);

/* Lays a model out in model_memory() bytes that are aligned to 64. Reset it before use. */
struct model *model_place(void *memory, struct model_size size);
void model_reset(struct model *model);

enum item code_item(struct model *model, enum item item);

#endif
