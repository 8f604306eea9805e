/* The state that a walk moves from callee to caller, and the memory that it may read. */
#ifndef HOST_UNWIND_STACK_FRAME_H
#define HOST_UNWIND_STACK_FRAME_H

#include <string.h>

#include "host/isa/term.h"
#include "host/unwind/stack/stack.h"

/* What a step returns when it has found the caller. */
#define STEPPED STACK_END_NONE

struct frame_state {
	uint64_t pc;
	bool after_call; /* false where a sample or a signal interrupted the code */
	bool is_compact; /* the address had the ISA bit, which not all targets' samples have */
	bool guessed;
	bool sp_too_low; /* the frame pointer led here, and the real stack pointer may be higher */
	uint64_t known;
	uint64_t values[UNWIND_REGISTERS + 1];
};

static inline bool frame_knows(const struct frame_state *frame, unsigned number)
{
	return number <= REGISTER_CFA && (frame->known & bit(number));
}

static inline void frame_set(struct frame_state *frame, unsigned number, uint64_t value)
{
	frame->values[number] = value;
	frame->known |= bit(number);
}

struct dump {
	struct bytes bytes;
	uint64_t start; /* the sample's stack pointer */
	unsigned word_size;
	bool is_short; /* the kernel copied less than it had room for */
	bool big_endian;
};

/* Reads a word in the target's byte order. No 64-bit target is big-endian. */
static inline bool dump_read(const struct dump *dump, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - dump->start;
	uint32_t narrow;

	if (offset >= dump->bytes.size || dump->bytes.size - offset < dump->word_size)
		return false;
	if (dump->word_size == sizeof(*value)) {
		memcpy(value, dump->bytes.data + offset, sizeof(*value));
		return true;
	}
	memcpy(&narrow, dump->bytes.data + offset, sizeof(narrow));
	*value = dump->big_endian ? __builtin_bswap32(narrow) : narrow;
	return true;
}

#define LARGEST_FRAME (256 * MIB)

/* Why the stack ends, given an address that dump_read() refused. */
static inline enum stack_end dump_miss(const struct dump *dump, uint64_t address)
{
	if (address - dump->start > LARGEST_FRAME)
		return STACK_BAD_FRAME;
	return dump->is_short ? STACK_DUMP_SHORT : STACK_DUMP_EXHAUSTED;
}

static inline bool is_cut(enum stack_end end)
{
	return end == STACK_DUMP_SHORT || end == STACK_DUMP_EXHAUSTED;
}

#endif
