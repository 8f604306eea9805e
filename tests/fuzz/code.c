/* The targets whose input is a part of an ELF file. */
#include <stdlib.h>

#include "fuzz.h"
#include "host/isa/machine.h"
#include "host/isa/stub.h"
#include "host/module/bounds/start_choice.h"
#include "host/module/dwarf/line_sequences.h"
#include "host/resolve/naming/demangle.h"

#define MOST_RUN 256 /* bytes */

/* One machine runs what starts at each byte, so odd addresses are compact code. */
static void run_code(const struct code_sweep *sweep, const struct unwind_target *target)
{
	struct machine machine;

	machine_start(&machine, target);
	for (size_t at = 0; at < min_size(sweep->code.size, MOST_RUN); at++) {
		uint64_t address = sweep->address + at;
		struct instruction instruction = machine_execute(&machine, &sweep->source, address);
		struct stub stub = { .code = cursor_in_order(sweep->code.data + at,
							     sweep->code.size - at,
							     target->big_endian) };

		if (instruction.cases.entry_size)
			case_table_target(&instruction.cases, &sweep->source,
					  instruction.cases.count);
		if (is_call(&instruction))
			machine_return_from_call(&machine);
		if (target->ends_function)
			target->ends_function(&sweep->source, address);
		if (target->looks_compact)
			target->looks_compact(&sweep->source, address);
		if (target->decode_stub)
			target->decode_stub(&stub);
	}
}

/* The input as the code of each architecture, and as a line table. */
void fuzz_code(struct bytes input)
{
	struct line_sequences sequences = { 0 };

	for (size_t i = 0; arch_at(i); i++) {
		struct code_sweep sweep = { input, 0x10000, heap_zeroed(input.size + 1, 1),
					    .wants_shape = true };
		struct found_starts starts = { 0 };

		for (size_t at = 0; at < input.size; at += 1 + input.data[at])
			sweep.marks[at] = input.data[at] % 32;
		if (code_sweep_run(&sweep, arch_at(i)))
			run_code(&sweep, unwind_target_of(arch_at(i)));
		start_choice_make(&sweep, 0, UINT64_MAX, &starts);
		code_sweep_free(&sweep);
		free(starts.list.items);
	}
	line_sequences_read(&sequences, cursor_over(input.data, input.size));
	line_sequences_free(&sequences);
}

void fuzz_symbol_name(struct bytes input)
{
	char *symbol = strndup((const char *)input.data, input.size);
	struct string_pool pool = { 0 };

	display_name(&pool, symbol, true);
	string_pool_free(&pool);
	free(symbol);
}
