#include "device/samplers/ptrace/flagged_call.h"

#include <asm/reg.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "arch/code.h"

/* General registers, by their numbers. */
enum {
	FAILED_NUMBER = 0, /* where the kernel keeps the number of a call that has just failed */
	NUMBER = 2,
	FIRST_ARGUMENT = 4,
	FOURTH_ARGUMENT = 7,
	SAVED_FOURTH = 26, /* where it keeps that argument, until the next call */
	KERNEL_SCRATCH = 27,
	STACK = 29,
};

#define REGISTER_ARGUMENTS 4
#define FRAME_WORDS 33
#define CAUSED_BY_CALL 8     /* the code in the cause register */
#define FORGOTTEN 0x9e3779b9 /* in place of a saved argument: no count, flags or user address */

static unsigned long general_register(const struct thread_registers *registers, unsigned number)
{
	return number ? thread_register(registers, MIPS32_EF_R0 + number) : 0;
}

/* The register set leaves out the two registers that the kernel keeps things in. */
static unsigned long hidden_register(const struct thread_registers *registers, unsigned number)
{
	unsigned long value = 0;

	thread_request(registers, PTRACE_PEEKUSER, number, &value);
	return value;
}

bool flagged_call_was_entered(const struct thread_registers *registers)
{
	return code_bits((uint32_t)thread_register(registers, MIPS32_EF_CP0_CAUSE), 2, 5) ==
	       CAUSED_BY_CALL;
}

/*
 * Most kernels keep no trace of the number of a call that has succeeded. But by the ABI's rule for
 * restarts, the instruction before the call loads it, from a place that the call preserves.
 */
static int number_from_code(const struct thread_registers *registers, unsigned long fourth)
{
	unsigned long pc = thread_register(registers, MIPS32_EF_CP0_EPC);
	uint32_t load = (uint32_t)thread_word(registers, pc - 8, 0);
	unsigned source = code_bits(load, 21, 5) | code_bits(load, 16, 5);

	if ((load & 0xefff0000) == 0x24020000) /* ADDIU or ORI v0, zero, NUMBER */
		return (uint16_t)load;
	if (load >> 16 == 0x8fa2) /* LW v0, OFFSET(sp) */
		return (int)thread_word(
			registers, general_register(registers, STACK) + code_signed(load, 16), 0);
	/* ADDU or OR v0 of zero and another register */
	if ((load & 0xfc00fffb) != 0x1021 || (code_bits(load, 21, 5) && code_bits(load, 16, 5)) ||
	    source == NUMBER)
		return -1;
	return (int)(source == FOURTH_ARGUMENT ? fourth : general_register(registers, source));
}

void flagged_call_read(struct thread_call *call, const struct thread_registers *registers)
{
	unsigned long fourth = hidden_register(registers, SAVED_FOURTH);
	int number = (int)hidden_register(registers, FAILED_NUMBER);

	if (!number)
		number = fourth == FORGOTTEN ? -1 : number_from_code(registers, fourth);

	bool is_indirect = number == SYS_syscall;

	call->number = is_indirect
			       ? (int)general_register(registers, FIRST_ARGUMENT) | CALL_IS_INDIRECT
			       : number;
	for (unsigned i = 0, place = is_indirect; i < CALL_ARGUMENTS; i++, place++) {
		if (place >= REGISTER_ARGUMENTS)
			call->arguments[i] =
				thread_word(registers, general_register(registers, STACK), place);
		else if (FIRST_ARGUMENT + place == FOURTH_ARGUMENT)
			call->arguments[i] = fourth;
		else
			call->arguments[i] = general_register(registers, FIRST_ARGUMENT + place);
	}
}

/* A signal's delivery clears the number of a failed call. Nothing does the like for a count. */
enum call_certainty flagged_call_certainty(const struct thread_call *call,
					   const struct thread_registers *registers)
{
	if (call_result(registers) > 0)
		return call->number < 0 ? CALL_NONE : CALL_LIKELY;
	return hidden_register(registers, FAILED_NUMBER) ? CALL_CERTAIN : CALL_NONE;
}

/*
 * A frame has 64 bits for the program counter, and then for each register. All must be equal, as
 * the frame of an earlier handler may still lie there. It has FORGOTTEN if the tracer saw that
 * signal.
 */
bool flagged_call_has_frame(const struct thread_registers *registers, const char *stack,
			    size_t size)
{
	unsigned long frame[FRAME_WORDS] = { thread_register(registers, MIPS32_EF_CP0_EPC) };

	for (unsigned i = 1; i < FRAME_WORDS - 1; i++)
		frame[1 + i] = i == SAVED_FOURTH || i == KERNEL_SCRATCH
				       ? hidden_register(registers, i)
				       : general_register(registers, i);
	/* The stack pointer, where `stack` ends, is aligned to 8 as the frame is. */
	for (size_t at = 0; at + FRAME_WORDS * sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
		unsigned i = 0;

		while (i < FRAME_WORDS &&
		       frame[i] == (uint32_t)number_load(stack + at + i * sizeof(uint64_t),
							 sizeof(uint64_t), NATIVE_BIG_ENDIAN))
			i++;
		if (i == FRAME_WORDS)
			return true;
	}
	return false;
}

void flagged_call_set(struct thread_registers *registers, const struct thread_call *call)
{
	enum call_kind kind = call_kind(false, call->number);
	bool is_indirect = call->number & CALL_IS_INDIRECT;
	/* Only of these does a repair change arguments on the stack. With fewer, it holds other
	 * data. */
	bool owns_stack = is_indirect || kind == CALL_SPLICE || kind == CALL_COPY;
	unsigned long sp = general_register(registers, STACK);

	thread_register_set(registers, MIPS32_EF_R0 + NUMBER,
			    is_indirect ? SYS_syscall : (unsigned long)call->number);
	thread_register_set(registers, MIPS32_EF_R0 + FIRST_ARGUMENT,
			    (unsigned long)(call->number & ~CALL_IS_INDIRECT));
	for (unsigned i = 0, place = is_indirect; i < CALL_ARGUMENTS; i++, place++) {
		unsigned long value = call->arguments[i];

		if (place < REGISTER_ARGUMENTS)
			thread_register_set(registers, MIPS32_EF_R0 + FIRST_ARGUMENT + place,
					    value);
		else if (owns_stack && thread_word(registers, sp, place) != value)
			thread_request(registers, PTRACE_POKEDATA, sp + place * sizeof(value),
				       (void *)value);
	}
}

void flagged_call_forget(const struct thread_registers *registers)
{
	thread_request(registers, PTRACE_POKEUSER, FAILED_NUMBER, NULL);
	thread_request(registers, PTRACE_POKEUSER, SAVED_FOURTH, (void *)FORGOTTEN);
}
