#include "host/unwind/tables/table_rule.h"

static struct term term_for_column(const struct table_row *row, unsigned number,
				   const struct elf_span *table)
{
	int64_t value = row->values[number];
	int64_t table_offset = (int64_t)((uint64_t)value - table->address);

	switch (row->places[number]) {
	case ROW_SAME:
		return term_of(TERM_SUM, number, 0);
	case ROW_AT_CFA:
		return term_of(TERM_LOAD, REGISTER_CFA, value);
	case ROW_IS_CFA:
		return term_of(TERM_SUM, REGISTER_CFA, 0);
	case ROW_IN_REGISTER:
		if ((uint64_t)value >= UNWIND_REGISTERS)
			break;
		return term_of(TERM_SUM, (unsigned)value,
			       number == REGISTER_CFA ? row->cfa_offset : 0);
	case ROW_AT_EXPRESSION:
		return term_of(number == REGISTER_CFA ? TERM_EXPRESSION : TERM_LOAD_EXPRESSION, 0,
			       table_offset);
	case ROW_IS_EXPRESSION:
		return term_of(TERM_EXPRESSION, 0, table_offset);
	default:
		break;
	}
	return term_of(TERM_UNKNOWN, 0, 0);
}

static bool has_expression(const struct rule *rule)
{
	for (unsigned i = 0; i < rule->term_count; i++)
		if (rule->terms[i].kind >= TERM_EXPRESSION)
			return true;
	return rule->cfa.kind >= TERM_EXPRESSION || rule->return_address.kind >= TERM_EXPRESSION;
}

static bool dwarf_rule(const struct module_tables *tables, const struct libunwind_request *request,
		       struct rule *rule)
{
	const struct unwind_target *target = tables->target;
	const struct elf_span *table = &request->entry->table;
	struct table_row row;
	unsigned return_column;

	if (!libunwind_glue_for(target)->find_row(tables->space, request, &row) ||
	    row.return_column > target->pc)
		return false;
	return_column = (unsigned)row.return_column;
	if (row.places[return_column] == ROW_UNDEFINED) {
		rule_start(rule, RULE_OUTERMOST);
		return true;
	}
	if (row.places[REGISTER_CFA] == ROW_SAME)
		return false;
	rule->cfa = term_for_column(&row, REGISTER_CFA, table);
	rule->return_address = term_for_column(&row, return_column, table);
	rule->return_address.number = (uint16_t)return_column;
	rule->is_signal_frame = request->entry->is_signal_frame;
	for (unsigned number = 0; number < target->pc; number++) {
		uint8_t place = row.places[number];

		if (place != ROW_SAME && place != ROW_IS_CFA && number != return_column)
			rule_add(rule, number, term_for_column(&row, number, table));
	}
	if (has_expression(rule))
		rule->expressions = table->bytes;
	return true;
}

/*
 * libunwind gives no rows for EXIDX, so it takes a step on values that show where they came from:
 * each register points to the middle of a region of its own, and a word of memory holds its
 * address plus one.
 */
#define REGION_SIZE (64 * MIB)
#define LOADED 1

static uint64_t probe_value(unsigned number)
{
	return (number + 1) * REGION_SIZE + REGION_SIZE / 2;
}

static bool read_probe(void *context, uint64_t address, uint64_t *value)
{
	(void)context;
	*value = address + LOADED;
	return address >= REGION_SIZE && address % 4 == 0;
}

static struct term term_for_probe(uint64_t value, const struct term *cfa)
{
	unsigned base = (unsigned)(value / REGION_SIZE - 1);
	int64_t offset = (int64_t)((value & ~(uint64_t)LOADED) - probe_value(base));

	if (!(value & LOADED))
		return term_of(TERM_SUM, base, offset);
	if (cfa && cfa->kind == TERM_SUM && cfa->base == base)
		return term_of(TERM_LOAD, REGISTER_CFA, offset - cfa->offset);
	return term_of(TERM_LOAD, base, offset);
}

static bool exidx_rule(const struct module_tables *tables, struct libunwind_request *request,
		       struct rule *rule)
{
	const struct unwind_target *target = tables->target;
	struct frame_state probe = { 0 }, caller;

	for (unsigned number = 0; number < target->pc; number++)
		frame_set(&probe, number, probe_value(number));
	request->frame = &probe;
	request->read = read_probe;
	request->address = 0; /* so that no read of code lands in a register's region */
	if (!libunwind_glue_for(target)->step(tables->space, request, &caller) ||
	    !frame_knows(&caller, target->sp) || caller.pc < REGION_SIZE)
		return false;
	rule->cfa = term_for_probe(caller.values[target->sp], NULL);
	rule->return_address = term_for_probe(caller.pc, &rule->cfa);
	/* An APCS frame holds the stack pointer too, but no program counter beside the link. */
	rule->is_signal_frame = rule->cfa.kind == TERM_LOAD && frame_knows(&caller, target->link) &&
				caller.pc != caller.values[target->link];
	rule->return_address.number = rule->is_signal_frame ? target->pc : target->link;
	for (unsigned number = 0; number < target->pc; number++)
		if (number != target->sp && number != rule->return_address.number &&
		    frame_knows(&caller, number) && caller.values[number] != probe_value(number))
			rule_add(rule, number, term_for_probe(caller.values[number], &rule->cfa));
	return true;
}

bool table_rule(const struct module_tables *tables, const struct table_entry *entry,
		uint64_t address, struct rule *rule)
{
	struct libunwind_request request = { tables->target, entry, .address = address };

	rule_start(rule, RULE_TABLE);
	return entry->format == TABLE_EXIDX ? exidx_rule(tables, &request, rule)
					    : dwarf_rule(tables, &request, rule);
}

struct stack_reader {
	const struct dump *dump;
	bool missed;
	uint64_t missed_address;
};

static bool read_stack(void *context, uint64_t address, uint64_t *value)
{
	struct stack_reader *reader = context;

	if (dump_read(reader->dump, address, value))
		return true;
	if (dump_miss(reader->dump, address) != STACK_BAD_FRAME) {
		reader->missed = true;
		reader->missed_address = address;
	}
	return false;
}

enum stack_end table_step(struct module_tables *tables, uint64_t address, const struct dump *dump,
			  const struct frame_state *frame, struct frame_state *caller)
{
	struct stack_reader reader = { .dump = dump };
	struct table_entry entry;
	struct libunwind_request request = {
		tables->target, &entry, address, frame, read_stack, &reader,
	};
	struct exidx_copy copy;

	if (!module_tables_find(tables, address, &copy, &entry))
		return STACK_NO_UNWIND_INFO;
	*caller = *frame;
	if (!libunwind_glue_for(tables->target)->step(tables->space, &request, caller))
		return reader.missed ? dump_miss(dump, reader.missed_address) : STACK_BAD_FRAME;
	/*
	 * A register that an epilogue has popped is still said to be in its slot, below the dump.
	 */
	if (!frame->after_call && !reader.missed)
		caller->known |= frame->known;
	if (frame_knows(caller, tables->target->sp))
		frame_set(caller, REGISTER_CFA, caller->values[tables->target->sp]);
	return STEPPED;
}
