/* Tells a function's instructions from the constants and tables among them, and ARM from Thumb. */
#ifndef HOST_MODULE_CODE_CODE_KINDS_H
#define HOST_MODULE_CODE_CODE_KINDS_H

#include "host/module/code/kind_marks.h"
#include "host/module/names/symbol_table.h"

/* One function, and what its module has to say about it. */
struct function_code {
	struct elf_image *image;
	struct code_source source;	   /* all of the image's code */
	struct elf_span span;		   /* its bytes; less than 2 GiB */
	const struct table_symbol *symbol; /* or NULL */
	struct kind_marks marks;	   /* the whole module's, which keeps them */
};

/* Has no symbols yet, and reaches to the end of the segment. */
struct function_code function_code_from(struct elf_image *image, uint64_t start);

/*
 * An enum code_kind for each of its bytes. The caller frees the result. `is_guess` says that no
 * symbol tells the instruction set.
 */
uint8_t *code_kinds_find(const struct function_code *code, bool *is_guess);

#endif
