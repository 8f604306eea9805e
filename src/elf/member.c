#include "elf/member.h"

#include <inttypes.h>

#include "base/text.h"

#define LEAST_PAGE_SIZE 4096
#define MOST_PAGES 32768 /* that a file may have before its code */

/* A member's bytes follow its local header, its name and its padding. */
#define ZIP_SIGNATURE 0x04034b50
#define ZIP_HEADER_SIZE 30
#define ZIP_LENGTHS_OFFSET 26

bool elf_member_open(struct elf_file *file, int fd, uint64_t offset)
{
	for (unsigned pages = 0; offset && pages < MOST_PAGES; pages++, offset -= LEAST_PAGE_SIZE) {
		if (elf_file_open_at(file, fd, offset))
			return true;
	}
	return false;
}

void elf_member_path(char out[PATH_SIZE], const struct elf_file *file, const char *path,
		     struct record_buffer *scratch)
{
	size_t size = (size_t)min_u64(file->start, sizeof(scratch->bytes));
	bool is_read = file_read_at(file->fd, scratch->bytes, size, file->start - size) > 0;

	text_format(out, PATH_SIZE, "%s!0x%" PRIx64, path, file->start);
	for (size_t back = ZIP_HEADER_SIZE; is_read && back <= size; back++) {
		const uint8_t *header = scratch->bytes + size - back;
		uint32_t signature;
		uint16_t lengths[2]; /* of the name and of the padding */

		memcpy(&signature, header, sizeof(signature));
		memcpy(lengths, header + ZIP_LENGTHS_OFFSET, sizeof(lengths));
		if (signature == LITTLE_U32(ZIP_SIGNATURE) &&
		    (size_t)LITTLE_U16(lengths[0]) + LITTLE_U16(lengths[1]) ==
			    back - ZIP_HEADER_SIZE)
			text_format(out, PATH_SIZE, "%s!/%.*s", path, LITTLE_U16(lengths[0]),
				    (const char *)header + ZIP_HEADER_SIZE);
	}
}
