#include "device/kernel/bpf/assembler.h"

#include <errno.h>

#include "device/kernel/kernel_version.h"

void asm_emit(struct assembler *as, unsigned code, unsigned target, unsigned source, int offset,
	      int32_t constant)
{
	if (as->count < as->capacity)
		as->code[as->count] = (struct bpf_insn){ (uint8_t)code, target & 15, source & 15,
							 (int16_t)offset, constant };
	as->count++;
}

void asm_compute(struct assembler *as, unsigned operation, unsigned target, int32_t constant)
{
	asm_emit(as, BPF_ALU64 | operation, target, 0, 0, constant);
}

void asm_combine(struct assembler *as, unsigned operation, unsigned target, unsigned source)
{
	asm_emit(as, BPF_ALU64 | BPF_X | operation, target, source, 0, 0);
}

void asm_set_sum(struct assembler *as, unsigned target, unsigned source, int32_t constant)
{
	asm_combine(as, BPF_MOV, target, source);
	asm_compute(as, BPF_ADD, target, constant);
}

void asm_set_wide(struct assembler *as, unsigned target, unsigned kind, uint64_t constant)
{
	asm_emit(as, BPF_LD | BPF_IMM | BPF_DW, target, kind, 0, (int32_t)constant);
	asm_emit(as, 0, 0, 0, 0, (int32_t)(constant >> 32));
}

static unsigned memory_of_size(unsigned size)
{
	return BPF_MEM | (size == 8 ? BPF_DW : BPF_W);
}

void asm_load(struct assembler *as, unsigned target, unsigned pointer, int offset, unsigned size)
{
	asm_emit(as, BPF_LDX | memory_of_size(size), target, pointer, offset, 0);
}

void asm_store(struct assembler *as, unsigned pointer, int offset, unsigned source, unsigned size)
{
	asm_emit(as, BPF_STX | memory_of_size(size), pointer, source, offset, 0);
}

void asm_store_constant(struct assembler *as, unsigned pointer, int offset, int32_t constant,
			unsigned size)
{
	asm_emit(as, BPF_ST | memory_of_size(size), pointer, 0, offset, constant);
}

void asm_call(struct assembler *as, int helper)
{
	asm_emit(as, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void asm_leave_with(struct assembler *as, int32_t result)
{
	asm_compute(as, BPF_MOV, ASM_RESULT, result);
	asm_emit(as, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

void asm_jump_if(struct assembler *as, unsigned condition, unsigned tested, int32_t constant,
		 struct asm_label *label)
{
	bool with_register = condition & BPF_X;

	asm_emit(as, BPF_JMP | condition, tested, with_register ? (unsigned)constant : 0,
		 (int)label->last_jump, with_register ? 0 : constant);
	label->last_jump = as->count;
}

void asm_place(struct assembler *as, const struct asm_label *label)
{
	for (size_t next = label->last_jump; next && as->count <= as->capacity;) {
		struct bpf_insn *jump = &as->code[next - 1];
		size_t distance = as->count - next;

		next = (size_t)jump->off;
		jump->off = (int16_t)distance;
	}
}

int asm_load_program(const struct assembler *as, uint32_t type)
{
	union bpf_attr attr;

	bpf_cleared(&attr)->prog_type = type;
	attr.insn_cnt = (uint32_t)as->count;
	attr.insns = (uintptr_t)as->code;
	attr.kern_version = kernel_version(); /* probes' programs need it before Linux 5.0 */
	attr.license = (uintptr_t) "Dual MIT/GPL";
	errno = E2BIG;
	return as->count <= as->capacity ? bpf_call(BPF_PROG_LOAD, &attr) : -1;
}
