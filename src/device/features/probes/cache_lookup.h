/* From a probe's name to its sites, in a file on this machine that they are right for. */
#ifndef DEVICE_FEATURES_PROBES_CACHE_LOOKUP_H
#define DEVICE_FEATURES_PROBES_CACHE_LOOKUP_H

#include "device/features/probes/cache_edit.h"

struct probe_query {
	const char *binary; /* or NULL for every one in the cache */
	const char *name;   /* [PROVIDER:]NAME, or a pattern */
	bool only_sdt;
	/* The target, where a binary is looked for first. */
	const char *command;
	int pid;
	const struct notifier *notifier;
};

/* Gives sites that have their paths. Unless the name is a pattern, they are of one event. */
int probe_look_up(const struct probe_query *query, struct site_list *found, struct error *err);

#endif
