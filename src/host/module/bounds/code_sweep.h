/*
 * Cuts a stretch of code into pieces, at each place where a function might start: after an
 * instruction that the processor does not run on from, and after a call, which may never return.
 */
#ifndef HOST_MODULE_BOUNDS_CODE_SWEEP_H
#define HOST_MODULE_BOUNDS_CODE_SWEEP_H

#include "base/heap.h"
#include "host/isa/reader.h"

/* What is known of a byte of code. */
enum code_mark {
	MARK_START = 1 << 0, /* a function starts here */
	MARK_END = 1 << 1,   /* one has ended, so the next starts here or after padding */
	MARK_LABEL = 1 << 2, /* it has a name, so it is no padding between functions */
	MARK_DATA = 1 << 3,
	MARK_TABLED = 1 << 4, /* with MARK_START: its end is marked too, so it need not be read */
};

/* The first thing that a piece does of these. */
enum piece_deed {
	DEED_NONE,
	DEED_OPENS,
	DEED_ENTERS, /* see EFFECT_ENTERS */
	DEED_CLOSES,
	DEED_CALLS,
	DEED_LEAVES, /* it returns, or jumps to a fixed address */
};

/* Places are offsets into the stretch. */
struct code_piece {
	uint64_t lead;	 /* where the padding before it starts */
	uint32_t first;	 /* its first instruction that is no padding */
	uint32_t start;	 /* the same, or a place in the padding that is known to belong to it */
	uint32_t callee; /* the low half of the address that was called just before it, or 0 */
	uint8_t deed;
	bool is_marked; /* as the start of a function */
	bool follows_call;
	bool opens_frame;
	bool closes_frame;
	bool switches;	     /* it ends with a jump through a table that was not read */
	bool jumps_anywhere; /* it ends with some other computed jump */
};

enum reference_kind {
	REFERENCE_CALL,
	REFERENCE_FAR_CALL, /* one that may stand in for a jump */
	REFERENCE_BRANCH,   /* a conditional jump, or a case of a switch */
	REFERENCE_JUMP,
	REFERENCE_TAIL_CALL, /* a jump after an epilogue */
	REFERENCE_POINTER,
};

struct code_reference {
	uint32_t piece; /* the index of the one that makes it */
	uint32_t target;
	enum reference_kind kind;
};

/* What a byte of the stretch belongs to. */
enum code_kind {
	KIND_DATA,
	KIND_MAIN_SET,
	KIND_COMPACT_SET,
};

/* The caller sets the members before `source`, and zeros the rest. */
struct code_sweep {
	struct bytes code; /* less than 2 GiB */
	uint64_t address;
	uint8_t *marks; /* for each byte of the code; the sweep adds MARK_DATA */
	bool wants_shape;
	uint8_t *kinds; /* optional: zeros, which become an enum code_kind for each byte */
	enum code_kind known_set; /* of all its instructions, or 0 to have that guessed */
	size_t before; /* how many more bytes of code lie in memory on each side, for decoders */
	size_t after;
	struct code_source source; /* all of that */
	uint64_t shape; /* a hash of all instructions but padding, by instruction_reader_shape() */
	VECTOR(struct code_piece) pieces;
	VECTOR(struct code_reference) references; /* to places in the stretch */
};

/* False if `arch` is NULL. */
bool code_sweep_run(struct code_sweep *sweep, const struct arch *arch);

/* Frees `marks` too. */
void code_sweep_free(struct code_sweep *sweep);

#endif
