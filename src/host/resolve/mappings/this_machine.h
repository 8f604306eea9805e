/* Whether a stream was recorded here, so that what this machine has now says something about it. */
#ifndef HOST_RESOLVE_MAPPINGS_THIS_MACHINE_H
#define HOST_RESOLVE_MAPPINGS_THIS_MACHINE_H

#include "read/catalog.h"

/* Whether this machine made the recording since its last boot. */
bool this_boot_recorded(const struct catalog *catalog);

/*
 * Whether the boot id or the host name is this machine's. A stream without a host name is taken to
 * be from here.
 */
bool this_machine_recorded(const struct catalog *catalog);

bool this_kernel_has(const struct build_id *id);
bool this_kernel_module_has(const char *name, const struct build_id *id);

/* For a perf.data with no build ids: the same host name and kernel release. */
bool this_release_recorded(const struct catalog *catalog);

#endif
