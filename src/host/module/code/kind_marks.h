/* Assemblers for Arm and RISC-V put "$d" where data starts, and "$a", "$t" or "$x" before code. */
#ifndef HOST_MODULE_CODE_KIND_MARKS_H
#define HOST_MODULE_CODE_KIND_MARKS_H

#include "host/module/bounds/code_sweep.h"
#include "host/module/names/elf_symbols.h"

struct kind_mark {
	_Alignas(8) uint64_t address; /* radix_sort() takes whole words, on 32-bit x86 too */
	enum code_kind kind;
};

/* All zeros is a module without such symbols. */
struct kind_marks {
	VECTOR(struct kind_mark) list; /* by address */
};

void kind_marks_read(struct kind_marks *marks, const struct elf_symbols *symbols);

#endif
