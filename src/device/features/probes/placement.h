/* From a site to the instructions that get its breakpoints, if those cannot harm the program. */
#ifndef DEVICE_FEATURES_PROBES_PLACEMENT_H
#define DEVICE_FEATURES_PROBES_PLACEMENT_H

#include "device/features/probes/code/returns.h"
#include "device/features/probes/site.h"
#include "device/kernel/events/event_provider.h"

/* Adds the site's own address, or for a return the function's exits. */
int placement_find(struct probe_site *site, const struct binary *binary,
		   const struct event_request *request, struct exit_list *found, struct error *err);

/* For a site that is to be cached: the checks that need no target. Notes the function's size. */
int placement_check(struct probe_site *site, const struct binary *binary, struct error *err);

/*
 * A compiler may copy a line's first instruction into the delay slot of a branch, which then goes
 * to the second. This gives the address that every way into the line at `address` passes.
 */
uint64_t placement_past_copy(const struct binary *binary, uint64_t address);

#endif
