#include "host/resolve/stages/trigger/fault_address.h"

#include <ctype.h>
#include <stdlib.h>

#include "format/sieve.h"
#include "host/module/module_code.h"

#define SIGNAL_SEGV 11
#define LAST_PAGE_FAULT_CODE 2 /* si_code: SEGV_ACCERR */

#define SMALLEST_PAGE 4096
#define WIDEST_ACCESS 64 /* if it runs on into a page that faults, the address is that page's */

struct wanted_instruction {
	uint64_t address;
	char text[200]; /* empty unless it was found for sure */
};

/* The operand that is being added up, as capstone spells it. */
struct memory_operand {
	const char *next;
	const struct resolved *crash;
	bool is_sifted;
	bool is_unknown;
};

static void take_instruction(void *context, const struct disassembled *item)
{
	struct wanted_instruction *wanted = context;

	if (item->address == wanted->address && !item->is_data && !item->is_unknown &&
	    !item->set_is_guessed)
		text_copy(wanted->text, sizeof(wanted->text), item->text);
}

static bool skip(struct memory_operand *operand, const char *text)
{
	const char *after = text_after(operand->next, text);

	operand->next = after ? after : operand->next;
	return after;
}

/* A number, or the value of a whole register other than the program counter. */
static uint64_t read_value(struct memory_operand *operand)
{
	const struct arch *arch = operand->crash->arch;
	struct arch_register_part part;
	uint64_t value = 0;
	char name[8], *end;
	size_t length = 0;

	if (isdigit((unsigned char)*operand->next)) {
		value = strtoull(operand->next, &end, 0);
		operand->next = end;
		return value;
	}
	skip(operand, "$");
	while (isalnum((unsigned char)operand->next[length]))
		length++;
	text_copy_part(name, sizeof(name), operand->next, length);
	operand->next += length;
	if (text_equal(name, "zero"))
		return 0;
	operand->is_unknown |=
		!arch_register_part(arch, name, &part) || part.size != arch->word_size ||
		part.whole->perf == arch->pc ||
		!sample_register(&operand->crash->sample->user, part.whole->perf, &value) ||
		(operand->is_sifted && value == SIEVE_ERASED);
	return value;
}

/* Such as "rsi*4", "#-8", "-r1" or "x1, lsl #3". */
static uint64_t read_term(struct memory_operand *operand)
{
	skip(operand, "#");

	bool is_negative = skip(operand, "-");
	uint64_t value = read_value(operand);

	if (skip(operand, "*"))
		value *= read_value(operand);
	else if (skip(operand, ", lsl #"))
		value <<= read_value(operand) % 64;
	return is_negative ? -value : value;
}

/* "[TERM + TERM - TERM]" on x86, "[TERM, TERM]" on Arm, and "TERM(TERM)" on MIPS and RISC-V. */
static bool add_up(struct memory_operand *operand, const char *text, uint64_t *sum)
{
	const char *opening = strpbrk(text, "[(");

	/* A colon names a segment, and braces a mask or a list of registers. */
	if (!opening || strpbrk(opening + 1, "[(") || strpbrk(text, ":{"))
		return false;
	*sum = 0;
	if (*opening == '(' && opening > text && opening[-1] != ' ') {
		for (operand->next = opening; operand->next > text && operand->next[-1] != ' ';)
			operand->next--;
		*sum = read_term(operand);
		operand->is_unknown |= operand->next != opening;
	}
	operand->next = opening + 1;
	*sum += read_term(operand);
	while (!strchr("])", *operand->next)) {
		if (skip(operand, " - "))
			*sum -= read_term(operand);
		else if (skip(operand, " + ") || skip(operand, ", "))
			*sum += read_term(operand);
		else
			return false;
	}
	return *operand->next && !operand->is_unknown;
}

/* x86's that use the stack too, or a bit's number; and MIPS's that take a part of a word. */
static bool reaches_elsewhere(const char *text)
{
	static const char *const mnemonics[] = { "call", "push", "pop", "bt", "lock bt",
						 "lwl",	 "lwr",	 "swl", "swr" };

	for (size_t i = 0; i < COUNT_OF(mnemonics); i++) {
		if (text_after(text, mnemonics[i]))
			return true;
	}
	return false;
}

void fault_address_deduce(const struct resolved *crash, struct trigger_story *story)
{
	struct trigger_record *trigger = &story->trigger.record;
	struct memory_operand operand = { .crash = crash, .is_sifted = story->is_sifted };
	const struct frame *frame = NULL;
	uint64_t address;

	if ((trigger->flags & TRIGGER_HAS_ADDRESS) || story->is_scrubbed || !crash->arch ||
	    trigger->signal != SIGNAL_SEGV || trigger->code < 1 ||
	    trigger->code > LAST_PAGE_FAULT_CODE)
		return;
	for (size_t i = 0; i < story->stack.count && (!frame || frame->inlined); i++)
		frame = story->stack.frames[i];
	if (!frame || !frame->mapping || !frame->mapping->module)
		return;

	struct wanted_instruction wanted = { .address = frame->module_address };
	uint64_t start = frame->function->name ? frame->module_address - frame->symbol_offset
					       : frame->function->address;

	if (!start ||
	    !module_disassemble(frame->mapping->module, start, wanted.address, take_instruction,
				&wanted) ||
	    reaches_elsewhere(wanted.text) || !add_up(&operand, wanted.text, &address) ||
	    address % SMALLEST_PAGE > SMALLEST_PAGE - WIDEST_ACCESS)
		return;
	/* After a call into a library that has been unloaded, the instruction itself has faulted.
	 */
	if (wanted.address == start && address >= SMALLEST_PAGE)
		return;
	trigger->address = crash->arch->word_size == 4 ? (uint32_t)address : address;
	trigger->flags |= TRIGGER_HAS_ADDRESS;
}
