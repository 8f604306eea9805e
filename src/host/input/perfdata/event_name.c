#include "host/input/perfdata/event_name.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "base/text.h"

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	"task-clock",	"page-faults",	    "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

static void describe_cache(uint64_t config, char *name, size_t size)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const accesses[][2] = { { "loads", "load-misses" },
						   { "stores", "store-misses" },
						   { "prefetches", "prefetch-misses" } };
	uint8_t cache = (uint8_t)config;
	uint8_t access = (uint8_t)(config >> 8);
	uint8_t result = (uint8_t)(config >> 16);

	if (cache < COUNT_OF(caches) && access < COUNT_OF(accesses) && result < 2)
		text_format(name, size, "%s-%s", caches[cache], accesses[access][result]);
	else
		text_copy(name, size, "invalid-cache");
}

static bool describe(const struct perf_event_attr *attr, char *name, size_t size)
{
	uint32_t number = (uint32_t)attr->config; /* the upper half picks a kind of core */

	switch (attr->type) {
	case PERF_TYPE_HARDWARE:
		return text_copy(name, size,
				 number < COUNT_OF(hardware_names) ? hardware_names[number]
								   : "unknown-hardware");
	case PERF_TYPE_SOFTWARE:
		return text_copy(name, size,
				 number < COUNT_OF(software_names) ? software_names[number]
								   : "unknown-software");
	case PERF_TYPE_HW_CACHE:
		describe_cache(attr->config, name, size);
		return true;
	case PERF_TYPE_RAW:
		return text_format(name, size, "raw 0x%" PRIx64, (uint64_t)attr->config);
	case PERF_TYPE_BREAKPOINT:
		return text_format(name, size, "mem:0x%" PRIx64 ":%s%s%s", (uint64_t)attr->bp_addr,
				   attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
				   attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
				   attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	case PERF_TYPE_TRACEPOINT:
		text_copy(name, size, "unknown tracepoint");
		return false;
	default:
		text_format(name, size, "unknown attr type: %u", attr->type);
		return false;
	}
}

bool event_name_from_attr(const struct perf_event_attr *attr, char name[EVENT_NAME_SIZE])
{
	if (!describe(attr, name, EVENT_NAME_SIZE))
		return false;

	bool levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	/*
	 * perf leaves the modifiers H (host) and G (guest) out of a name where they are its
	 * defaults.
	 */
	bool machines = attr->exclude_host || attr->exclude_guest == (levels || attr->precise_ip);
	char modifiers[16];
	size_t length = strlen(name);

	text_format(modifiers, sizeof(modifiers), "%s%s%s%.*s%s%s",
		    levels && !attr->exclude_kernel ? "k" : "",
		    levels && !attr->exclude_user ? "u" : "",
		    levels && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
		    machines && !attr->exclude_host ? "H" : "",
		    machines && !attr->exclude_guest ? "G" : "");
	if (*modifiers)
		text_format(name + length, EVENT_NAME_SIZE - length, ":%s", modifiers);
	return true;
}
