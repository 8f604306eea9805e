#include "host/unwind/tables/table_rule.h"

#include "host/unwind/tables/dwarf_rule.h"

static bool libunwind_step(const struct module_tables *tables,
			   const struct libunwind_request *request, struct frame_state *caller)
{
	void *space = table_reader_space(tables->reader, tables->target);

	return space && libunwind_glue_for(tables->target)->step(space, request, caller);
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

static bool exidx_rule(const struct module_tables *tables, const struct table_entry *entry,
		       struct rule *rule)
{
	const struct unwind_target *target = tables->target;
	struct frame_state probe = { 0 }, caller;
	/* With the code at 0, no read of it lands in a register's region. */
	const struct libunwind_request request = { target, entry->table, .is_exidx = true,
						   .frame = &probe, .read = read_probe };

	for (unsigned number = 0; number < target->pc; number++)
		frame_set(&probe, number, probe_value(number));
	if (!libunwind_step(tables, &request, &caller) || !frame_knows(&caller, target->sp) ||
	    caller.pc < REGION_SIZE)
		return false;
	rule_start(rule, RULE_TABLE);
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
	const struct entry_request request = { tables->target, entry, .address = address };

	return entry->format == TABLE_EXIDX ? exidx_rule(tables, entry, rule)
					    : dwarf_rule(tables->reader, &request, rule);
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

/* Sets the request's table. False if libunwind could not follow it. */
static bool show_entry(const struct module_tables *tables, const struct table_entry *entry,
		       struct libunwind_request *request)
{
	const struct entry_request whole = { tables->target, entry, request->address,
					     .with_all_rows = true };
	struct entry_copy *copy = &tables->reader->copy;

	request->is_exidx = entry->format == TABLE_EXIDX;
	request->table = entry->table;
	if (request->is_exidx)
		return true;
	if (!libunwind_glue_for(tables->target) || !entry_copy_fill(copy, &whole))
		return false;
	request->table = copy->table;
	request->address = copy->address;
	return !copy->defeats_libunwind;
}

enum stack_end table_step(struct module_tables *tables, uint64_t address, const struct rule *rule,
			  const struct dump *dump, const struct frame_state *frame,
			  struct frame_state *caller)
{
	struct stack_reader reader = { .dump = dump };
	struct libunwind_request request = { tables->target, .address = address, .frame = frame,
					     .read = read_stack, .context = &reader };
	struct table_entry entry;
	struct exidx_copy copy;

	if (!module_tables_find(tables, address, &copy, &entry) ||
	    !show_entry(tables, &entry, &request))
		return rule_apply(rule, tables->target, dump, frame, caller);
	*caller = *frame;
	if (!libunwind_step(tables, &request, caller))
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
