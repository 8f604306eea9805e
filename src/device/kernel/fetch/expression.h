/*
 * NAME=EXPR[:TYPE], as docs/probes.md has it. SDT operands and C expressions are translated to
 * this syntax, so it is also what the probe cache stores.
 */
#ifndef DEVICE_KERNEL_FETCH_EXPRESSION_H
#define DEVICE_KERNEL_FETCH_EXPRESSION_H

#include "arch/arch.h"
#include "base/error.h"
#include "base/file.h"
#include "device/kernel/binary.h"
#include "format/fetch_layout.h"
#include "format/task_records.h"

#define FETCH_MAX_DEPTH 8
#define FETCH_MAX_SIZE 256 /* of bytes[N], and of a string anywhere but at a probe */

enum fetch_root {
	ROOT_UNKNOWN,
	ROOT_REGISTER,
	ROOT_CONSTANT, /* `number` */
	ROOT_GLOBAL,   /* `number` bytes from where the start of `file` would be mapped */
	ROOT_ARGUMENT, /* counted from 1 in `number` */
	ROOT_RETURN_VALUE,
};

/* What tells a file in a mapping's record: its build id where both have one, or else its inode. */
struct fetch_file {
	uint64_t inode;
	struct build_id build_id;
};

/* It starts at root + (index << scale), and `depth` times adds an offset and reads memory. */
struct fetch {
	struct fetch_item item;
	enum fetch_root root;
	const struct arch_register *base; /* for ROOT_REGISTER */
	const struct arch_register *index;
	uint64_t number;
	uint8_t scale;
	uint8_t depth;
	uint8_t safe_depth; /* this many reads cannot fail */
	bool typed;	    /* the text gave a type */
	bool in_kernel;	    /* it reads the kernel's memory */
	/* The innermost first. A global and an argument that is in memory each take one more. */
	int32_t offsets[FETCH_MAX_DEPTH + 2];
	struct fetch_file file;
	/* Offsets of more arguments in a probe's raw data, or 0. Only the recorder reads them. */
	uint16_t first_witness; /* for bytes[N]: the string that starts at the first of them */
	uint16_t last_byte;	/* for a number: its last byte, read on its own */
};

/* How the text named a ROOT_GLOBAL. Either is empty if it was left out. */
struct fetch_global {
	char binary[PATH_SIZE];
	char symbol[SYMBOL_SIZE]; /* or "0x" and an address as linked */
	const char *end;	  /* of the symbol in the text */
};

int fetch_parse(const char *text, const struct arch *arch, struct fetch *fetch,
		struct fetch_global *global, struct error *err);

#endif
