/* perf's files as a source and as a sink of records. */
#ifndef HOST_INPUT_PERFDATA_PERF_DATA_H
#define HOST_INPUT_PERFDATA_PERF_DATA_H

#include <sys/stat.h>

#include "base/printer.h"
#include "read/catalog.h"
#include "read/input.h"

/* What the file's header holds comes first, as the records of own_records.h. */
extern const struct source_kind perf_data_source_kind;

/* Like input_open(), but of a folder that perf wrote it opens the file with the header. */
struct input *perf_data_open_input(const char *path, struct error *err);

/* Whether `file` is among those of the folder that `path` names, or whose header it names. */
bool perf_data_reads_file(const char *path, const struct stat *file);

/* Writes a stream in the file layout, by way of a temporary file where `out` cannot seek. */
struct sink *perf_data_sink_open(struct printer *out, struct error *err);

/* The bytes of a long in a stream's tracepoints, also where its architecture is unknown. */
uint8_t tracing_long_size(const struct catalog *catalog);

#endif
