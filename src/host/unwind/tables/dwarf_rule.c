#include "host/unwind/tables/dwarf_rule.h"

#include <dwarf.h>

#define LONGEST_EXPRESSION 256
#define LONGEST_OPERATION 21
#define JUMP_SIZE 3
#define LONGEST_KEPT_COPY 512

/* Copies member by member, so that equal operations have equal bytes. */
static void add_operation(struct table_reader *reader, const Dwarf_Op *operation)
{
	Dwarf_Op *copy = memset(VECTOR_ADD(&reader->operations), 0, sizeof(*copy));

	copy->atom = operation->atom;
	copy->number = operation->number;
	copy->number2 = operation->number2;
	copy->offset = operation->offset;
}

static bool is_jump(const Dwarf_Op *operation)
{
	return operation->atom == DW_OP_skip || operation->atom == DW_OP_bra;
}

/* libdw does not check where jumps go, nor say how long the last operation is. */
static bool jumps_outside(const Dwarf_Op *operations, size_t count)
{
	const Dwarf_Op *last = &operations[count - 1];
	uint64_t end = last->offset + (is_jump(last) ? JUMP_SIZE : LONGEST_OPERATION);

	for (const Dwarf_Op *each = operations; each <= last; each++)
		if (is_jump(each) &&
		    each->offset + JUMP_SIZE + (uint64_t)(int16_t)each->number > end)
			return true;
	return false;
}

static struct term term_for_expression(struct table_reader *reader, enum term_kind kind,
				       const Dwarf_Op *operations, size_t count)
{
	size_t index = reader->operations.count;

	if (count > LONGEST_EXPRESSION || jumps_outside(operations, count))
		return term_of(TERM_UNKNOWN, 0, 0);
	add_operation(reader, &(Dwarf_Op){ .number = count });
	for (size_t i = 0; i < count; i++)
		add_operation(reader, &operations[i]);
	return term_of(kind, 0, (int64_t)index);
}

static struct term term_for_sum(uint64_t base, uint64_t offset)
{
	return base < UNWIND_REGISTERS ? term_of(TERM_SUM, (unsigned)base, (int64_t)offset)
				       : term_of(TERM_UNKNOWN, 0, 0);
}

/*
 * libdw gives every rule as a location: a register, or an expression that starts by pushing the
 * CFA, and ends with DW_OP_stack_value unless it leads to memory.
 */
static struct term term_for_location(struct table_reader *reader, const Dwarf_Op *operations,
				     size_t count)
{
	if (operations->atom == DW_OP_regx)
		return term_for_sum(operations->number, 0);

	bool is_value = operations[count - 1].atom == DW_OP_stack_value;

	operations++;
	count -= 1U + is_value;
	if (!count || (count == 1 && operations->atom == DW_OP_plus_uconst))
		return term_of(is_value ? TERM_SUM : TERM_LOAD, REGISTER_CFA,
			       count ? (int64_t)operations->number : 0);
	return term_for_expression(reader, is_value ? TERM_EXPRESSION : TERM_LOAD_EXPRESSION,
				   operations, count);
}

static bool is_sum(const struct term *term, unsigned base)
{
	return term->kind == TERM_SUM && term->base == base && !term->offset;
}

static void read_register(struct table_reader *reader, const struct unwind_target *target,
			  Dwarf_Frame *row, unsigned number, struct rule *rule)
{
	struct term term = term_of(TERM_UNKNOWN, 0, 0);
	Dwarf_Op room[3], *operations;
	size_t count;
	bool is_read = dwarf_frame_register(row, (int)number, room, &operations, &count) == 0;

	if (is_read && count)
		term = term_for_location(reader, operations, count);
	else if (is_read && !operations)
		term = term_of(TERM_SUM, number, 0);

	if ((int)number == dwarf_frame_info(row, NULL, NULL, NULL)) {
		rule->return_address = term;
		rule->return_address.number = (uint16_t)number;
		if (is_read && !count && operations) /* it is undefined */
			rule->kind = RULE_NO_CALLER;
	} else if (number != target->pc && !is_sum(&term, number) &&
		   !(number == target->sp && is_sum(&term, REGISTER_CFA))) {
		rule_add(rule, number, term);
	}
}

/* Leaves the rule as it is if the row has no valid CFA. */
static void read_row(struct table_reader *reader, const struct unwind_target *target,
		     Dwarf_Frame *row, struct rule *rule)
{
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_frame_cfa(row, &operations, &count) != 0)
		return;
	rule->kind = count ? RULE_TABLE : RULE_UNKNOWN;
	reader->operations.count = 0;
	if (count == 1 && operations->atom == DW_OP_bregx)
		rule->cfa = term_for_sum(operations->number, operations->number2);
	else if (count)
		rule->cfa = term_for_expression(reader, TERM_EXPRESSION, operations, count);
	for (uint64_t left = reader->copy.mentioned; left; left &= left - 1)
		read_register(reader, target, row, (unsigned)__builtin_ctzll(left), rule);
	if (rule->kind != RULE_TABLE)
		rule_start(rule, rule->kind);
	else if (reader->operations.count)
		rule->expressions = map_keep_bytes(&reader->expressions, reader->operations.items,
						   reader->operations.count * sizeof(Dwarf_Op));
}

/* Gives a RULE_UNKNOWN if libdw refuses the reader's copy. */
static void interpret_copy(struct table_reader *reader, const struct unwind_target *target,
			   struct rule *rule)
{
	struct entry_copy *copy = &reader->copy;
	Dwarf_Frame *row;

	rule_start(rule, RULE_UNKNOWN);
	elf_version(EV_CURRENT);

	Elf *file = elf_memory((char *)copy->file.items, copy->file.count);
	Dwarf_CFI *table = file ? dwarf_getcfi_elf(file) : NULL;

	if (table && dwarf_cfi_addrframe(table, copy->address, &row) == 0) {
		read_row(reader, target, row, rule);
		free(row);
	}
	dwarf_cfi_end(table);
	elf_end(file);
}

/* Most functions begin like many others, so libdw is seldom asked. False for a damaged entry. */
static bool read_entry(struct table_reader *reader, const struct entry_request *request,
		       struct rule *rule)
{
	const struct bytes *table = &reader->copy.table.bytes;

	if (!entry_copy_fill(&reader->copy, request))
		return false;
	if (table->size > LONGEST_KEPT_COPY) {
		interpret_copy(reader, request->target, rule);
		return true;
	}

	const void *kept = map_keep_bytes(&reader->copies, table->data, table->size);
	union map_value *known =
		map_slot(&reader->rules, (uintptr_t)kept, (uintptr_t)request->target);

	if (known->pointer) {
		memcpy(rule, known->pointer, rule_size(known->pointer));
	} else {
		interpret_copy(reader, request->target, rule);
		known->pointer = heap_copy(rule, rule_size(rule));
	}
	return true;
}

bool dwarf_rule(struct table_reader *reader, const struct entry_request *request, struct rule *rule)
{
	struct entry_request lenient = *request;

	/*
	 * Hand-written code ends a CFA expression with DW_CFA_def_cfa_register, and means the
	 * offset from before the expression. libgcc takes it so, but DWARF and libdw forbid it.
	 */
	lenient.without_cfa_expressions = true;
	if (!read_entry(reader, request, rule) ||
	    (rule->kind == RULE_UNKNOWN && !read_entry(reader, &lenient, rule)))
		return false;
	rule->is_signal_frame = request->entry->is_signal_frame && rule->kind == RULE_TABLE;
	return rule->kind != RULE_UNKNOWN;
}
