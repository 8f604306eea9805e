/* Opens the file behind a mapping, wherever its process sees it. */
#ifndef DEVICE_KERNEL_MAPPED_FILE_H
#define DEVICE_KERNEL_MAPPED_FILE_H

#include "elf/elf_file.h"

/* Whether the record maps a file in user space, even one that is deleted or lives in memory. */
bool mapped_file_parse(const struct perf_event_header *record, struct mmap_record *mapping);

/* Whether it is code that may have been copied: anonymous, on huge pages or in a deleted file. */
bool mapped_file_may_be_copied_code(const struct mmap_record *mapping);

/* The same for every mapping of one file by one path, and if it is private, from one offset. */
uint64_t mapped_file_hash(const struct mmap_record *mapping);

/* Also differs once a file without a known build id is written to. It asks the file system. */
uint64_t mapped_file_version(const struct mmap_record *mapping);

/* Returns a descriptor of the file that was mapped, never of one that took its place; or -1. */
int mapped_file_open(const struct mmap_record *mapping);

/* Opens the ELF file that the mapping is of: that file itself, or one inside it. */
bool mapped_file_open_elf(const struct mmap_record *mapping, int fd, struct elf_file *file);

#endif
