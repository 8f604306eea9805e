#include "host/module/image/elf_image.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/heap.h"
#include "base/map.h"
#include "base/radix_sort.h"
#include "base/sort.h"
#include "base/text.h"
#include "host/module/image/inflate.h"

#define LONGEST_SOUGHT_NAME 64

enum contents {
	CONTENTS_CODE,
	CONTENTS_DEBUG_ONLY,
	CONTENTS_EMBEDDED,
	CONTENTS_EMBEDDED_WITH_CODE
};

struct image_section {
	struct elf_section header;
	bool inflate_tried;
	struct inflated inflated;
};

struct placed_section {
	uint64_t address;
	uint64_t index;
};

struct elf_image {
	char *path;
	void *memory;
	size_t size;
	bool mapped;   /* or else `memory` is on the heap */
	bool borrowed; /* `memory` is the caller's */
	enum contents contents;
	struct elf_file file;
	struct build_id build_id;
	struct bytes section_names; /* ends with a NUL */
	VECTOR(struct elf_segment) segments;
	VECTOR(struct image_section) sections;
	struct map by_name; /* from a name's hash to an index plus one */
	VECTOR(struct placed_section) by_address;
};

/* As much of the range as the file has. */
static struct bytes file_range(const struct elf_image *image, uint64_t offset, uint64_t size)
{
	if (offset >= image->size)
		return (struct bytes){ 0 };
	return (struct bytes){ (const uint8_t *)image->memory + offset,
			       min_u64(size, image->size - offset) };
}

static struct bytes stored_bytes(const struct elf_image *image, const struct elf_section *section)
{
	if (section->type == SHT_NOBITS || section->type == SHT_NULL)
		return (struct bytes){ 0 };
	return file_range(image, section->offset, section->size);
}

static enum contents judge_contents(const struct elf_image *image)
{
	enum contents contents = CONTENTS_CODE;

	for (size_t i = 0; i < image->sections.count; i++) {
		const struct elf_section *section = &image->sections.items[i].header;

		if (!(section->flags & SHF_EXECINSTR) || !section->size)
			continue;
		if (section->type != SHT_NOBITS)
			return CONTENTS_CODE;
		contents = CONTENTS_DEBUG_ONLY;
	}
	return contents;
}

static uint64_t hash_name(const char *name)
{
	return hash_bytes(name, strnlen(name, LONGEST_SOUGHT_NAME));
}

