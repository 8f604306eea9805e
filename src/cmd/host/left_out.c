/* Stands in for this folder in a device build. */
#include "cmd/host_readers.h"
#include "cmd/via.h"

const bool has_host_readers = false;

const struct option_spec via_record_options[] = { OPTIONS_REFUSED("via", "needs a full build"),
						  { 0 } };
