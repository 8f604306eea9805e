/* Stands in for this folder in a device build. */
#include "cmd/host_readers.h"

const bool has_host_readers = false;
