/* The targets whose input is a part of an ELF file. */
#include <stdlib.h>

#include "fuzz.h"
#include "host/module/bounds/start_choice.h"
#include "host/module/dwarf/line_sequences.h"
#include "host/resolve/naming/demangle.h"

/* The input as the code of each architecture, and as a line table. */
void fuzz_code(struct bytes input)
{
	struct line_sequences sequences = { 0 };

	for (size_t i = 0; arch_at(i); i++) {
		struct code_sweep sweep = { input, 0x10000, heap_zeroed(input.size + 1, 1), true };
		struct found_starts starts = { 0 };

		for (size_t at = 0; at < input.size; at += 1 + input.data[at])
			sweep.marks[at] = input.data[at] % 32;
		code_sweep_run(&sweep, arch_at(i));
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
