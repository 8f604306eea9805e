/* An entry of a module's unwind tables, found but not interpreted. */
#ifndef HOST_MODULE_TABLES_TABLE_ENTRY_H
#define HOST_MODULE_TABLES_TABLE_ENTRY_H

#include "host/module/image/elf_image.h"

enum table_format {
	TABLE_EH_FRAME,
	TABLE_DEBUG_FRAME,
	TABLE_EXIDX,
};

/* What a module's tables say about one function. */
struct table_entry {
	enum table_format format;
	struct elf_span table;
	uint64_t address; /* of the entry, inside `table` */
	uint64_t start;	  /* of the code that it covers */
	uint64_t end;
	struct bytes instructions; /* its own, in a DWARF table */
	bool is_signal_frame;
	bool is_blank; /* it has no instructions of its own */
};

#endif
