#include "host/input/perfdata/sleep_stacks.h"

#include "read/off_cpu_event.h"

void sleep_stacks_free(struct sleep_stacks *stacks)
{
	map_free_values(&stacks->firsts, free);
}

const struct perf_event_header *sleep_stacks_complete(struct sleep_stacks *stacks,
						      const struct perf_event_header *record,
						      const struct catalog *catalog,
						      struct record_buffer *buffer)
{
	const struct stream_event *event;
	struct event_record described;
	struct sample sample, first;

	if (record->type == RECORD_EVENT && event_record_parse(record, &described))
		stacks->are_expected |= (described.roles & ROLE_OFF_CPU) != 0;
	if (!stacks->are_expected || record->type != PERF_RECORD_SAMPLE ||
	    !(event = catalog_parse_sample(catalog, record, &sample)) ||
	    !event_samples_sleeps(event))
		return record;

	struct perf_event_header *held = map_remove(&stacks->firsts, sample.tid, 0).pointer;
	const struct perf_event_header *built = NULL;

	if (sleep_sample_is_first(&sample)) {
		/* The dump's unused room would be most of the copy. */
		sample.stack_room = min_u64(sample.stack_room, align_up(sample.stack.size + 1, 8));
		if ((built = sample_build(&event->layout, &sample, buffer)))
			map_slot(&stacks->firsts, sample.tid, 0)->pointer =
				heap_copy(built, built->size);
	} else if (held && sample_parse(&event->layout, held, &first) &&
		   sleep_samples_pair(first.time, &sample)) {
		first.time = sample.time;
		first.period = sample.period;
		built = sample_build(&event->layout, &first, buffer);
	}
	free(held);
	return built ? built : record;
}
