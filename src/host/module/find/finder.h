/* Finds the host's copy of a module, and of its debug information. docs/symbols.md says where. */
#ifndef HOST_MODULE_FIND_FINDER_H
#define HOST_MODULE_FIND_FINDER_H

#include "base/file.h"
#include "base/options.h"
#include "host/module/find/identity.h"
#include "host/module/image/elf_image.h"

/* All zeros looks on the host alone. What it points to must outlive the set. */
struct search_paths {
	const struct text_list *sysroots;
	const struct text_list *debug_folders;
	const char *vmlinux;
};

struct finder;

struct finder *finder_create(const struct search_paths *paths, const struct notifier *notifier);

/* Before the end: this module's file is not to be warned of, even if it was never sought. */
void finder_expect(struct finder *finder, const struct module_identity *module);

/* Warns of the files that were in the way and turned out to be no module's. */
void finder_destroy(struct finder *finder);

/* Each gives an image for the caller to close, or NULL. A file that does not match is warned of. */

/*
 * `optional` says that the recording has what is needed. A wrong file among the host's own is then
 * not warned of.
 */
struct elf_image *finder_find_code(struct finder *finder, const struct module_identity *module,
				   bool optional);

/* Whether the file at `path` is the module, from its first byte on, by build id or fingerprint. */
bool finder_is_code_of(const struct module_identity *module, const char *path);

/* `code` is what the module has so far, or NULL. The result has more: DWARF, or else symbols. */
struct elf_image *finder_find_debug(struct finder *finder, const struct module_identity *module,
				    struct elf_image *code);

/* The file into which dwz moved what `debug` shares with others. */
struct elf_image *finder_find_shared_debug(struct finder *finder, struct elf_image *debug);

struct found_member {
	uint64_t start;
	struct build_id build_id;
	uint64_t fingerprint; /* where it has no build id */
	char path[PATH_SIZE]; /* the container's on the device, and the member's name */
};

/* Looks in the host's copy of a file for an ELF file that has code at its `mapped_offset`. */
bool finder_find_member(struct finder *finder, const struct module_identity *container,
			struct found_member *member);

/* Old perf.data files pad every id to 20 bytes, and the kernel cuts longer ones to that. */
bool build_id_matches(const struct build_id *recorded, const struct build_id *actual);

#endif
