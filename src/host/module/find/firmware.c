#include "host/module/find/firmware.h"

#include <elf.h>

#include "base/text.h"

static bool find_code(const struct elf_file *file, struct elf_segment *code)
{
	for (unsigned i = 0; elf_file_segment(file, i, code); i++) {
		if (code->type == PT_LOAD && (code->flags & PF_X) && code->file_size)
			return true;
	}
	return false;
}

/* The offset after the last byte before `end` that is not zero, or `end` if they cannot be read. */
static uint64_t without_zeros(const struct elf_file *file, uint64_t end)
{
	uint8_t piece[1024];

	for (size_t size; (size = min_u64(end, sizeof(piece))) &&
			  elf_file_read(file, end - size, piece, size);) {
		for (; size; size--, end--) {
			if (piece[size - 1])
				return end;
		}
	}
	return end;
}

uint64_t firmware_cut_fingerprint(const struct elf_file *file)
{
	struct elf_segment segment;
	uint64_t end = 0;

	for (unsigned i = 0; elf_file_segment(file, i, &segment); i++) {
		if (segment.type != PT_NULL)
			end = max_u64(end, segment.offset + segment.file_size);
	}
	if (!find_code(file, &segment))
		return 0;
	end = without_zeros(file, end);
	if (end <= segment.offset || end - segment.offset >= segment.file_size)
		return 0;
	segment.file_size = end - segment.offset;
	return elf_file_segment_fingerprint(file, &segment);
}

uint64_t firmware_code_end(const struct elf_file *file)
{
	struct elf_segment code;

	return find_code(file, &code) ? code.address + code.memory_size : 0;
}

/* `packed` may have lost zeros at the end. */
static bool has_bytes(struct elf_image *packed, struct elf_span span)
{
	struct bytes there = elf_image_bytes_at(packed, span.address);
	size_t common = min_size(there.size, span.bytes.size);

	for (size_t i = common; i < span.bytes.size; i++) {
		if (span.bytes.data[i])
			return false;
	}
	return !common || memcmp(there.data, span.bytes.data, common) == 0;
}

bool firmware_is_made_from(struct elf_image *packed, struct elf_image *built)
{
	const struct elf_file *file = elf_image_file(built), *other = elf_image_file(packed);
	bool has_code = false;

	if (file->machine != other->machine || file->entry != other->entry ||
	    firmware_code_end(file) != firmware_code_end(other))
		return false;
	for (struct elf_part part = { 0 }; elf_image_next_part(built, &part);) {
		if (!part.is_code && !text_after(part.name, ".rodata"))
			continue;
		if (!has_bytes(packed, part.span))
			return false;
		has_code |= part.is_code && part.span.bytes.size;
	}
	return has_code;
}
