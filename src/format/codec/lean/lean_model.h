/*
 * All that the lean coder has learned since it last started afresh. The encoder and the decoder
 * each keep one, and change it in step. docs/lean-coder.md describes every part.
 */
#ifndef FORMAT_CODEC_LEAN_LEAN_MODEL_H
#define FORMAT_CODEC_LEAN_LEAN_MODEL_H

#include "arch/compare.h"
#include "format/codec/lean/bit_coder.h"
#include "format/sieve.h"

#define LEAN_BLOCK_SIZE 1024
#define LEAN_THREADS 64
#define LEAN_AREAS 15
#define LEAN_GUESSES 3

/* The sizes of the tables that grow with the memory plan. */
struct lean_size {
	uint8_t table_bits; /* there are 2^this addresses, twice the sites, four times the chances
			     */
	uint8_t set_bits;   /* the blocks are in 2^this sets */
	uint16_t ways;	    /* blocks in a set */
};

#define LEAN_LEAST_TABLE_BITS 9
#define LEAN_MOST_TABLE_BITS 14
#define LEAN_MOST_SET_BITS 9
#define LEAN_MOST_WAYS 16

/*
 * A word in 16 bits, without regard to where it stands. The first values are kinds, which a token
 * has as well.
 */
enum token {
	TOKEN_ERASED,
	TOKEN_ZERO,
	TOKEN_END,   /* no word: the one above it was the last */
	TOKEN_DATA,  /* spelled each time */
	TOKEN_STACK, /* a pointer up the stack: one more for each word, as far as there are tokens
		      */
	TOKEN_FAR_STACK = 0x7fff,
	TOKEN_ADDRESS, /* one more for each place in the table of addresses */
	TOKEN_NEW_ADDRESS = 0xffff,
};

#define TOKEN_KINDS 6

static inline unsigned token_kind(unsigned token)
{
	return (token < TOKEN_STACK ? token : TOKEN_STACK) + (token >> 15);
}

/* What was seen in one context, such as one slot of the frame below one return address. */
struct lean_site {
	uint16_t tokens[LEAN_GUESSES]; /* the latest first */
	uint8_t check;		       /* more bits of the context's hash; never 0 */
	uint8_t record;		       /* how its guesses fared lately; 0 for a new site */
};

#define SITE_RECORDS 8

/* What a piece of a stack held when it was last seen. */
struct lean_block {
	/* The encoder has the words as they were, and the decoder as they were stored. */
	_Alignas(64) uint8_t words[LEAN_BLOCK_SIZE];
	uint16_t tokens[LEAN_BLOCK_SIZE / 4];
};

struct lean_tag {
	uint32_t key; /* 0 where there is no block */
	uint32_t last_use;
	uint16_t record; /* a bit for each of its last visits: whether a word changed */

	/* The encoder's: the bytes whose tokens are up to date with this generation of the sieve.
	 */
	uint16_t generation;
	uint16_t from;
	uint16_t to;
};

/* The fields of a sample that seldom change within a thread. */
enum lean_field {
	LEAN_EVENT,
	LEAN_PID,
	LEAN_CPU,
	LEAN_MISC,
	LEAN_IDENTIFIER,
	LEAN_PERIOD,
	LEAN_ROOM,
	LEAN_ABI,
	LEAN_MODE,
	LEAN_FIELDS
};

struct lean_thread {
	uint32_t tid;
	uint32_t next_tid; /* whose sample came after its last */
	uint64_t fields[LEAN_FIELDS];
	uint64_t time; /* of its last sample */
	uint64_t step; /* between its last two samples */
	uint64_t stack_end;
	uint64_t top[2]; /* the number of the highest block of a dump, and of an outer piece */
};

/* The part of a model that has one size. All zeros is its start. */
struct lean_knowledge {
	uint32_t clock; /* counts uses of blocks */
	uint32_t address_count;
	uint32_t next_area;
	uint32_t last_item;
	uint32_t last_tid;
	uint32_t last_time_base;
	uint64_t last_time;
	uint64_t areas[LEAN_AREAS]; /* the last address that was spelled in each of some modules */

	chance changed[2][TOKEN_KINDS][TOKEN_KINDS + 1][SITE_RECORDS][4];
	chance guessed[3][LEAN_GUESSES][TOKEN_KINDS][SITE_RECORDS];
	chance jumped[LEAN_GUESSES][SITE_RECORDS];
	chance block_changed[3][8];
	struct lean_thread threads[LEAN_THREADS];
};

struct lean_model {
	struct bit_coder coder;
	struct lean_size size;
	compare_function *count_equal;

	struct lean_block *blocks;
	struct lean_tag *tags;
	uint64_t *addresses; /* a ring */
	struct lean_site *sites;
	uint16_t *places; /* the encoder's index of `addresses` */
	struct lean_knowledge known;
};

bool lean_size_is_valid(struct lean_size size);
size_t lean_memory(struct lean_size size);

/* The largest that fits in `memory`, or the smallest that holds such a dump if none does. */
struct lean_size lean_choose_size(size_t memory, size_t dump_size);

/* Lays a model out in lean_memory() bytes of zeros that are aligned to 64. */
struct lean_model *lean_place(void *memory, struct lean_size size);
void lean_reset(struct lean_model *model);

/* A block that is absent takes the place of its set's least recently used, with `key` still 0. */
struct lean_tag *lean_find_block(struct lean_model *model, uint32_t key);

#endif
