/* A program or library to probe or to read globals of. Addresses are as linked. */
#ifndef DEVICE_KERNEL_BINARY_H
#define DEVICE_KERNEL_BINARY_H

#include "arch/arch.h"
#include "base/error.h"
#include "base/file.h"
#include "elf/elf_file.h"

#define SYMBOL_SIZE 1024 /* room for the name of a symbol */

struct binary {
	struct elf_file elf;
	struct elf_file
		debug; /* its installed debug file, for symbols; or one with no descriptor */
	const struct arch *arch;
	struct build_id build_id;
	uint64_t inode;
	uint64_t base;	      /* of its first segment; prelinking changes it */
	uint64_t shift;	      /* to add to addresses that were cached for another base */
	char path[PATH_SIZE]; /* absolute */
};

int binary_open(struct binary *binary, const char *path, struct error *err);
void binary_close(struct binary *binary);

/* Opens the program that a shell would run for `command`, or else that of process `pid`. */
bool binary_open_program(struct binary *binary, const char *command, int pid);

/* What the cache knows it by: its build id, or without one "code-" and a hash of all it loads. */
struct build_id_text binary_key(const struct binary *binary);

#define KEY_WITHOUT_BUILD_ID "code-"

/* The loaded segment that has the byte at `address` in the file, and all of these PF_ flags. */
bool binary_segment(const struct binary *binary, uint64_t address, uint32_t flags,
		    struct elf_segment *segment);

/* An address less this is its distance from the start of the file, as the code is mapped. */
uint64_t binary_origin(const struct binary *binary);

struct binary_symbol {
	uint64_t address; /* odd for Thumb code */
	uint64_t size;
	uint8_t type; /* STT_ */
};

/* Finds up to `most` functions, or else variables, of this name. Returns how many. */
size_t binary_find_symbols(const struct binary *binary, const char *name, bool functions,
			   struct binary_symbol *found, size_t most);

/* Visits the functions whose names are this one, a dot and more. A function may come twice. */
void binary_visit_suffixed(const struct binary *binary, const char *name,
			   void (*visit)(void *context, const char *name,
					 const struct binary_symbol *symbol),
			   void *context);

/* The function that holds an address. `name` has room for `size` characters. */
bool binary_function_at(const struct binary *binary, uint64_t address, struct binary_symbol *found,
			char *name, size_t size);

#endif
