/* The events that are sampled when the user names none, or names cycles that do not work. */
#include "base/text.h"
#include "device/kernel/events/cycles_trial.h"

static bool is_cycles(const struct event_spec *spec)
{
	return spec->attr.type == PERF_TYPE_HARDWARE &&
	       (spec->attr.config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
}

static void use_clock(struct event_spec *spec)
{
	const char *rest = text_after(spec->name, "cycles");
	char name[EVENT_NAME_SIZE];

	if (!rest)
		rest = text_after(spec->name, "cpu-cycles");
	if (!rest && spec->pmu[0] && text_after(spec->name, spec->pmu))
		rest = ""; /* as in cpu_core/cycles/ */
	if (rest) {
		text_format(name, sizeof(name), "cpu-clock%s", rest);
		text_copy(spec->name, sizeof(spec->name), name);
	}
	spec->attr.type = PERF_TYPE_SOFTWARE;
	spec->attr.config = PERF_COUNT_SW_CPU_CLOCK;
	spec->attr.precise_ip = 0;
	spec->pmu[0] = '\0';
	spec->rate = 0;
}

/* If one kind of core fails, all give up cycles: a profile cannot add them to nanoseconds. */
void event_list_fall_back(struct event_list *list, size_t first, struct event_opener *opener)
{
	struct event_spec *end = list->events + list->count;
	const char *failure = NULL;

	for (struct event_spec *spec = list->events + first; spec < end && !failure; spec++) {
		if (is_cycles(spec) && (failure = cycles_try(opener, spec)))
			notify(opener->notifier, "this machine %s; sampling cpu-clock instead%s",
			       failure, spec->attr.precise_ip ? ", which is not precise" : "");
	}
	for (struct event_spec *spec = list->events + first; spec < end && failure; spec++) {
		if (is_cycles(spec))
			use_clock(spec);
	}
}

static bool add_if_present(struct event_list *list, const char *text)
{
	size_t count = list->count;
	struct error ignored;

	if (event_list_parse(list, text, NULL, &ignored) < 0)
		list->count = count;
	return list->count > count;
}

int event_list_add_default(struct event_list *list, struct event_opener *opener, struct error *err)
{
	size_t first = list->count;

	/* Intel's cycles have no latency, and Arm's no address. AMD's precise cycles have both. */
	if ((list->wants_latencies && add_if_present(list, "mem-loads/ldlat=30/P")) ||
	    ((list->wants_latencies || list->wants_addresses) &&
	     add_if_present(list, "arm_spe/load_filter=1,store_filter=1/"))) {
		notify(opener->notifier, "sampling %s", list->events[list->count - 1].name);
		return 0;
	}
	if (event_list_parse(list, "cycles", opener->notifier, err))
		return -1;
	event_list_fall_back(list, first, opener);
	return 0;
}
