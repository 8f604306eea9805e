/* The compressed forms that parts of an ELF file take. */
#ifndef HOST_MODULE_IMAGE_INFLATE_H
#define HOST_MODULE_IMAGE_INFLATE_H

#include "base/cursor.h"

/* `data` is the caller's to free, and NULL when the input is damaged. */
struct inflated {
	uint8_t *data;
	size_t size;
};

/* An SHF_COMPRESSED section, read in the byte order of its file: zlib or zstd. */
struct inflated inflate_section(struct cursor section, unsigned word_size);

/* A .zdebug section. */
struct inflated inflate_gnu_section(struct bytes section);

struct inflated inflate_xz(struct bytes stream);

/* inflate_section() in steps, for a section that needs a place before it needs its content. */
struct deflated {
	uint32_t method;
	uint64_t size;
	struct bytes input;
};

struct deflated deflated_section(struct cursor section, unsigned word_size);
struct inflated inflate_room(const struct deflated *section);
bool inflate_into(const struct deflated *section, struct inflated out);

#endif
