/* Stands in for this folder in a build without it. */
#include "device/features/probes/probes.h"

static int refuse(const struct event_request *request, struct error *err)
{
	(void)request;
	return fail_left_out(err, "probes");
}

const struct event_provider probe_provider = {
	.prefixes = (const char *const[]){ PROBE_PREFIXES, NULL },
	.parse = refuse,
};
