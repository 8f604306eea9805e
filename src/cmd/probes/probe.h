/* What `perflet probe` does with DWARF. A device build lacks both. */
#ifndef CMD_PROBES_PROBE_H
#define CMD_PROBES_PROBE_H

#include "base/options.h"
#include "device/features/probes/user_entry.h"

/* Finds the sites of a definition, with its C expressions turned into fetches. */
OPTIONAL int probe_sites_from_source(const struct binary *binary, const struct user_entry *entry,
				     const struct text_list *debug_folders, struct site_list *sites,
				     struct error *err);

/* `target` is BINARY[:FUNCTION[+OFFSET|:LINE]]. */
OPTIONAL int probe_resolve(char *target, char *const *expressions,
			   const struct text_list *debug_folders, struct error *err);

#endif
