/* An ELF file that lies inside another file, as a library does in an uncompressed zip or APK. */
#ifndef ELF_MEMBER_H
#define ELF_MEMBER_H

#include "base/file.h"
#include "elf/elf_file.h"

/*
 * Opens the ELF file whose header is the nearest at or before `offset`. Only a file that starts on
 * a page can be mapped, so no other is found.
 */
bool elf_member_open(struct elf_file *file, int fd, uint64_t offset);

/*
 * Gives "PATH!/NAME" for a member of the zip at `path`, and else "PATH!0xOFFSET". It overwrites
 * `scratch`.
 */
void elf_member_path(char out[PATH_SIZE], const struct elf_file *file, const char *path,
		     struct record_buffer *scratch);

#endif
