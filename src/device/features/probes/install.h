/* Defines a probe in the kernel, and adds it to an event list as a tracepoint. */
#ifndef DEVICE_FEATURES_PROBES_INSTALL_H
#define DEVICE_FEATURES_PROBES_INSTALL_H

#include "device/features/probes/site.h"
#include "device/kernel/events/event_provider.h"

/* All the sites of one event share it, as far as the kernel and their arguments allow. */
int probe_install_sites(const struct event_request *request, const struct site_list *list,
			const struct probe_site *first, struct error *err);

/* `place` is FUNCTION[+OFFSET][%return]. */
int probe_install_in_kernel(const struct event_request *request, char *place, struct error *err);

void probe_uninstall(struct event_list *list, struct event_spec *spec);

/* The plan for the site's own fetches. Free it whatever happens. */
int probe_plan_site(const struct probe_site *site, struct binary *binary, struct fetch_plan **plan,
		    struct error *err);

#endif
