/*
 * What a stream has said about itself so far: its events, properties and blobs. Whoever reads a
 * stream shows it every record and can then take the others apart. It uses the heap.
 */
#ifndef READ_CATALOG_H
#define READ_CATALOG_H

#include "arch/arch.h"
#include "base/heap.h"
#include "base/map.h"
#include "format/own_records.h"

struct stream_event {
	uint32_t index;
	uint32_t leader;
	uint32_t roles;
	char *name;
	struct perf_event_attr attr; /* cut or zero-filled to this build's size */
	struct bytes raw_attr;	     /* as it was recorded */
	struct sample_layout layout;
	VECTOR(uint64_t) ids;
	bool by_ptrace; /* its samples have no kernel frames, and their callers get that time */
	/* Set by the resolver: the name that it shares with its counterparts on other cores. */
	const char *profile_name;
};

#define MAX_PROPERTIES 256 /* later keys are dropped */

struct stream_property {
	char *key;
	char *value;
};

struct stream_blob {
	uint32_t kind;
	uint64_t key;
	char *name;
	bool complete;
	VECTOR(uint8_t) data; /* with a NUL after the last byte */
};

/* All zeros is an empty catalog. Events and blobs stay where they are until catalog_free(). */
struct catalog {
	const struct arch *arch;	      /* the kernel's; NULL while unknown */
	VECTOR(struct stream_event *) events; /* by index; NULL where none has come */
	VECTOR(struct stream_property) properties;
	VECTOR(struct stream_blob *) blobs;
	const struct stream_event
		*first; /* the event with the lowest index, whose layout locates a record's id */
	bool from_perf; /* its recorder is known, and is perf or a relative */
	bool has_inherited; /* some event follows new threads */
	bool big_endian;    /* the target is, and so are its dumps, tracepoints and fetched bytes */
	struct map events_by_id;
	struct map blobs_by_key;
};

/* Takes note of a property, event, event ids or blob record, and ignores the rest. */
void catalog_see(struct catalog *catalog, const struct perf_event_header *record);
void catalog_see_but_blobs(struct catalog *catalog, const struct perf_event_header *record);
void catalog_free(struct catalog *catalog);

/* These give NULL when there is no such thing, or no complete one. A NULL name matches any. */
const char *catalog_property(const struct catalog *catalog, const char *key);
const struct stream_event *catalog_event_by_id(const struct catalog *catalog, uint64_t id);
const struct stream_blob *catalog_blob(const struct catalog *catalog, uint32_t kind, uint64_t key,
				       const char *name);

/* False if the recorder took words out of dumps and registers, so that they hold no variables. */
bool catalog_has_stack_data(const struct catalog *catalog);

/* The event behind one of the kernel's records, a sample or not. */
const struct stream_event *catalog_event_of(const struct catalog *catalog,
					    const struct perf_event_header *record);

/* The same for a record whose body, but not its header, is in the other byte order. */
const struct stream_event *catalog_event_of_swapped(const struct catalog *catalog,
						    const struct perf_event_header *record);

/* Returns the sample's event, or NULL if that is unknown or the record is malformed. */
const struct stream_event *catalog_parse_sample(const struct catalog *catalog,
						const struct perf_event_header *record,
						struct sample *sample);

/* The thread, time and CPU of a record of any kind. Those that it does not hold are zero. */
struct record_origin catalog_origin(const struct catalog *catalog,
				    const struct perf_event_header *record);

/* Whether any event has one of these roles. */
static inline bool catalog_has_role(const struct catalog *catalog, uint32_t roles)
{
	for (size_t i = 0; i < catalog->events.count; i++) {
		if (catalog->events.items[i] && (catalog->events.items[i]->roles & roles))
			return true;
	}
	return false;
}

#endif
