/* Changes to the probe cache, with the rules of its one namespace for each binary. */
#ifndef DEVICE_FEATURES_PROBES_CACHE_EDIT_H
#define DEVICE_FEATURES_PROBES_CACHE_EDIT_H

#include "device/features/probes/cache_file.h"

/* Imports the binary's SDT notes. Returns how many sites it has, or -1. */
int cache_scan(const struct binary *binary, const struct notifier *notifier, struct error *err);

/* Stores a user's entry: one or more sites of one name. */
int cache_add(const struct binary *binary, const struct site_list *entry, struct error *err);

/* Removes a user's entry, by [GROUP:]NAME, also from the earlier builds at the binary's path. */
int cache_remove(const struct binary *binary, const char *name, struct error *err);

/* In memory: puts the binary's notes in the list, unless it has them from a file with symbols. */
void cache_import_notes(struct site_list *list, const struct binary *binary,
			const struct notifier *notifier);

/* Whether [PROVIDER:]NAME, which may be a pattern, means this site. */
bool site_is_named(const struct probe_site *site, const char *name);

#endif
