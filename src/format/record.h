/*
 * A stream is a sequence of records in the kernel's perf_event layout: a header, then a body.
 * Every record that a source gives starts on an 8-byte boundary and has header.size bytes.
 */
#ifndef FORMAT_RECORD_H
#define FORMAT_RECORD_H

#include <linux/perf_event.h>

#include "base/builder.h"
#include "base/cursor.h"

#define RECORD_MAX_SIZE 65528

/* Types below 64 are the kernel's. */
enum record_type {
	/* From 64 they are perf's, in perf's layout. Others of perf's pass through unread. */
	RECORD_FIRST_SYNTHETIC = 64,
	/* No body. No later record is older than the newest before the previous ROUND. */
	RECORD_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_TIME_CONV = 79,

	/* Ours; see own_records.h. */
	RECORD_FIRST_OWN = 1024,
	RECORD_PROPERTY = RECORD_FIRST_OWN,
	RECORD_EVENT,
	RECORD_EVENT_IDS,
	RECORD_MODULE,
	RECORD_BLOB,
	RECORD_NAME,
	RECORD_CLOCK,
	RECORD_LOSS,
	RECORD_AUX_DATA,
	RECORD_END,
	RECORD_OUTER_STACK, /* see outer_stack.h */
	RECORD_TRIGGER,
};

/* Room for any record. */
struct record_buffer {
	union {
		struct perf_event_header header;
		_Alignas(8) uint8_t bytes[65536];
	};
};

inline struct cursor record_body(const struct perf_event_header *record)
{
	return cursor_over(record + 1,
			   record->size > sizeof(*record) ? record->size - sizeof(*record) : 0);
}

/* Starts a record in `buffer`. The caller writes the body and calls record_finish(). */
struct builder record_begin(struct record_buffer *buffer, uint32_t type, uint16_t misc);

/* Pads the record to 8 bytes and sets its size. Returns NULL if it outgrew RECORD_MAX_SIZE. */
const struct perf_event_header *record_finish(struct builder *out);

/*
 * Takes the next of some records that lie one after another, each padded to 8 bytes. Returns NULL
 * at the end, and also at what is no whole record, where it spoils the cursor.
 */
const struct perf_event_header *record_take(struct cursor *in);

/* Whether record_take() gets through all of `records`, which are aligned to 8. */
bool records_are_whole(struct bytes records);

/* Whether other records depend on this kind, as they do on a mapping and not on a sample. */
bool record_is_metadata(uint32_t type);

#endif
