/*
 * Restates one DWARF table entry as a small ELF file, whose .eh_frame holds nothing else. That is
 * the one form which the public interfaces of libdw and libunwind both take. It spares them the
 * search, and makes all tables alike, whichever section or kind of image they came from.
 *
 * The copy has rules only for the registers that unwinding tracks, and spells out the defaults that
 * an ABI implies. So no library needs to know the architecture, and a damaged entry cannot
 * make one allocate much.
 */
#ifndef HOST_UNWIND_TABLES_ENTRY_COPY_H
#define HOST_UNWIND_TABLES_ENTRY_COPY_H

#include "base/heap.h"
#include "host/isa/target.h"
#include "host/module/tables/table_entry.h"

/* All zeros is an empty one, and it can be filled again and again. */
struct entry_copy {
	VECTOR(uint8_t) file;
	struct elf_span table;	/* the end of the file, from .eh_frame_hdr on */
	uint64_t address;	/* what the address in the code has become */
	uint64_t mentioned;	/* a bit for each register that may have a rule */
	bool defeats_libunwind; /* it has a rule that libunwind cannot follow */
};

struct entry_request {
	const struct unwind_target *target;
	const struct table_entry *entry;
	uint64_t address;
	/* Or else only the instructions that bear on the address, which many entries have alike. */
	bool with_all_rows;
	bool without_cfa_expressions;
};

/* False for an entry that makes no sense. */
bool entry_copy_fill(struct entry_copy *copy, const struct entry_request *request);

#endif
