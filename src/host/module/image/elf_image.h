/* An ELF file of any architecture and byte order, untrusted, and read as it is needed. */
#ifndef HOST_MODULE_IMAGE_ELF_IMAGE_H
#define HOST_MODULE_IMAGE_ELF_IMAGE_H

#include "arch/arch.h"
#include "base/error.h"
#include "elf/elf_file.h"

struct elf_image;

/* Part of an image, with the address that it was linked at. Empty when there is no such part. */
struct elf_span {
	struct bytes bytes; /* lasts as long as the image */
	uint64_t address;
};

/* Never opens anything but a regular file. */
struct elf_image *elf_image_open(const char *path, struct error *err);

/* The same for an ELF file that starts further on in the file at `path`. */
struct elf_image *elf_image_open_at(const char *path, uint64_t start, struct error *err);

/* Copies `bytes`. `name` stands in for the path. NULL if they are no ELF file. */
struct elf_image *elf_image_from_bytes(struct bytes bytes, const char *name);

/*
 * The same for a BLOB_EMBEDDED image, whose segments describe another file. One serves many paths,
 * so it is not copied: `bytes` must last as long as the image is read.
 */
struct elf_image *elf_image_from_embedded(struct bytes bytes, const char *name);
void elf_image_close(struct elf_image *image);

/* NULL for an architecture that perflet does not know. */
const struct arch *elf_image_arch(const struct elf_image *image);
uint64_t elf_image_entry(const struct elf_image *image);

/* A section by name, inflated if it is compressed. */
struct elf_span elf_image_section(struct elf_image *image, const char *name);

/* The first segment of a PT_ type, such as PT_GNU_EH_FRAME. */
struct elf_span elf_image_segment(struct elf_image *image, uint32_t type);

/* The file's bytes from a link-time address to the end of the loaded segment that holds it. */
struct bytes elf_image_bytes_at(struct elf_image *image, uint64_t address);

const char *elf_image_path(const struct elf_image *image);
bool elf_image_is_on_disk(const struct elf_image *image);

/* Its header and all of its bytes, for the functions of elf/elf_file.h. */
const struct elf_file *elf_image_file(const struct elf_image *image);
const struct build_id *elf_image_build_id(const struct elf_image *image);

/* Reads some of the image's bytes, in its byte order. */
struct cursor elf_image_cursor(const struct elf_image *image, struct bytes bytes);

/* False for a file that holds debug information alone, and for some embedded images. */
bool elf_image_has_code(const struct elf_image *image);

/* False for a separate debug file, in which the tools rewrite the offsets of segments. */
bool elf_image_offsets_hold(const struct elf_image *image);

/* These count from 0 and give NULL past the last. */
const struct elf_segment *elf_image_segment_at(const struct elf_image *image, size_t index);
const struct elf_section *elf_image_section_at(const struct elf_image *image, size_t index);

/* The loaded section, which may be SHT_NOBITS, that has a link-time address; or NULL. */
const struct elf_section *elf_image_section_holding(const struct elf_image *image,
						    uint64_t address);

/* A loaded section, or a loaded segment of a file without sections. Start with all zeros. */
struct elf_part {
	struct elf_span span;
	const char *name; /* empty for a segment */
	bool is_code;
	bool is_writable;

	size_t next;
	uint64_t total_size; /* of this part and those before it */
};

/*
 * Moves on to the next part. False past the last, and once the parts have had twice the file's
 * size, since a hostile file can give all of its bytes to each of them.
 */
bool elf_image_next_part(const struct elf_image *image, struct elf_part *part);

/* The header of a section, which may be SHT_NOBITS, or NULL. */
const struct elf_section *elf_image_find_section(const struct elf_image *image, const char *name);
const char *elf_image_section_name(const struct elf_image *image,
				   const struct elf_section *section);

/* Inflated if it is compressed. `section` is one of this image's, or NULL. */
struct bytes elf_image_section_bytes(struct elf_image *image, const struct elf_section *section);

/* Whether a section has contents, plain or as .zdebug. It inflates nothing. */
bool elf_image_has_section(const struct elf_image *image, const char *name);

/* The value of a DT_ entry of the dynamic segment, or 0. */
uint64_t elf_image_dynamic(struct elf_image *image, uint64_t tag);

#endif
