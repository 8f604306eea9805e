/* Cycles where they work, and cpu-clock where they do not. */
#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/events/event_open.h"

static bool is_cycles(const struct event_spec *spec)
{
	return spec->attr.type == PERF_TYPE_HARDWARE &&
	       (spec->attr.config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
}

/* Returns NULL, or why not. The period is too long for a sample ever to be taken. */
static const char *try_cycles(const struct event_opener *opener, const struct event_spec *cycles)
{
	struct event_opener quiet = { .open = opener->open, .setting = opener->setting };
	struct event_spec spec = { .attr = { .type = PERF_TYPE_HARDWARE,
					     .config = cycles->attr.config,
					     .sample_period = INT32_MAX,
					     .exclude_guest = 1 } };
	struct error err;
	uint64_t count = 0;
	int fd = event_open(&quiet, &spec, &(struct event_place){ 0, -1, -1, false }, &err);

	if (fd < 0)
		return err.number == EOPNOTSUPP		  ? "cannot sample cycles"
		       : event_is_unsupported(err.number) ? "has no cycle counter"
							  : "does not give access to cycles";
	for (volatile unsigned spin = 0; spin < 2000; spin++)
		;

	bool counted = read(fd, &count, sizeof(count)) == sizeof(count) && count;

	close(fd);
	/* On a hybrid CPU only the kind of core that this thread is on counts. */
	return counted || cycles->core ? NULL : "has a cycle counter that never counts";
}

static void use_clock(struct event_spec *spec)
{
	const char *rest = text_after(spec->name, "cycles");
	char name[EVENT_NAME_SIZE];

	if (!rest)
		rest = text_after(spec->name, "cpu-cycles");
	if (rest) {
		text_format(name, sizeof(name), "cpu-clock%s", rest);
		text_copy(spec->name, sizeof(spec->name), name);
	}
	spec->attr.type = PERF_TYPE_SOFTWARE;
	spec->attr.config = PERF_COUNT_SW_CPU_CLOCK;
	spec->attr.precise_ip = 0;
	spec->pmu[0] = '\0';
}

static void fall_back_from(struct event_list *list, size_t first, struct event_opener *opener)
{
	const char *said = NULL;

	for (struct event_spec *spec = list->events + first; spec < list->events + list->count;
	     spec++) {
		const char *reason = is_cycles(spec) ? try_cycles(opener, spec) : NULL;

		if (!reason)
			continue;
		if (!said)
			notify(opener->notifier, "this machine %s; sampling cpu-clock instead%s",
			       reason, spec->attr.precise_ip ? ", which is not precise" : "");
		said = reason;
		use_clock(spec);
	}
}

void event_list_fall_back(struct event_list *list, struct event_opener *opener)
{
	fall_back_from(list, 0, opener);
}

int event_list_add_default(struct event_list *list, struct event_opener *opener, struct error *err)
{
	size_t first = list->count;

	if (event_list_parse(list, "cycles", opener->notifier, err))
		return -1;
	fall_back_from(list, first, opener);
	return 0;
}
