/* Writes all that a perf.data has beside its records: the features, the events and their ids. */
#ifndef HOST_INPUT_PERFDATA_SECTIONS_H
#define HOST_INPUT_PERFDATA_SECTIONS_H

#include "base/printer.h"
#include "base/string_pool.h"
#include "host/input/perfdata/file_order.h"

struct listed_module {
	const char *path;
	struct build_id build_id;
	bool kernel;
};

/* What the writer has learned from the records so far. All zeros is an empty summary. */
struct stream_summary {
	struct catalog catalog;
	struct string_pool paths;
	VECTOR(struct listed_module) modules; /* by the number of their path */
	VECTOR(struct perf_section) aux_records;
	uint64_t first_sample_time;
	uint64_t last_sample_time;
};

static inline uint64_t printer_position(const struct printer *out)
{
	return out->flushed + out->used;
}

/* `out` stands at the end of the data. Fills in where the sections are. */
void sections_write(struct printer *out, const struct stream_summary *summary,
		    struct perf_file_header *header);

/* In tracing_data_writer.c. Returns false if the stream has no tracepoint. */
bool tracing_data_build(struct file_builder *out, const struct catalog *catalog);

#endif
