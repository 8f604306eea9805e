/* Every module that a resolver has met, and where the host looks for their files. */
#ifndef HOST_MODULE_MODULE_SET_H
#define HOST_MODULE_MODULE_SET_H

#include "format/own_records.h"
#include "host/module/find/finder.h"
#include "host/module/module.h"

struct module_set;

struct module_set *module_set_create(const struct search_paths *paths,
				     const struct notifier *notifier);
void module_set_destroy(struct module_set *set);

/* The module with this identity, made if it is new. No file is looked for yet. */
struct module *module_set_get(struct module_set *set, const struct module_identity *identity);

/* See finder_find_member(). */
bool module_set_find_member(struct module_set *set, const struct module_identity *container,
			    struct found_member *member);

/* What the recording knows of it. */
const struct module_identity *module_identity(const struct module *module);

/* Whether it has a build id or a fingerprint, and so is an ELF file. */
bool module_is_identified(const struct module *module);

/* The key of its blobs: see embedded_key(). */
uint64_t module_blob_key(const struct module *module);

/*
 * For a bundle, whose reader lacks this host's files: identifies the module by the file that was
 * found, if the recording alone may not. Returns false if no record is needed.
 */
bool module_identify_for_bundle(struct module *module, struct module_record *record);

/* Where a segment of the image is in the file that ran. For a debug file, that is inferred. */
uint64_t segment_file_offset(const struct elf_image *image, const struct elf_segment *wanted);

/* Whether a file was looked for and nothing was found, not even one with names alone. */
bool module_is_missing(const struct module *module);

/* Whether code was looked for and only a file with names was found. */
bool module_lacks_code(const struct module *module);

#endif
