/* A program, library, vDSO, kernel or kernel module that a recording has mapped. */
#ifndef HOST_MODULE_MODULE_H
#define HOST_MODULE_MODULE_H

#include "host/module/find/identity.h"
#include "host/module/image/elf_image.h"
#include "host/module/names/symbol.h"

struct module {
	uint32_t id; /* counts from 0 */
	enum module_kind kind;
	const char *path; /* on the device */
	struct build_id build_id;
	struct module_files *files; /* what the host found, looked for on first use */
};

/* The file with the module's code and .eh_frame, or NULL when the host has no matching one. */
struct elf_image *module_image(struct module *module);

/* The file with its DWARF, which may be the same one, or NULL. */
struct elf_image *module_debug_image(struct module *module);

/* The function that holds a link-time address, or NULL. */
const struct symbol *module_symbol_at(struct module *module, uint64_t address);

/*
 * Finds where the function starts that holds an address for which there is no symbol. False if
 * neither unwind tables nor code are there to tell.
 */
bool module_function_start(struct module *module, uint64_t address, uint64_t *start);

/* The size of the function that starts at an address, with or without a name; or 0. */
uint64_t module_function_size(struct module *module, uint64_t start);

/*
 * Finds the function of another build that has the same instructions as the one that starts at
 * `start`. False also where the host lacks the code of either.
 */
bool module_same_function(struct module *module, uint64_t start, struct module *other,
			  uint64_t *other_start);

enum module_detail {
	DETAIL_STRIPPED, /* the host can name only its exported functions, if any */
	DETAIL_SYMBOLS,
	DETAIL_SOURCES, /* lines and inlined functions too */
};

enum module_detail module_detail(struct module *module);

/* Not 0, and equal for modules whose files are the same build. The module must have an image. */
uint64_t module_build_key(struct module *module);

/* module_symbol_at() for a variable. */
const struct symbol *module_data_symbol_at(struct module *module, uint64_t address);

/* Add it to a link-time address to get the debug image's. Only prelinking makes it other than 0. */
uint64_t module_debug_shift(struct module *module);

/* The file whose program headers place the module: its image, or else its debug file, or NULL. */
struct elf_image *module_layout_image(struct module *module);

/* Where a process has a module. Once it has been found, it lasts as long as the resolver. */
struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* in the file */
	struct module *module;
	/* Run-time minus link-time address. Read it through mapping_link_address(). */
	uint64_t bias;
	bool bias_known;
	bool lasts;
};

/* Turns a run-time address into a link-time one. False when the module's file is missing. */
bool mapping_link_address(struct mapping *mapping, uint64_t address, uint64_t *link_address);

/* The executable mappings of one process at one moment. */
struct address_space;

struct mapping *address_space_find(struct address_space *space, uint64_t address);

/* Differs whenever the mappings do, also between processes: a key for caching look-ups. */
uint64_t address_space_version(struct address_space *space);

#endif
