#include "host/output/diff/compare/event_pairs.h"

static bool is_sampled(const struct run_set *runs, const struct run_event *event)
{
	for (size_t run = 0; !event->is_wait && run < run_count(&runs->counts); run++) {
		if (event->parts[run].samples)
			return true;
	}
	return false;
}

/* An event without samples does not count, since --event may have left it out. */
static bool each_run_has_one_event(const struct run_set *runs)
{
	for (size_t run = 0; run < run_count(&runs->counts); run++) {
		size_t count = 0;

		for (size_t i = 0; i < runs->events.count; i++)
			count += runs->events.items[i].parts[run].recorded &&
				 is_sampled(runs, &runs->events.items[i]);
		if (count > 1)
			return false;
	}
	return true;
}

/* Whether the names are equal but for modifiers such as ":u". */
static bool same_but_for_modifiers(const char *a, const char *b)
{
	const char *names[] = { a, b };
	size_t lengths[2];

	for (size_t i = 0; i < 2; i++) {
		const char *colon = strrchr(names[i], ':');

		lengths[i] = colon && !colon[1 + strspn(colon + 1, "ukhpPGHID")]
				     ? (size_t)(colon - names[i])
				     : strlen(names[i]);
	}
	return lengths[0] == lengths[1] && memcmp(a, b, lengths[0]) == 0;
}

static bool measures_cpu_time(const struct run_event *event)
{
	return !event->is_asleep && (event->counts_time || strstr(event->name, "cycles"));
}

static void pair_only_events(const struct run_set *runs, struct event_pairing *pairings)
{
	const struct run_event *first = NULL;

	for (size_t i = 0; i < runs->events.count; i++) {
		const struct run_event *event = &runs->events.items[i];

		if (!is_sampled(runs, event))
			continue;
		if (!first) {
			first = event;
			continue;
		}
		pairings[i].counted_as = (uint32_t)(first - runs->events.items);

		struct event_pairing *pairing = &pairings[pairings[i].counted_as];
		bool same = same_but_for_modifiers(first->name, event->name);

		pairing->other_name = event->name;
		pairing->other_unit |= !same && !(first->counts_time && event->counts_time);
		pairing->other_kind |=
			first->without_user != event->without_user ||
			(!same && !(measures_cpu_time(first) && measures_cpu_time(event)));
	}
}

static void find_differences(const struct run_set *runs, struct event_pairing *pairings,
			     uint32_t number)
{
	struct event_pairing *pairing = &pairings[number];
	size_t sampled = 0, with_stacks = 0, with_kernel = 0, by_ptrace = 0;

	for (size_t run = 0; run < run_count(&runs->counts); run++) {
		enum side side = side_of_run(&runs->counts, run);
		bool recorded = false;

		for (size_t i = number; i < runs->events.count; i++) {
			const struct event_in_run *part = &runs->events.items[i].parts[run];

			if (pairings[i].counted_as != number)
				continue;
			recorded |= part->recorded;
			if (!part->samples)
				continue;
			pairing->samples[side] += part->samples;
			sampled++;
			with_stacks += part->has_stacks;
			with_kernel += !part->without_kernel && !part->by_ptrace;
			by_ptrace += part->by_ptrace;
		}
		pairing->unrecorded[side] |= !recorded;
	}
	pairing->lacks_stacks = with_stacks && with_stacks < sampled;
	pairing->lacks_kernel = with_kernel && with_kernel < sampled;
	pairing->kernel_goes_to_callers = by_ptrace > 0;
}

struct event_pairing *event_pairs_find(const struct run_set *runs, struct sentences *notes)
{
	struct event_pairing *pairings = heap_zeroed(runs->events.count + 1, sizeof(*pairings));

	for (uint32_t i = 0; i < runs->events.count; i++)
		pairings[i].counted_as = i;
	if (each_run_has_one_event(runs))
		pair_only_events(runs, pairings);
	for (uint32_t i = 0; i < runs->events.count; i++) {
		if (pairings[i].counted_as != i)
			continue;
		find_differences(runs, pairings, i);
		if (pairings[i].lacks_stacks)
			sentences_add(notes, "Not every run has stacks, so callers are left out.");
		if (pairings[i].lacks_kernel)
			sentences_add(notes, "Not every run has samples of the kernel, so %s.",
				      pairings[i].kernel_goes_to_callers
					      ? "its time goes to its callers"
					      : "it is left out");
	}
	return pairings;
}
