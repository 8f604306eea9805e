/*
 * The second half of writing a recording: batches in, compressed and checksummed chunks out. It
 * takes no memory after its creation.
 */
#ifndef FORMAT_PACKER_H
#define FORMAT_PACKER_H

#include "base/arena.h"

/* Receives a recording one whole chunk at a time. */
struct chunk_sink {
	int (*write)(struct chunk_sink *sink, struct bytes chunk, struct error *err);
};

struct packer;

/* What packer_create() takes from the arena, for batches of up to `batch_limit` bytes. */
size_t packer_memory(size_t batch_limit);

/* `recording_id` is random. Returns NULL if the arena is too small. */
struct packer *packer_create(struct arena *arena, size_t batch_limit, uint64_t recording_id);

/* Writes what a recording starts with: the magic, the version and the id. */
int packer_begin(struct packer *packer, struct chunk_sink *out, struct error *err);

/*
 * Writes a sealed batch: a chunk of its metadata, then a chunk of the rest, where there is any.
 * After a failure the packer still works, but the segment's later samples cannot be read.
 */
int packer_write_batch(struct packer *packer, struct bytes batch, struct chunk_sink *out,
		       struct error *err);

/*
 * While in a hurry, the records that come with samples, such as a hardware trace, stay as they are.
 */
void packer_hurry(struct packer *packer, bool hurried);

#define PACKER_RECORDS_LIMIT 65536

enum packed_records {
	PACKED_IN_ORDER, /* metadata, read where it stands */
	/*
	 * Names and modules that may have been learned after the samples that need them. A reader
	 * that can seek gives these before everything else, so they depend on no other record.
	 */
	PACKED_SUPPLEMENT,
};

/*
 * Writes at most PACKER_RECORDS_LIMIT bytes of records as one chunk. Unless records_are_whole(), it
 * fails and writes nothing, since a reader would pass over all of them.
 */
int packer_write_records(struct packer *packer, enum packed_records kind, struct bytes records,
			 struct chunk_sink *out, struct error *err);

#endif
