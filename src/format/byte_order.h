/*
 * Turns records from one byte order into the other, in place. In memory a record has the machine's
 * order, and in a recording it is little-endian. So this serves a big-endian device where records
 * enter or leave a chunk, and a host that reads a big-endian perf.data.
 *
 * What has no known layout stays as it is: stack dumps, raw data, traces and the data of blobs.
 */
#ifndef FORMAT_BYTE_ORDER_H
#define FORMAT_BYTE_ORDER_H

#include "format/sample.h"

/* A record's counts say where its other fields are, so it matters which order they have now. */
enum swap_direction {
	SWAP_TO_NATIVE,
	SWAP_FROM_NATIVE,
};

void record_swap_header(struct perf_event_header *header);

/*
 * The header must be in the machine's order, and stays so. `layout` is that of the record's event;
 * with NULL a sample stays as it is, and another record has no trailer. A record that is too short
 * is swapped as far as it goes, and left for its parser to refuse.
 */
void record_swap_body(struct perf_event_header *record, const struct sample_layout *layout,
		      enum swap_direction direction);

/*
 * Headers and bodies of whole records that this recorder made, all of whose events have the same
 * trailer. The bodies of samples are left to the encoder, which knows their layouts.
 */
void recorded_records_swap(struct bytes records, enum swap_direction direction);

/* A struct perf_event_attr of any version, at any alignment. */
void attr_swap(void *attr, size_t size, enum swap_direction direction);

/* Reverses the bytes of each whole word. */
void words_swap(void *data, size_t size, size_t word_size);

#endif
