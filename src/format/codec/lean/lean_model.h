/*
 * All that the lean coder has learned since it last started afresh. The encoder and the decoder
 * each keep one, and change it in step. docs/lean-coder.md describes every part.
 */
#ifndef FORMAT_CODEC_LEAN_LEAN_MODEL_H
#define FORMAT_CODEC_LEAN_LEAN_MODEL_H

#include "arch/compare.h"
#include "format/codec/basics/items.h"
#include "format/codec/lean/bit_coder.h"
#include "format/sieve.h"

#define LEAN_BLOCK_BITS 12
#define LEAN_BLOCK_SIZE (1 << LEAN_BLOCK_BITS)
#define LEAN_EVENTS 16
#define LEAN_THREADS 64
#define LEAN_AREAS 7
#define LEAN_GUESSES 3

/* The sizes of the tables that grow with the memory plan. */
struct lean_size {
	uint8_t table_bits; /* there are 2^this addresses, twice the sites, four times the chances
			     */
	uint8_t set_bits;   /* the blocks are in 2^this sets */
	uint16_t ways;	    /* blocks in a set */
};

/* To the byte order of a coded part, or from it. */
static inline struct lean_size lean_size_as_stored(struct lean_size size)
{
	size.ways = LITTLE_U16(size.ways);
	return size;
}

#define LEAN_LEAST_TABLE_BITS 9
#define LEAN_MOST_TABLE_BITS 14
#define LEAN_MOST_SET_BITS 7
#define LEAN_MOST_WAYS 16

/* A word in 16 bits, without regard to where it stands. The top two bits are its kind. */
enum token {
	TOKEN_ERASED = 0,
	TOKEN_STACK = 0x4000,	/* a pointer up the stack: one more for each word */
	TOKEN_ADDRESS = 0x8000, /* one more for each place in the table of addresses */
	TOKEN_ZERO = 0xc000,
	TOKEN_END,	   /* no word: the one above it was the last */
	TOKEN_DATA,	   /* spelled each time; so is a pointer too far up for a token */
	TOKEN_NEW_ADDRESS, /* spelled, and then given a place in the table */
};

#define TOKEN_KIND_SHIFT 14
#define TOKEN_KINDS 4

static inline bool token_is_address(unsigned token)
{
	return token >> TOKEN_KIND_SHIFT == TOKEN_ADDRESS >> TOKEN_KIND_SHIFT;
}

static inline bool token_is_blank(unsigned token)
{
	return token == TOKEN_ERASED || token == TOKEN_ZERO;
}

/* What was seen in one context, such as one slot of the frame below one return address. */
struct lean_site {
	uint16_t tokens[LEAN_GUESSES]; /* the latest first; 0 for none */
	/* The lowest three bits are its record. The others are more bits of the context's hash. */
	uint16_t state;
};

/* A record has a bit for each of the last tokens, the latest lowest: whether it was the first
 * guess. */
#define SITE_RECORDS 8

/* After this many unchanged words in a row, the coder jumps to the next change. */
#define MOST_QUIET 5U

/* What the last change in a stack was. */
enum last_change {
	LAST_BLANK,
	LAST_GUESSED, /* its site's first guess */
	LAST_POINTER, /* anything else but an address */
	LAST_ADDRESS,
	LAST_CHANGES
};

/* What a piece of a stack held when it was last seen. */
struct lean_block {
	/* The encoder has the words as they were, and the decoder as they were stored. */
	_Alignas(64) uint8_t words[LEAN_BLOCK_SIZE];
	uint16_t tokens[LEAN_BLOCK_SIZE / 4];
};

struct lean_tag {
	_Alignas(8) uint32_t key; /* 0 where there is no block */
	uint32_t last_use;
	uint32_t use_before; /* 0 for a block that is new */
	uint16_t record; /* a bit for each of its last visits: whether there was a jump into it */

	uint16_t generation; /* the encoder's: that of the sieve which its words have passed */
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

struct lean_event {
	struct coded_event coded;
	/* Counting bits is slow on small CPUs, so what the mask of user registers says is kept. */
	uint8_t register_count;
	uint8_t pc_place;
	uint8_t sp_place;
};

/* The odds of choices that have little or no context. Some take several entries. */
enum lean_flag {
	FLAG_SAME_THREAD,
	FLAG_NEXT_THREAD,
	FLAG_NEW_FIELDS,
	FLAG_NEW_LAYOUT,
	FLAG_DENSE_PART,
	FLAG_FINE_TIME,
	FLAG_NEW_TOP,
	FLAG_WIDE_WORDS,
	FLAG_USUAL_SIZE,
	FLAG_OTHER_BASE = FLAG_USUAL_SIZE + 2,
	FLAG_THIRD_BASE = FLAG_OTHER_BASE + 3,
	FLAG_HAS_CHAIN = FLAG_THIRD_BASE + 3,
	FLAG_USUAL_IP = FLAG_HAS_CHAIN + 8,
	LEAN_FLAGS = FLAG_USUAL_IP + 8
};

/* The part of a model that has one size. All zeros is its start. */
struct lean_knowledge {
	uint32_t clock; /* counts uses of blocks */
	uint32_t address_count;

	uint32_t last_item; /* that was no lean sample */
	uint32_t sample_run;
	uint32_t last_tid;
	uint32_t last_time_base;
	uint64_t last_time;
	struct lean_event events[LEAN_EVENTS];
	uint64_t areas[LEAN_AREAS]; /* the last new address in each of some modules, latest first */

	chance changed[LAST_CHANGES][MOST_QUIET][TOKEN_KINDS];
	chance blank[LAST_CHANGES][TOKEN_KINDS][2][2];
	chance zero;
	chance missed[3][TOKEN_KINDS][7];
	chance flags[LEAN_FLAGS];
	chance is_lean_sample[64];
	chance guessed[3][LEAN_GUESSES][TOKEN_KINDS][SITE_RECORDS];
	chance numbered[2][LEAN_GUESSES][SITE_RECORDS];
	chance block_changed[3][8];
	struct lean_thread threads[LEAN_THREADS];
};

struct lean_model {
	struct bit_coder coder;
	struct lean_size size;
	uint32_t site_mask;
	bool swaps_words; /* when decoding: the encoder's machine had the other byte order */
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
