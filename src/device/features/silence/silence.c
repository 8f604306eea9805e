#include "device/features/silence/silence.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/units.h"

/* With this many periods counted, no sample is not for want of events. */
#define PLENTY_OF_PERIODS 1000

struct harvest {
	bool samples;
	bool addresses;
	bool latencies;
};

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	struct harvest *harvest = state;

	(void)drain, (void)event;
	harvest->samples = true;
	harvest->addresses |= sample->address != 0;
	harvest->latencies |= sample->weight != 0;
	return true;
}

/* Over all threads, CPUs and kinds of core. */
static uint64_t count_of(const struct drain *drain, const struct event_spec *spec)
{
	const struct event_spec *events = drain_plan(drain)->events.events, *last = spec;
	uint64_t values[4 * MAX_GROUP_READ], sum = 0;
	size_t left;

	while (last[1].sibling)
		last++;
	for (const struct counter *counter =
		     perf_sampler_counters(drain_perf_sampler(drain), &left);
	     left--; counter++) {
		/* A group's values follow their number. */
		if (&events[counter->event] >= spec && &events[counter->event] <= last &&
		    read(counter->fd, values, sizeof(values)) > 0)
			sum += values[(spec->attr.read_format & PERF_FORMAT_GROUP) != 0];
	}
	return sum;
}

static void explain_no_samples(const struct drain *drain, const struct event_spec *spec)
{
	const struct event_plan *plan = drain_plan(drain);
	const struct perf_event_attr *attr = &spec->attr;
	bool is_software = attr->type == PERF_TYPE_SOFTWARE;
	bool is_clock = is_software && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
	uint64_t rate = is_clock ? SECOND : spec->rate;
	uint64_t period =
		attr->freq ? rate / (attr->sample_freq + !attr->sample_freq) : attr->sample_period;
	uint64_t count = plan->ptrace ? 0 : count_of(drain, spec);
	bool starved = !is_software && !spec->every_hit && count / PLENTY_OF_PERIODS > period;

	if (plan->chooses_processes || spec->roles != ROLE_SAMPLED)
		notify(plan->notifier, "no samples: nothing happened that the options select\n"
				       "record for longer, or select more");
	else if (plan->ptrace)
		notify(plan->notifier,
		       "no samples: the target is looked at every %s, and was never running%s\n"
		       "record for longer, or raise -F; --off-cpu shows where it waits",
		       format_duration(period).text, attr->exclude_kernel ? " in user code" : "");
	else if (!count && spec->filter)
		notify(plan->notifier,
		       "no samples: no hit of %s passed --filter\nsee without it whether there are "
		       "any",
		       spec->name);
	else if (!count && plan->events.has_probes)
		notify(plan->notifier, "no probe was hit\nif its code ran, it may be in another "
				       "copy or build of the file");
	else if (!count)
		notify(plan->notifier, "no samples: %s counted nothing\n%s", spec->name,
		       rate ? "the target did not run: --off-cpu shows where it waits"
			    : "record for longer, or see with `perflet stat` whether it counts "
			      "here");
	else if (rate && !starved)
		notify(plan->notifier,
		       "no samples: the target ran for %s in all, and a sample takes %s of one "
		       "thread%s\n"
		       "record for longer, or raise -F",
		       format_duration(count * 1000 / (rate / 1000000)).text,
		       format_duration(period * 1000 / (rate / 1000000)).text,
		       attr->exclude_kernel ? " in user code" : "");
	else
		notify(plan->notifier, "no samples, though %s counted %" PRIu64 "\n%s", spec->name,
		       count,
		       starved	      ? "its PMU does not interrupt: sample cpu-clock instead"
		       : spec->filter ? "no hit passed --filter"
				      : "no thread reached the period: lower -c");
}

static void stop(void *state, struct drain *drain)
{
	const struct harvest *harvest = state;
	const struct event_plan *plan = drain_plan(drain);
	const struct event_spec *first = plan->events.events;

	/* A hardware trace needs no samples, and a loss has an explanation of its own. */
	for (size_t i = 0; i < plan->events.count; i++) {
		if (plan->events.events[i].roles & ROLE_AUX)
			return;
	}
	/* That nothing has crashed needs no explanation, so the next event gets it. */
	if (!harvest->samples && drain_has_sampled(drain) && !drain_loss_count(drain))
		explain_no_samples(drain, first + (first->is_crash ? 1 : first->companion));
	else if (harvest->samples && ((plan->options->data_addresses && !harvest->addresses) ||
				      (plan->options->weights && !harvest->latencies)))
		notify(plan->notifier,
		       "no sample has a %s\nthat takes Intel PEBS, AMD IBS or Arm SPE; without "
		       "them, only -e page-faults -d gives addresses",
		       plan->options->data_addresses && !harvest->addresses ? "data address"
									    : "latency");
}

const struct feature silence_feature = { .stage = STAGE_STORE,
					 .memory.state = sizeof(struct harvest),
					 .see_sample = see_sample,
					 .stop = stop };
