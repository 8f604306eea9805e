/* The records of one file of perf's, with the compressed ones unpacked and damage skipped. */
#ifndef HOST_INPUT_PERFDATA_STORED_RECORDS_H
#define HOST_INPUT_PERFDATA_STORED_RECORDS_H

#include "host/input/perfdata/file_order.h"
#include "host/input/perfdata/inflater.h"
#include "host/input/perfdata/window.h"

/* Start with an open `window`, `big_endian` and zeros. */
struct stored_records {
	struct read_window window;
	bool big_endian;
	struct inflater *inflater; /* NULL until a compressed record has come */
	uint64_t unskipped;	   /* the size of the last record, which still starts the window */
	uint64_t damaged_bytes;
	bool is_splitting; /* a record that is too large for perf's header is going out in pieces */
	uint32_t unsplit;  /* the bytes that are left of it */
	bool is_cut;
	bool last_was_packed; /* the last record came out of compressed data */
	struct record_buffer aligned;
};

/*
 * NULL at the end. The record lasts until the next call on `records` or on its window. Its header
 * is little-endian, and its body as it was stored.
 */
const struct perf_event_header *stored_records_next(struct stored_records *records);

/* Makes the body of the last record little-endian, as far as a stream has it so. */
static inline void stored_records_swap_last(struct stored_records *records,
					    const struct catalog *catalog)
{
	if (records->big_endian)
		file_order_swap_body(&records->aligned.header, catalog, SWAP_TO_NATIVE);
}

/* Moves the window past the last record, to the data that some kinds have after them. */
void stored_records_catch_up(struct stored_records *records);

void stored_records_close(struct stored_records *records);

#endif
