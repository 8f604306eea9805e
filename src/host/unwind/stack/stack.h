/* The result of unwinding: the frames of a stack, and why it has no more. */
#ifndef HOST_UNWIND_STACK_STACK_H
#define HOST_UNWIND_STACK_STACK_H

#include "host/isa/target.h"
#include "host/module/module.h"

#define UNWIND_MAX_DEPTH 4096

/* Why a stack has no more frames. */
enum stack_end {
	STACK_END_NONE, /* no stack was recorded */
	STACK_COMPLETE,
	STACK_DUMP_EXHAUSTED,
	STACK_DUMP_SHORT,
	STACK_NO_UNWIND_INFO,
	STACK_MISSING_MODULE,
	STACK_BAD_FRAME,
	STACK_NO_REGISTERS,
	STACK_DEPTH_LIMIT,
	STACK_CHAIN_LOST,
	STACK_END_COUNT
};

/* Its spelling in JSON, such as "dump_short". */
const char *stack_end_name(enum stack_end end);

struct unwound_frame {
	uint64_t address;	 /* at run time, without ISA bit or pointer signature */
	struct mapping *mapping; /* or NULL */
	bool after_call;	 /* a return address: the call is the instruction before it */
	bool guessed;
};

/* What unwinding recovered of one frame, for finding its variables. */
struct unwound_registers {
	uint64_t cfa;			   /* the canonical frame address, or 0 if it is unknown */
	uint64_t known;			   /* a bit for each valid value */
	uint64_t values[UNWIND_REGISTERS]; /* by DWARF number */
};

struct unwound_stack {
	const struct unwound_frame *frames; /* innermost first; they last until the next walk */
	size_t count;
	enum stack_end end;
	const struct unwound_registers *registers; /* one for each frame with `keep_registers` */
};

#endif
