/* Hardware breakpoints: mem:ADDRESS[/LENGTH][:ACCESS]. */
#include <linux/hw_breakpoint.h>

#include "base/text.h"
#include "base/units.h"
#include "device/features/events/events.h"

/* Gives HW_BREAKPOINT_ bits, or 0 for letters that make no sense. */
static uint32_t parse_access(const char *letters)
{
	if (text_equal(letters, "x"))
		return HW_BREAKPOINT_X;
	if (letters[strspn(letters, "rw")])
		return 0;
	return (strchr(letters, 'r') ? HW_BREAKPOINT_R : 0) |
	       (strchr(letters, 'w') ? HW_BREAKPOINT_W : 0);
}

static int breakpoint_parse(const struct event_request *request, struct error *err)
{
	const char *rest = text_after(request->name, "mem:");
	char text[64];

	if (!rest)
		return 0;
	if (request->list->perf_lack)
		return perf_lack_refuse(request->list->perf_lack, request->name,
					" and CONFIG_HAVE_HW_BREAKPOINT", err);

	bool whole = text_copy(text, sizeof(text), rest);
	char *access = text;
	char *length_text = strsep(&access, ":");
	char *address_text = strsep(&length_text, "/");
	uint32_t type = access ? parse_access(access) : HW_BREAKPOINT_RW;
	uint64_t length = type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	uint64_t address;

	if (!whole || !type || parse_number(address_text, &address, err) ||
	    (length_text && parse_number(length_text, &length, err)))
		return fail_usage(err,
				  "'%s' is no breakpoint\nwrite mem:ADDRESS[/LENGTH][:r|w|rw|x]",
				  request->name);

	struct event_spec *spec = event_list_add(request->list, PERF_TYPE_BREAKPOINT, 0, err);

	if (!spec)
		return -1;
	spec->attr.bp_type = type;
	spec->attr.bp_addr = address;
	spec->attr.bp_len = length;
	spec->every_hit = true;
	return 1;
}

const struct event_provider breakpoint_provider = { .parse = breakpoint_parse };
