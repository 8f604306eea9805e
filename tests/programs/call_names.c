/*
 * Shows what the host makes of an architecture's system calls, without a recording from it.
 *
 *   call_names ARCH                  prints each constant and its number
 *   call_names ARCH CALL NUMBER...   prints the call's arguments
 */
#include <stdio.h>

#include "host/resolve/stages/calls/call_text.h"

/* Aborts at a word that names no list. */
static void check_words(const char *words, struct constant_book *book)
{
	while (words && !strchr(")\n", *words)) {
		struct call_argument argument = call_read_argument(&words, book);

		if (argument.type == ARGUMENT_CONSTANTS && !argument.set)
			abort();
	}
}

static void print_constants(struct constant_book *book)
{
	for (const struct constant_list *list = common_constants; list->name; list++) {
		const struct constant_set *set = constants_find(book, list->name);

		for (size_t i = 0; i < set->constants.count; i++) {
			const struct constant *constant = &set->constants.items[i];

			printf("%s %u\n", constant->name, constant->number);
			check_words(constant->arguments, book);
		}
	}
	for (const char *line = common_signatures; (line = strchr(line, ':'));)
		check_words(++line, book);
}

int main(int count, char **words)
{
	const struct arch *arch = arch_by_name(words[1]);
	struct constant_book book = { .abi = call_abi_of(arch), .arch = arch };

	if (count == 2) {
		print_constants(&book);
		return 0;
	}

	struct call_kind kind = { .word_size = arch->word_size,
				  .book = &book,
				  .facts = call_facts_of(words[2], &book, arch->word_size) };
	struct system_call call = { .kind = &kind };

	for (int i = 3; i < count; i++)
		call.arguments[i - 3] = strtoull(words[i], NULL, 0);
	puts(call_text_write(&(struct call_text){ 0 }, &call));
	return 0;
}
