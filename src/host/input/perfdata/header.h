/*
 * Turns what perf says about a recording, in a file's header or in a pipe's first records, into
 * records of ours. They wait in a queue. Events are held back until header_announce(), because
 * their names and groups come apart from their attributes, before or after them.
 */
#ifndef HOST_INPUT_PERFDATA_HEADER_H
#define HOST_INPUT_PERFDATA_HEADER_H

#include "base/heap.h"
#include "base/map.h"
#include "format/own_records.h"
#include "format/stream.h"
#include "host/input/perfdata/event_name.h"
#include "host/input/perfdata/unread.h"
#include "read/catalog.h"

/* Limits on what is held in memory. perf's own headers are far below them. */
#define HEADER_SIZE_LIMIT (64 * MIB)
#define HEADER_ATTR_LIMIT 4096
#define HEADER_ID_LIMIT (4 * MIB)

struct header_event {
	struct bytes raw_attr;
	struct perf_event_attr attr; /* cut or zero-filled to this build's size */
	VECTOR(uint64_t) ids;
	size_t announced_ids;
	bool announced;
};

/* What the file says of the machine that it was recorded on. */
struct header_machine {
	char name[65]; /* `uname -m`, or perf's name for the whole family; empty if not given */
	uint32_t elf_machine;
	uint64_t registers; /* the mask of an event that samples the user's registers */
	uint8_t word_size;  /* of the kernel, where records have shown it; or 0 */
	bool is_settled;    /* no later record will be asked */
};

/* Start with header_init(). */
struct perf_data_header {
	struct sink sink; /* what is put into it joins the queue */
	VECTOR(uint64_t) queue;
	size_t queue_next;
	struct record_buffer buffer;

	VECTOR(struct header_event) events;
	size_t id_count;
	bool changed; /* header_announce() has work */
	struct header_machine machine;
	struct unread unread;
	struct relative_reader *relative; /* NULL unless simpleperf or hiperf wrote the file */
	/*
	 * The file's byte order, and the announced events as the file has them. Those in the queue
	 * are of mended records.
	 */
	struct catalog catalog;
	bool has_recorder;
	bool defers_chains;
	bool has_packed_off_cpu;
	struct map names;   /* keyed by an enum name_source and that source's key */
	struct map leaders; /* by an event's index: its group leader's index plus 1 */
};

/* Where a name came from, and what it is looked up by. */
enum name_source {
	NAME_OF_INDEX,
	NAME_OF_TRACEPOINT, /* by the tracepoint's id */
	NAME_OF_PMU,	    /* by the PMU's type */
	NAME_OF_TYPE,	    /* simpleperf's name for an event of this type */
};

void header_init(struct perf_data_header *header);
void header_free(struct perf_data_header *header);

/* Reads some of the file's bytes, in its byte order. */
static inline struct cursor header_cursor(const struct perf_data_header *header, const void *data,
					  size_t size)
{
	return cursor_in_order(data, size, header->catalog.big_endian);
}

/* The next queued record, or NULL. It lasts until something is added. */
const struct perf_event_header *header_next(struct perf_data_header *header);

/* Queues a record that a build function returned. It may be NULL, and is then ignored. */
void header_put(struct perf_data_header *header, const struct perf_event_header *record);
void header_put_blob(struct perf_data_header *header, uint32_t kind, uint64_t key, const char *name,
		     struct bytes data);
void header_put_property(struct perf_data_header *header, const char *key, const char *value);

/* `name` ends at its first NUL, if it has one. */
void header_set_name(struct perf_data_header *header, enum name_source source, uint64_t key,
		     struct bytes name);

/* These take their bytes in the file's order. */
int header_add_event(struct perf_data_header *header, struct bytes attr, struct error *err);
int header_add_ids(struct perf_data_header *header, uint64_t index, struct bytes ids,
		   struct error *err);
void header_rename_event(struct perf_data_header *header, uint64_t id, struct bytes name);

/* Queues the architecture, and the events and ids that are new. */
void header_announce(struct perf_data_header *header);

/* In features.c. On malformed data, each of these takes what it can and returns false. */
bool header_add_feature(struct perf_data_header *header, uint64_t feature, struct bytes data);
bool header_add_build_ids(struct perf_data_header *header, struct bytes table);

/* One entry of that table, after its header. */
void header_add_build_id(struct perf_data_header *header, uint16_t misc, struct cursor *in);

/* In machine.c. The second looks for signs of the kernel's word size. */
void header_announce_machine(struct perf_data_header *header);
void header_see_addresses(struct perf_data_header *header, const struct perf_event_header *record);

/* In tracing_data.c. */
bool header_add_tracing_data(struct perf_data_header *header, struct bytes data);

#endif
