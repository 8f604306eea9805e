/* The letters after an event's name, as in cycles:upp. */
#include "base/text.h"
#include "device/kernel/events/event_provider.h"

static const char modifiers[] = "ukhIGHpPSDWeX";

bool event_are_modifiers(const char *letters)
{
	return *letters && !letters[strspn(letters, modifiers)];
}

int event_fail_modifiers(const char *text, struct error *err)
{
	return fail_usage(err, "unknown modifier in '%s'\nthe modifiers are %s", text, modifiers);
}

/* The first of u, k and h leaves out every mode; each then lets its own in. So with G and H. */
static void choose_mode(struct event_spec *spec, char letter)
{
	struct perf_event_attr *attr = &spec->attr;

	if (strchr("ukh", letter) && !(spec->settings & SET_PRIVILEGE)) {
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
		spec->settings |= SET_PRIVILEGE;
	}
	if (strchr("GH", letter) && !(spec->settings & SET_GUEST)) {
		attr->exclude_guest = attr->exclude_host = 1;
		spec->settings |= SET_GUEST;
	}
	attr->exclude_user &= letter != 'u';
	attr->exclude_kernel &= letter != 'k';
	attr->exclude_hv &= letter != 'h';
	attr->exclude_guest &= letter != 'G';
	attr->exclude_host &= letter != 'H';
}

int event_apply_modifiers(struct event_spec *spec, const char *letters, struct error *err)
{
	struct perf_event_attr *attr = &spec->attr;
	unsigned precision = attr->precise_ip;

	if (!event_are_modifiers(letters))
		return event_fail_modifiers(letters, err);
	for (const char *at = letters; *at; at++) {
		choose_mode(spec, *at);
		precision += *at == 'p';
		attr->exclude_idle |= *at == 'I';
		/* The kernel takes these two from a group's leader only. */
		attr->pinned |= *at == 'D' && spec->leader == spec->index;
		attr->exclusive |= *at == 'e' && spec->leader == spec->index;
		spec->settings |= *at == 'P'   ? SET_MOST_PRECISE
				  : *at == 'S' ? SET_GROUP_READ
				  : *at == 'W' ? SET_WEAK_GROUP
					       : 0;
	}
	if (spec->settings & SET_MOST_PRECISE)
		precision = 3;
	if (precision > 3)
		return fail_usage(err, "too many p in '%s'\n:ppp is the most precise", letters);
	attr->precise_ip = precision & 3;
	return 0;
}

void event_name_add_modifiers(struct event_spec *spec, const char *letters)
{
	size_t length = strlen(spec->name);

	text_format(spec->name + length, sizeof(spec->name) - length, "%s%s",
		    spec->settings & SET_MODIFIERS ? "" : ":", letters);
	spec->settings |= SET_MODIFIERS;
}
