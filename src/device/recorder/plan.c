#include "device/recorder/plan.h"

#include <unistd.h>

#include "base/units.h"
#include "device/recorder/recorder.h"

#define DEFAULT_BUDGET (3840 * KIB) /* for up to two CPUs */
#define BUDGET_PER_MORE_CPU (896 * KIB)
#define MOST_BUDGET GIB

#define LEAST_SAMPLE_RING (32 * KIB)
#define MOST_SAMPLE_RING (16 * MIB)
#define LEAST_METADATA_RING (16 * KIB)
#define MOST_METADATA_RING (512 * KIB)
#define MOST_ENCODER (8 * MIB)

/* The part of a full build that recording makes resident; a device build is smaller. */
#define MOST_PROGRAM_TEXT (640 * KIB)
#define PROGRAM_DATA (160 * KIB) /* its data, its stack and the vDSO */

#define SAMPLES_PER_RING 8
#define SAMPLE_BESIDES_DUMP 1024

extern const char __executable_start[], edata[]; /* NOLINT: the linker's names */

static uint64_t program_memory(const struct recorder *recorder)
{
	return min_u64((uintptr_t)edata - (uintptr_t)__executable_start, MOST_PROGRAM_TEXT) +
	       PROGRAM_DATA + recorder->events.count * sizeof(struct event_spec);
}

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
	return min_u64(max_u64(value, least), most);
}

static uint64_t page_size(void)
{
	return (uint64_t)getpagesize();
}

static uint64_t ring_memory(const struct recorder *recorder)
{
	const struct plan *plan = &recorder->plan;

	return recorder->cpu_count * (plan->sample_ring + page_size()) +
	       recorder->tracked_cpu_count * (plan->metadata_ring + page_size()) +
	       plan->other_rings;
}

static void size_rings(struct plan *plan, uint64_t budget, size_t cpus)
{
	/* The codec and the queue need much the same whatever the CPUs, and the rings get the rest.
	 */
	uint64_t share = max_u64(budget / 4, budget > 2 * MIB ? (budget - 2 * MIB) * 3 / 5 : 0);

	plan->sample_ring = clamp(floor_power_of_two(share / cpus),
				  max_u64(LEAST_SAMPLE_RING, page_size()), MOST_SAMPLE_RING);
	plan->metadata_ring = clamp(plan->sample_ring / 8,
				    max_u64(LEAST_METADATA_RING, page_size()), MOST_METADATA_RING);
}

bool plan_shrink_rings(struct plan *plan)
{
	uint64_t *ring = plan->metadata_ring > max_u64(plan->sample_ring / 16, LEAST_METADATA_RING)
				 ? &plan->metadata_ring
				 : &plan->sample_ring;

	if (*ring <= max_u64(LEAST_METADATA_RING, page_size()))
		return false;
	*ring /= 2;
	return true;
}

static size_t largest_dump(const struct recorder *recorder)
{
	uint64_t largest = 0;

	for (size_t i = 0; i < recorder->events.count; i++)
		largest = max_u64(largest, recorder->events.events[i].attr.sample_stack_user);
	return largest;
}

static size_t dump_limit(const struct plan *plan)
{
	return min_u64(plan->sample_ring / SAMPLES_PER_RING - SAMPLE_BESIDES_DUMP, MAX_DUMP_SIZE);
}

size_t plan_fit_dumps(struct recorder *recorder)
{
	size_t wanted = largest_dump(recorder);
	size_t limit = dump_limit(&recorder->plan);

	if (wanted <= limit)
		return wanted;
	if (wanted - limit > SAMPLE_BESIDES_DUMP)
		notify(recorder->notifier,
		       "a ring of %s holds too few dumps of %s\n"
		       "dumping %s of stack; raise --memory, -m or ulimit -l for deeper stacks",
		       format_size(recorder->plan.sample_ring).text, format_size(wanted).text,
		       format_size(limit).text);
	for (size_t i = 0; i < recorder->events.count; i++) {
		struct perf_event_attr *attr = &recorder->events.events[i].attr;

		attr->sample_stack_user = (uint32_t)min_u64(attr->sample_stack_user, limit);
	}
	return limit;
}

static uint64_t least_encoder(const struct recorder *recorder)
{
	return encoder_least_memory(min_u64(largest_dump(recorder), dump_limit(&recorder->plan)));
}

/* What the plan needs with the smallest encoder and queue. */
static uint64_t least_budget(const struct recorder *recorder, size_t tables)
{
	return program_memory(recorder) + ring_memory(recorder) + tables + least_encoder(recorder) +
	       writer_memory(ENCODER_MAX_BATCH) + 2 * ENCODER_MAX_BATCH + 4 * KIB;
}

int plan_memory(struct recorder *recorder, size_t tables, struct error *err)
{
	const struct record_options *options = recorder->options;
	struct plan *plan = &recorder->plan;
	uint64_t usual =
		DEFAULT_BUDGET + (max_u64(recorder->cpu_count, 2) - 2) * BUDGET_PER_MORE_CPU;

	if (options->memory > MOST_BUDGET)
		return fail_usage(err,
				  "--memory is above the limit of 1 GiB\na few MiB are enough");
	plan->budget = options->memory ? options->memory : usual;
	size_rings(plan, plan->budget - min_u64(plan->other_rings, options->memory),
		   recorder->cpu_count);
	if (options->rings.data)
		plan->sample_ring =
			max_u64(options->rings.data, max_u64(LEAST_METADATA_RING, page_size()));
	while (options->memory && !options->rings.data &&
	       least_budget(recorder, tables) > plan->budget && plan_shrink_rings(plan))
		continue;

	uint64_t least = least_budget(recorder, tables);

	/* Without --memory, rings and tables that the options ask for come on top. */
	if (!options->memory)
		plan->budget = max_u64(usual + plan->other_rings, least + 512 * KIB);
	if (least > plan->budget)
		return fail_usage(err,
				  "--memory %s is too little for these events on %zu CPUs\n"
				  "give at least %u KiB",
				  format_size(plan->budget).text, recorder->cpu_count,
				  (unsigned)(align_up(least, 64 * KIB) / KIB));
	plan->arena =
		(plan->budget - program_memory(recorder) - ring_memory(recorder)) & ~(KIB - 1);
	plan->encoder =
		min_u64(least_encoder(recorder) + (plan->budget - least) * 2 / 5, MOST_ENCODER);
	return 0;
}