/* Of sections that have one name, or that overlap, the first is kept. */
static void index_sections(struct elf_image *image)
{
	uint64_t end = 0;
	size_t kept = 0;

	for (size_t i = 0; i < image->sections.count; i++) {
		const struct elf_section *section = &image->sections.items[i].header;
		const char *name = elf_image_section_name(image, section);
		union map_value *slot = map_slot(&image->by_name, hash_name(name), 0);

		if (!slot->number)
			slot->number = i + 1;
		/* .tbss has the addresses of the sections after it. */
		if ((section->flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC && section->size)
			*VECTOR_ADD(&image->by_address) =
				(struct placed_section){ section->address, i };
	}
	radix_sort(image->by_address.items, image->by_address.count, sizeof(struct placed_section));
	for (size_t i = 0; i < image->by_address.count; i++) {
		struct placed_section placed = image->by_address.items[i];

		if (placed.address < end)
			continue;
		end = placed.address + image->sections.items[placed.index].header.size;
		image->by_address.items[kept++] = placed;
	}
	image->by_address.count = kept;
}

static bool read_headers(struct elf_image *image)
{
	struct elf_segment segment;
	struct elf_section section;

	if (!elf_file_open_image(&image->file, file_range(image, 0, image->size)))
		return false;
	for (unsigned i = 0; elf_file_segment(&image->file, i, &segment); i++)
		*VECTOR_ADD(&image->segments) = segment;
	for (unsigned i = 0; elf_file_section(&image->file, i, &section); i++)
		*VECTOR_ADD(&image->sections) = (struct image_section){ .header = section };

	const struct elf_section *names = elf_image_section_at(image, image->file.names_section);

	if (names)
		image->section_names = stored_bytes(image, names);
	while (image->section_names.size &&
	       image->section_names.data[image->section_names.size - 1])
		image->section_names.size--;
	index_sections(image);
	if (!elf_file_build_id(&image->file, &image->build_id))
		image->build_id = (struct build_id){ 0 };
	image->contents = judge_contents(image);
	return true;
}

static struct elf_image *create(const char *path, void *memory, size_t size, bool mapped,
				bool borrowed)
{
	struct elf_image *image = HEAP_NEW(struct elf_image);

	image->path = heap_text(path);
	image->memory = memory;
	image->size = size;
	image->mapped = mapped;
	image->borrowed = borrowed;
	if (read_headers(image))
		return image;
	elf_image_close(image);
	return NULL;
}

static size_t page_offset(uint64_t position)
{
	return (size_t)position % (size_t)getpagesize();
}

struct elf_image *elf_image_open_at(const char *path, uint64_t start, struct error *err)
{
	int fd = file_open_regular(AT_FDCWD, path);
	struct stat status = { 0 };
	struct elf_image *image = NULL;

	if (fd < 0) {
		if (errno == EINVAL)
			error_set(err, 0, false, "%s is not a regular file", path);
		else
			error_set(err, errno, false, "cannot open %s", path);
		return NULL;
	}
	if (fstat(fd, &status) == 0 && (uint64_t)status.st_size > start &&
	    (uint64_t)status.st_size < SIZE_MAX) {
		size_t size = (size_t)((uint64_t)status.st_size - start), skip = page_offset(start);
		char *memory =
			mmap(NULL, skip + size, PROT_READ, MAP_PRIVATE, fd, (off_t)(start - skip));

		if (memory != MAP_FAILED)
			image = create(path, memory + skip, size, true, false);
	}
	close(fd);
	if (!image)
		error_set(err, 0, false, "%s is not an ELF file", path);
	return image;
}

struct elf_image *elf_image_open(const char *path, struct error *err)
{
	return elf_image_open_at(path, 0, err);
}

struct elf_image *elf_image_from_bytes(struct bytes bytes, const char *name)
{
	return create(name, heap_copy(bytes.data, bytes.size), bytes.size, false, false);
}

struct elf_image *elf_image_from_embedded(struct bytes bytes, const char *name)
{
	struct elf_image *image =
		create(name, (void *)(uintptr_t)bytes.data, bytes.size, false, true);

	if (!image || !image->sections.count)
		return image;
	image->contents = CONTENTS_EMBEDDED_WITH_CODE;
	for (size_t i = 0; i < image->sections.count; i++) {
		const struct elf_section *section = &image->sections.items[i].header;

		if ((section->flags & SHF_EXECINSTR) && section->size &&
		    section->type == SHT_NOBITS)
			image->contents = CONTENTS_EMBEDDED;
	}
	return image;
}

void elf_image_close(struct elf_image *image)
{
	if (!image)
		return;
	for (size_t i = 0; i < image->sections.count; i++)
		free(image->sections.items[i].inflated.data);

	size_t skip = page_offset((uintptr_t)image->memory);

	if (image->mapped)
		munmap((char *)image->memory - skip, skip + image->size);
	else if (!image->borrowed)
		free(image->memory);
	free(image->sections.items);
	map_free(&image->by_name);
	free(image->by_address.items);
	free(image->segments.items);
	free(image->path);
	free(image);
}

const struct arch *elf_image_arch(const struct elf_image *image)
{
	return elf_file_arch(&image->file);
}

uint64_t elf_image_entry(const struct elf_image *image)
{
	return image->file.entry;
}

const char *elf_image_path(const struct elf_image *image)
{
	return image->path;
}

bool elf_image_is_on_disk(const struct elf_image *image)
{
	return image->mapped;
}

const struct elf_file *elf_image_file(const struct elf_image *image)
{
	return &image->file;
}

struct cursor elf_image_cursor(const struct elf_image *image, struct bytes bytes)
{
	return elf_file_cursor(&image->file, bytes.data, bytes.size);
}

const struct build_id *elf_image_build_id(const struct elf_image *image)
{
	return &image->build_id;
}

bool elf_image_has_code(const struct elf_image *image)
{
	return image->contents == CONTENTS_CODE || image->contents == CONTENTS_EMBEDDED_WITH_CODE;
}

bool elf_image_offsets_hold(const struct elf_image *image)
{
	return image->contents != CONTENTS_DEBUG_ONLY;
}

const struct elf_segment *elf_image_segment_at(const struct elf_image *image, size_t index)
{
	return index < image->segments.count ? &image->segments.items[index] : NULL;
}

const struct elf_section *elf_image_section_at(const struct elf_image *image, size_t index)
{
	return index < image->sections.count ? &image->sections.items[index].header : NULL;
}

const struct elf_section *elf_image_section_holding(const struct elf_image *image, uint64_t address)
{
	const struct placed_section *placed = image->by_address.items;
	size_t count = count_up_to(placed, image->by_address.count, sizeof(*placed), address);
	const struct elf_section *section =
		count ? elf_image_section_at(image, placed[count - 1].index) : NULL;

	return section && address - section->address < section->size ? section : NULL;
}

static bool next_section(const struct elf_image *image, struct elf_part *part)
{
	while (part->next < image->by_address.count) {
		const struct elf_section *section =
			elf_image_section_at(image, image->by_address.items[part->next++].index);

		if (section->flags & SHF_COMPRESSED)
			continue;
		part->span = (struct elf_span){ stored_bytes(image, section), section->address };
		part->name = elf_image_section_name(image, section);
		part->is_code = section->flags & SHF_EXECINSTR;
		part->is_writable = section->flags & SHF_WRITE;
		return true;
	}
	return false;
}

static bool next_segment(const struct elf_image *image, struct elf_part *part)
{
	const struct elf_segment *segment;

	while ((segment = elf_image_segment_at(image, part->next++))) {
		if (segment->type != PT_LOAD)
			continue;
		part->span.bytes = file_range(image, segment->offset, segment->file_size);
		part->span.address = segment->address;
		part->name = "";
		part->is_code = segment->flags & PF_X;
		part->is_writable = segment->flags & PF_W;
		return true;
	}
	return false;
}

bool elf_image_next_part(const struct elf_image *image, struct elf_part *part)
{
	if (!(image->sections.count > 1 ? next_section(image, part) : next_segment(image, part)))
		return false;
	part->total_size += part->span.bytes.size;
	return part->total_size / 2 <= image->size;
}

const char *elf_image_section_name(const struct elf_image *image, const struct elf_section *section)
{
	return section->name < image->section_names.size
		       ? (const char *)image->section_names.data + section->name
		       : "";
}

static const struct elf_section *section_named(const struct elf_image *image, const char *name)
{
	uint64_t number = map_get(&image->by_name, hash_name(name), 0).number;
	const struct elf_section *section = number ? elf_image_section_at(image, number - 1) : NULL;

	return section && text_equal(elf_image_section_name(image, section), name) ? section : NULL;
}

/* Also finds ".zdebug_X" when asked for ".debug_X". */
const struct elf_section *elf_image_find_section(const struct elf_image *image, const char *name)
{
	const struct elf_section *section = section_named(image, name);
	char compressed[LONGEST_SOUGHT_NAME];

	if (!section && text_after(name, ".debug_") &&
	    text_format(compressed, sizeof(compressed), ".z%s", name + 1))
		return section_named(image, compressed);
	return section;
}

bool elf_image_has_section(const struct elf_image *image, const char *name)
{
	const struct elf_section *section = elf_image_find_section(image, name);

	return section && stored_bytes(image, section).size;
}

struct bytes elf_image_section_bytes(struct elf_image *image, const struct elf_section *header)
{
	if (!header)
		return (struct bytes){ 0 };

	struct image_section *section = CONTAINER_OF(header, struct image_section, header);
	struct bytes stored = stored_bytes(image, header);
	bool gnu = text_after(elf_image_section_name(image, header), ".zdebug_");

	if (!gnu && !(header->flags & SHF_COMPRESSED))
		return stored;
	if (!section->inflate_tried) {
		section->inflate_tried = true;
		section->inflated = gnu ? inflate_gnu_section(stored)
					: inflate_section(elf_image_cursor(image, stored),
							  image->file.word_size);
	}
	return (struct bytes){ section->inflated.data, section->inflated.size };
}

struct elf_span elf_image_section(struct elf_image *image, const char *name)
{
	const struct elf_section *section = elf_image_find_section(image, name);
	struct bytes bytes = elf_image_section_bytes(image, section);

	return (struct elf_span){ bytes, bytes.size ? section->address : 0 };
}

static struct bytes bytes_from(struct bytes all, uint64_t skip)
{
	return skip < all.size ? (struct bytes){ all.data + skip, all.size - skip }
			       : (struct bytes){ 0 };
}

/* Where the segments' contents were taken out, only sections say what is left. */
static struct bytes section_bytes_at(const struct elf_image *image, uint64_t address)
{
	const struct elf_section *section = elf_image_section_holding(image, address);

	return section ? bytes_from(stored_bytes(image, section), address - section->address)
		       : (struct bytes){ 0 };
}

struct bytes elf_image_bytes_at(struct elf_image *image, uint64_t address)
{
	if (image->contents != CONTENTS_CODE)
		return section_bytes_at(image, address);
	for (size_t i = 0; i < image->segments.count; i++) {
		const struct elf_segment *segment = &image->segments.items[i];

		if (segment->type == PT_LOAD && address - segment->address < segment->file_size)
			return bytes_from(file_range(image, segment->offset, segment->file_size),
					  address - segment->address);
	}
	return (struct bytes){ 0 };
}

struct elf_span elf_image_segment(struct elf_image *image, uint32_t type)
{
	for (size_t i = 0; i < image->segments.count; i++) {
		const struct elf_segment *segment = &image->segments.items[i];
		struct bytes bytes;

		if (segment->type != type)
			continue;
		if (image->contents == CONTENTS_CODE) {
			bytes = file_range(image, segment->offset, segment->file_size);
		} else {
			bytes = section_bytes_at(image, segment->address);
			bytes.size = min_u64(bytes.size, segment->memory_size);
		}
		if (bytes.size)
			return (struct elf_span){ bytes, segment->address };
	}
	return (struct elf_span){ 0 };
}

uint64_t elf_image_dynamic(struct elf_image *image, uint64_t tag)
{
	struct cursor in = elf_image_cursor(image, elf_image_segment(image, PT_DYNAMIC).bytes);

	for (uint64_t found; (found = cursor_number(&in, image->file.word_size));) {
		uint64_t value = cursor_number(&in, image->file.word_size);

		if (found == tag)
			return value;
	}
	return 0;
}
