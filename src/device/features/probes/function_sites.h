/* From a function's name to sites: its own, and those of the compiler's copies of it. */
#ifndef DEVICE_FEATURES_PROBES_FUNCTION_SITES_H
#define DEVICE_FEATURES_PROBES_FUNCTION_SITES_H

#include "device/features/probes/site.h"

/* Adds a site like `model` for each function that FUNCTION[+OFFSET][%return] names. */
int function_sites_add(struct site_list *list, const struct binary *binary,
		       const struct probe_site *model, const char *place,
		       const struct notifier *notifier, struct error *err);

/* For a definition from the cache: names the copies of its function that it has no site in. */
void function_sites_say_missing(const struct site_list *list, const struct binary *binary,
				const struct probe_site *first, const struct notifier *notifier);

/* The same in the kernel. `place` has no RETURN_SUFFIX, and each site's label is such a place. */
void function_sites_add_in_kernel(struct site_list *list, const char *place,
				  const struct notifier *notifier);

#endif
