/*
 * Writes eBPF programs, an instruction at a time, into the caller's memory. An `operation` or a
 * `condition` is one of the kernel's, such as BPF_ADD or BPF_JNE. Arithmetic has 64 bits.
 */
#ifndef DEVICE_KERNEL_BPF_ASSEMBLER_H
#define DEVICE_KERNEL_BPF_ASSEMBLER_H

#include "device/kernel/bpf/bpf.h"

/* Registers 1 to 5 are a call's arguments, and a call keeps only those from 6 up. */
enum {
	ASM_RESULT = 0,
	ASM_FRAME = 10, /* points to the end of the program's stack */
};

struct assembler {
	struct bpf_insn *code;
	size_t capacity;
	size_t count; /* may pass the capacity; the program then does not load */
};

#define ASSEMBLER_OVER(array) ((struct assembler){ array, COUNT_OF(array), 0 })

/* Any instruction. */
void asm_emit(struct assembler *as, unsigned code, unsigned target, unsigned source, int offset,
	      int32_t constant);

/* target OPERATION= constant, and target OPERATION= source. */
void asm_compute(struct assembler *as, unsigned operation, unsigned target, int32_t constant);
void asm_combine(struct assembler *as, unsigned operation, unsigned target, unsigned source);

/* target = source + constant. */
void asm_set_sum(struct assembler *as, unsigned target, unsigned source, int32_t constant);

/* `kind` is 0 for a number, or BPF_PSEUDO_MAP_FD or BPF_PSEUDO_MAP_VALUE for a map's descriptor. */
void asm_set_wide(struct assembler *as, unsigned target, unsigned kind, uint64_t constant);

/* These move 4 or 8 bytes from or to the address in `pointer`, plus `offset`. */
void asm_load(struct assembler *as, unsigned target, unsigned pointer, int offset, unsigned size);
void asm_store(struct assembler *as, unsigned pointer, int offset, unsigned source, unsigned size);
void asm_store_constant(struct assembler *as, unsigned pointer, int offset, int32_t constant,
			unsigned size);

void asm_call(struct assembler *as, int helper);
void asm_leave_with(struct assembler *as, int32_t result);

/* A place further on that any number of jumps lead to. Start with zeros. */
struct asm_label {
	size_t last_jump; /* one more than its index; each jump holds the one before it likewise */
};

/* Jumps if `tested CONDITION constant`. With BPF_X in the condition, `constant` is a register. */
void asm_jump_if(struct assembler *as, unsigned condition, unsigned tested, int32_t constant,
		 struct asm_label *label);

/* Makes the label's jumps lead to the next instruction. */
void asm_place(struct assembler *as, const struct asm_label *label);

/* Loads the program, of a BPF_PROG_TYPE_. Returns its descriptor, or -1 with errno. */
int asm_load_program(const struct assembler *as, uint32_t type);

#endif
