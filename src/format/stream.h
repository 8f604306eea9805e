/* The two ends of a stream of records. Each kind embeds one of these in its own state. */
#ifndef FORMAT_STREAM_H
#define FORMAT_STREAM_H

#include "base/error.h"
#include "format/record.h"

/* Of a mapped file, pages further than this behind the last record are released for good. */
#define LASTING_RESIDENT (8 * MIB)

struct source {
	/*
	 * Gives 1 and a record that lasts until the next call, 0 at the end, or -1. Damage is no
	 * error: it is skipped and counted. A stream that ended in good order has a RECORD_END.
	 */
	int (*next)(struct source *source, const struct perf_event_header **record,
		    struct error *err);
	void (*close)(struct source *source);

	/* Set by the reader, if it likes: called before a live source waits for more input. */
	void (*before_wait)(void *context);
	void *wait_context;

	const char *kind;  /* "perflet" or "perf.data" */
	uint32_t version;  /* of that format */
	uint64_t position; /* bytes read */
	uint64_t size;	   /* 0 for a pipe */
	uint64_t damaged_bytes;
	struct bytes lasting; /* a mapped file: records that lie in here last until close() */
	bool gives_changes;   /* samples may come with only the changes to their dumps */
};

struct sink {
	int (*put)(struct sink *sink, const struct perf_event_header *record, struct error *err);
	/*
	 * Completes the output and frees the sink, also after a failure. NULL where it has no end.
	 */
	int (*finish)(struct sink *sink, struct error *err);
};

/* Puts a record that a builder returned, and fails if that is NULL. */
int sink_put(struct sink *sink, const struct perf_event_header *record, struct error *err);

/* Puts `data` as RECORD_BLOB pieces, built in `buffer`. */
int sink_put_blob(struct sink *sink, struct record_buffer *buffer, uint32_t kind, uint64_t key,
		  const char *name, struct bytes data, struct error *err);

#endif
