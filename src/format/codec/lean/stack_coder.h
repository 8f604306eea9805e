/*
 * Codes the words of a stack that have changed since it was last seen, from its outer end inward.
 * A return address tells which function it called, so it is the context of the words below it.
 */
#ifndef FORMAT_CODEC_LEAN_STACK_CODER_H
#define FORMAT_CODEC_LEAN_STACK_CODER_H

#include "format/codec/lean/changes.h"

/* A record's worth of words touches no more blocks, with the end's mark. */
#define MOST_STACK_BLOCKS (65536 / LEAN_BLOCK_SIZE + 2)

/* Where the decoder puts stacks. Only what has changed since the last is copied to it. */
struct stack_image {
	uint32_t serial;		  /* counts the stacks */
	uint32_t changed_end;		  /* from here up, the last stack changed none of `bytes` */
	uint32_t uses[MOST_STACK_BLOCKS]; /* of the block that each part is a copy of, or 0 */
	_Alignas(8) uint8_t bytes[MOST_STACK_BLOCKS * LEAN_BLOCK_SIZE];
};

struct lean_stack {
	enum stack_mode mode;
	unsigned word_size;
	struct sieve *sieve;	   /* when encoding, in the modes that need one */
	uint32_t owner;		   /* with the mode and the address, it chooses the blocks */
	uint64_t top;		   /* the first multiple of the block size at or above its end */
	struct stack_image *image; /* when decoding; the stack ends where this does */

	/* Given when encoding: whole words at an aligned address. Decoding sets all but the size.
	 */
	uint64_t address;
	struct bytes data;

	/* Set either way: the hash of the context that the stack ended in. */
	uint32_t last_context;
};

/* Returns false if a decoded stack is larger than a record. */
bool code_stack(struct lean_model *model, struct lean_stack *stack);

#endif
