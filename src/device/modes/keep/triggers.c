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

		if (!event->trigger && !event->filter && text_equal(event->text, trigger->text)) {
			event->trigger = TRIGGER_TOO;
			return true;
		}
	}
	return false;
}

void triggers_prepare(struct event_arguments *arguments)
{
	for (size_t i = arguments->count; i--;) {
		struct event_argument *argument = &arguments->items[i];

		if (argument->trigger != TRIGGER_ONLY)
			continue;
		spell_out(argument);
		if (join_to_event(arguments, argument))
			memmove(argument, argument + 1,
				(--arguments->count - i) * sizeof(*argument));
	}
}

bool triggers_include(const struct recorder *recorder, uint32_t event)
{
	const struct event_arguments *arguments = &recorder->options->events;

	for (size_t i = 0; i < arguments->count; i++) {
		if (event - arguments->items[i].first_event < arguments->items[i].event_count)
			return arguments->items[i].trigger;
	}
	return false;
}

bool triggers_is_crash(const struct recorder *recorder, uint32_t event)
{
	const char *filter = recorder->events.events[event].filter;

	return filter && text_equal(filter, CRASH_FILTER);
}

/* These happen in whichever task is running, and not in the one that they concern. */
static bool is_of_the_machine(const struct event_spec *spec)
{
	return text_after(spec->name, "oom:") || text_after(spec->name, "mce:") ||
	       text_after(spec->name, "ras:");
}

int triggers_add_events(struct recorder *recorder, struct error *err)
{
	(void)err;
	for (uint32_t i = 0; i < recorder->events.count; i++) {
		struct event_spec *spec = &recorder->events.events[i];

		if (!triggers_include(recorder, i))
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

int triggers_adjust_events(struct recorder *recorder, struct error *err)
{
	(void)err;
	for (uint32_t i = 0; i < recorder->events.count; i++) {
		struct event_spec *spec = &recorder->events.events[i];

		if (spec->everywhere)
			spec->attr.inherit = spec->attr.enable_on_exec = 0;
		/* The machine may not last until the next tick. */
		if (is_of_the_machine(spec))
			spec->attr.wakeup_events = 1;
	}
	return 0;
}
