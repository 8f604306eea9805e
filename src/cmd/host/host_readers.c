#include "cmd/host_readers.h"

#include "host/input/perfdata/perf_data.h"
#include "host/input/transfer/transfer.h"

const bool has_host_readers = true;

const struct host_readers host_readers = {
	.open = perf_data_open_input,
	.decompress = compressed_open,
	.perf_data = &perf_data_source_kind,
	.filters = { .console_log_starts = console_log_starts,
		     .console_log_open = console_log_open,
		     .line_ends_open = line_ends_open },
	.free_summary = summary_free,
};
