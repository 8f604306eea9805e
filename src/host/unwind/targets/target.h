/* What unwinding needs to know about an architecture. Registers have their DWARF numbers. */
#ifndef HOST_UNWIND_TARGETS_TARGET_H
#define HOST_UNWIND_TARGETS_TARGET_H

#include "arch/arch.h"

#define NO_REGISTER ARCH_NO_REGISTER

enum landmark_kind {
	LANDMARK_SIGNAL_RETURN, /* where a signal handler returns to */
	LANDMARK_THREAD_EXIT,	/* where a thread's first function returns to */
};

/* Code that the kernel or a C library writes by hand, often without unwind information. */
struct landmark {
	const char *code;
	uint8_t size;
	uint8_t kind;
	uint8_t popped;	  /* bytes that its first instruction takes off the stack */
	uint16_t context; /* from the stack pointer to the registers that a signal saved */
};

#define LANDMARK_CODE(text) .code = text, .size = sizeof(text) - 1

/*
 * A layout in which frame pointers chain frames. Offsets are in words from where the frame pointer
 * points.
 */
struct frame_record {
	uint8_t pointer;
	int8_t previous;
	int8_t return_address;
	int8_t end;
	bool floats; /* the frame may go on above `end` */
};

struct unwind_target {
	const char *name; /* the architecture's */
	uint8_t word_size;
	uint8_t pc;
	uint8_t sp;
	uint8_t frame_pointer;
	uint8_t link;	    /* or NO_REGISTER */
	uint64_t preserved; /* a bit for each register that a call preserves */
	/* Registers that may read as -1 in a sample that was taken in the kernel. */
	uint64_t unsaved_by_kernel;
	/* Where pointers carry signatures: narrower widths to try, ended by 0. */
	const uint8_t *address_widths;
	bool has_thumb;
	bool has_exidx;

	const struct landmark *landmarks;
	size_t landmark_count;
	const uint8_t *context; /* the registers that a signal saves, in their order in memory */
	size_t context_count;
	const struct frame_record *records;
	size_t record_count;

	uint8_t code_alignment;
	uint8_t longest_call;
	uint8_t usual_call; /* the length of most direct calls */
};

/* NULL for an architecture whose dumps cannot be unwound. */
const struct unwind_target *unwind_target_of(const struct arch *arch);

static inline uint64_t target_word(const struct unwind_target *target, uint64_t value)
{
	return target->word_size == 8 ? value : (uint32_t)value;
}

extern const struct unwind_target unwind_x86_64, unwind_x86, unwind_aarch64, unwind_arm,
	unwind_riscv64;

#endif
