/*
 * Recognizes the file of a build tree from which one on a device was made, where neither has a
 * build id and the tools that pack firmware have changed more than stripping does.
 */
#ifndef HOST_MODULE_FIND_FIRMWARE_H
#define HOST_MODULE_FIND_FIRMWARE_H

#include "host/module/image/elf_image.h"

/*
 * sstrip cuts the zeros off the end of a file's segments, and shortens them to fit. This gives the
 * fingerprint that the file then has, or 0 if the cut does not reach its code's segment.
 */
uint64_t firmware_cut_fingerprint(const struct elf_file *file);

/* Where the first segment of code ends in memory, or 0. Those tools leave that as it is. */
uint64_t firmware_code_end(const struct elf_file *file);

/*
 * Whether `packed` has the code and the constants of `built` at the same addresses. What the
 * dynamic linker reads may differ: patchelf rewrites the search path for libraries there.
 */
bool firmware_is_made_from(struct elf_image *packed, struct elf_image *built);

#endif
