/*
 * All that the host knows of an architecture's code: how to unwind it, where its functions start,
 * and what its PLT stubs look like. Each folder beside this file defines `unwind_NAME` for a NAME
 * of arch/table.def. Registers have their DWARF numbers.
 */
#ifndef HOST_ISA_TARGET_H
#define HOST_ISA_TARGET_H

#include "arch/arch.h"

#define NO_REGISTER ARCH_NO_REGISTER
#define UNWIND_REGISTERS 33 /* DWARF numbers the general registers of every target below this */

struct code_source;
struct instruction;
struct instruction_reader;
struct machine;
struct read_instruction;
struct stub;

enum landmark_kind {
	LANDMARK_SIGNAL_RETURN, /* where a signal handler returns to */
	LANDMARK_THREAD_EXIT,	/* where a thread's first function returns to */
	LANDMARK_THREAD_START,	/* it ends with the call of that function */
	/* Its first instruction moves the return address to a case of the caller's switch. */
	LANDMARK_CASE_RETURN,
};

/* Code that the kernel or a library writes by hand, often without unwind information. */
struct landmark {
	const char *code; /* as a little-endian target has it */
	uint8_t size;
	uint8_t kind;
	uint8_t popped;	  /* bytes that its first instruction takes off the stack */
	uint16_t context; /* from the stack pointer to the registers that a signal saved */
};

#define LANDMARK_CODE(text) .code = text, .size = sizeof(text) - 1

/* Code on a page of the kernel's that no recording holds. It is known by where it is. */
struct kernel_routine {
	const char *page; /* the name of the mapping */
	uint16_t start;	  /* in the page */
	uint16_t end;
	uint16_t context; /* as for a landmark, if it returns from a signal; else 0 */
	uint16_t pops;	  /* a bit for each register that it takes off the stack as it returns */
	bool is_certain;  /* or else it is one of several that may be there */
};

/* A page that every process has, and for which the kernel writes no mapping record. */
struct silent_page {
	const char *name;   /* or NULL */
	const char *beside; /* the name of a mapping that comes with it, and has a record */
	uint32_t address;
	uint32_t size;
};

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

/* How capstone is set up for an instruction set. */
struct capstone_setting {
	bool is_known;
	int arch; /* a cs_arch */
	unsigned mode;
	unsigned later_mode; /* added to `mode` for newer instructions, at the cost of older ones */
};

#define CAPSTONE(...)                                                                              \
	{                                                                                          \
		.is_known = true, .arch = __VA_ARGS__                                              \
	}

/* Members after the first two groups may be left out. */
struct unwind_target {
	uint8_t word_size;
	bool big_endian;
	uint8_t pc;
	uint8_t sp;
	uint8_t frame_pointer;
	uint8_t link;	    /* or NO_REGISTER */
	uint64_t preserved; /* a bit for each register that a call preserves */
	uint8_t code_alignment;
	uint8_t longest_call;
	uint8_t usual_call; /* the length of most direct calls */

	/*
	 * Runs the instruction at the start of `code`, which has LONGEST_INSTRUCTION bytes, padded
	 * with zeros. `out` comes with its address and source set, and is otherwise zero.
	 */
	void (*execute)(struct machine *machine, const uint8_t *code, struct instruction *out);
	const struct landmark *landmarks;
	size_t landmark_count;
	const uint8_t *context; /* the registers that a signal saves, in their order in memory */
	size_t context_count;
	uint8_t context_slot; /* the bytes that each of them has there, if more than a word */

	/* Returns the length of the PLT stub that starts where `stub` looks, or 0. */
	size_t (*decode_stub)(struct stub *stub);
	uint8_t stub_alignment;
	const char *stub_section; /* one more than .plt and its relatives */

	const struct frame_record *records;
	size_t record_count;
	/* The layout that the kernel follows for call chains, if it is not the first of those. */
	const struct frame_record *kernel_record;
	bool chains_start_with_link; /* the kernel takes the first caller from the link register */
	/* Registers that may read as -1 in a sample that was taken in the kernel. */
	uint64_t unsaved_by_kernel;
	/* A system call takes arguments on the stack, and does not save the preserved registers. */
	bool has_light_system_calls;
	/* Where pointers carry signatures: narrower widths to try, ended by 0. */
	const uint8_t *address_widths;
	const struct kernel_routine *kernel_routines;
	size_t kernel_routine_count;
	struct silent_page silent_page;
	bool has_exidx;
	/* The most bytes that a push of floating-point registers may have left unpushed. */
	uint8_t trapped_push;

	/* 1 where an odd address stands for a second, compact instruction set: Thumb or MIPS16. */
	uint8_t isa_bit;
	bool samples_have_isa_bit;
	uint8_t compact_frame_pointer;
	/* If not 0, a call in compact code that goes further than a branch can may be a jump. */
	uint16_t branch_reach;
	/* Guesses the set of the code at an even address. */
	bool (*looks_compact)(const struct code_source *source, uint64_t address);

	/* execute() runs a conditional instruction as if it were taken; else it changes nothing. */
	bool has_predication;
	/* Whether what lies after a call, at `address`, is data or another function. */
	bool (*ends_function)(const struct code_source *source, uint64_t address);
	/* Whether execute() knows the instructions of a file with these e_flags. */
	bool (*knows_code)(uint32_t elf_flags);

	/* See reader.h. Without read(), the reader learns what it needs from execute(). */
	void (*read)(struct instruction_reader *reader, struct bytes code, uint64_t address,
		     struct read_instruction *out);
	/* Sets `is_compact` for code that is not reached from what precedes it. */
	void (*restart)(struct instruction_reader *reader, struct bytes code, uint64_t address);
	/* Where two instructions make up an address: gives one without its part of that. */
	uint32_t (*without_address)(uint32_t word, uint32_t *page_registers);
	bool has_inline_tables; /* a table of addresses may follow a computed jump */

	struct capstone_setting capstone[2]; /* the second is for the compact set */
	/* Where execute() takes an instruction with its delay slot: the length of it alone. */
	unsigned (*own_length)(const struct code_source *source, uint64_t address, bool is_compact);
};

#define ARCHITECTURE(name) extern const struct unwind_target unwind_##name;
#define OTHER_ORDER ARCHITECTURE
#include "arch/table.def"
#undef ARCHITECTURE

/* NULL only if `arch` is. */
const struct unwind_target *unwind_target_of(const struct arch *arch);

static inline uint64_t target_word(const struct unwind_target *target, uint64_t value)
{
	return target->word_size == 8 ? value : (uint32_t)value;
}

static inline bool call_may_be_jump(const struct unwind_target *target, uint64_t from, uint64_t to)
{
	return target->branch_reach && (to > from ? to - from : from - to) > target->branch_reach;
}

/* Whether a frame that was found by the link register or by a scan may go on above. */
static inline bool target_frames_float(const struct unwind_target *target)
{
	return target->record_count && target->records[0].floats;
}

#endif
