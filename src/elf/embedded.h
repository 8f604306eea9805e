/*
 * An embedded image: an ELF file cut down to what unwinding and naming need. It has the original's
 * program headers and section headers. Sections that were left out are SHT_NOBITS, and the others
 * have new offsets. A file without section headers is embedded whole.
 */
#ifndef ELF_EMBEDDED_H
#define ELF_EMBEDDED_H

#include "elf/elf_file.h"
#include "format/fingerprint.h"
#include "format/own_records.h"
#include "format/stream.h"

/* The key of a module's blobs. It is 0 for a module that is known by its path alone. */
static inline uint64_t embedded_key(const struct build_id *id, uint64_t fingerprint)
{
	return id->size ? fingerprint_bytes(id->bytes, id->size) : fingerprint;
}

enum embedded_code {
	EMBED_NEEDED_CODE,
	EMBED_ALL_CODE,
	EMBED_NO_CODE
};

struct embedding {
	const struct elf_file *file;
	uint64_t file_size;
	enum embedded_code code;
	struct blob_record blob; /* the caller sets its kind, key and name */
	struct sink *sink;
	struct record_buffer *buffer;

	/* The rest is private. */
	uint64_t code_limit;
	const char *go_section; /* what is kept beside .gopclntab; NULL unless it is stripped Go */
	bool hides; /* the section at hand is put as zeros until Go's function table starts */
};

/* Chooses what to keep, and sets blob.total_size. False for a file whose sections make no sense. */
bool embedding_plan(struct embedding *embedding);

/* Puts the image as RECORD_BLOB pieces. It takes no heap. */
int embedding_put(struct embedding *embedding, struct error *err);

#endif
