#include "device/modes/keep/triggers.h"

#include "base/text.h"

/* SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV or SIGSYS, with no handler. */
#define CRASH_FILTER "sa_handler==0&&(sig>=4&&sig<=8||sig==11||sig==31)"

static void spell_out(struct event_argument *trigger)
{
	if (text_equal(trigger->text, "oom")) {
		trigger->text = "oom:mark_victim";
	} else if (text_equal(trigger->text, "crash")) {
		trigger->text = "signal:signal_deliver";
		trigger->filter = CRASH_FILTER;
	}
}

static bool join_to_event(struct event_arguments *arguments, const struct event_argument *trigger)
{
	for (size_t i = 0; i < arguments->count && !trigger->filter; i++) {
		struct event_argument *event = &arguments->items[i];

		if (event->use == USE_SAMPLED && !event->filter &&
		    text_equal(event->text, trigger->text)) {
			event->use = USE_BOTH;
			return true;
		}
	}
	return false;
}

void triggers_prepare(struct event_arguments *arguments)
{
	for (size_t i = arguments->count; i--;) {
		struct event_argument *argument = &arguments->items[i];

		if (argument->use != USE_WATCHED)
			continue;
		spell_out(argument);
		if (join_to_event(arguments, argument))
			memmove(argument, argument + 1,
				(--arguments->count - i) * sizeof(*argument));
	}
}

bool triggers_include(const struct event_plan *plan, uint32_t event)
{
	const struct event_arguments *arguments = &plan->options->events;

	for (size_t i = 0; i < arguments->count; i++) {
		if (event - arguments->items[i].first_event < arguments->items[i].event_count)
			return arguments->items[i].use != USE_SAMPLED;
	}
	return false;
}

bool triggers_is_crash(const struct event_plan *plan, uint32_t event)
{
	const char *filter = plan->events.events[event].filter;

	return filter && text_equal(filter, CRASH_FILTER);
}

/* These happen in whichever task is running, and not in the one that they concern. */
static bool is_of_the_machine(const struct event_spec *spec)
{
	return text_after(spec->name, "oom:") || text_after(spec->name, "mce:") ||
	       text_after(spec->name, "ras:");
}

int triggers_add_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)err;
	for (uint32_t i = 0; i < plan->events.count; i++) {
		struct event_spec *spec = &plan->events.events[i];

		if (!triggers_include(plan, i))
			continue;
		if (!(spec->settings & SET_PERIOD))
			spec->attr.sample_period = 1;
		spec->settings |= SET_PERIOD;
		spec->attr.wakeup_events = 1;
		spec->everywhere = spec->tells_of_other = is_of_the_machine(spec);
		if (!spec->dump_size && !spec->everywhere)
			spec->dump_size = DEFAULT_DUMP_SIZE;
	}
	return 0;
}

int triggers_adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)err;
	for (uint32_t i = 0; i < plan->events.count; i++) {
		struct event_spec *spec = &plan->events.events[i];

		/* The machine may not last until the next tick. */
		if (is_of_the_machine(spec))
			spec->attr.wakeup_events = 1;
	}
	return 0;
}
