#include "device/recorder/memory_plan.h"

#include <unistd.h>

#include "base/units.h"
#include "device/output/writer.h"
#include "format/encoder.h"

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

static uint64_t program_memory(const struct event_plan *plan)
{
	return min_u64((uintptr_t)edata - (uintptr_t)__executable_start, MOST_PROGRAM_TEXT) +
	       PROGRAM_DATA + plan->events.count * sizeof(struct event_spec);
}

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
	return min_u64(max_u64(value, least), most);
}

static uint64_t page_size(void)
{
	return (uint64_t)getpagesize();
}

static uint64_t least_ring(void)
{
	return max_u64(LEAST_METADATA_RING, page_size());
}

static uint64_t ring_memory(const struct memory_plan *memory, const struct event_plan *plan)
{
	return cpu_set_count(&plan->target.cpus) * (memory->sample_ring + page_size()) +
	       cpu_set_count(&plan->target.present_cpus) * (memory->metadata_ring + page_size()) +
	       plan->other_rings;
}

static void size_rings(struct memory_plan *memory, uint64_t budget, size_t cpus)
{
	/*
	 * The codec and the queue need much the same whatever the CPUs, and the rings get the rest.
	 */
	uint64_t share = max_u64(budget / 4, budget > 2 * MIB ? (budget - 2 * MIB) * 3 / 5 : 0);

	memory->sample_ring = clamp(floor_power_of_two(share / cpus),
				    max_u64(LEAST_SAMPLE_RING, page_size()), MOST_SAMPLE_RING);
	memory->metadata_ring = clamp(memory->sample_ring / 8, least_ring(), MOST_METADATA_RING);
}

bool memory_plan_shrink_rings(struct memory_plan *memory)
{
	uint64_t *ring = memory->metadata_ring > max_u64(memory->sample_ring / 16, least_ring())
				 ? &memory->metadata_ring
				 : &memory->sample_ring;

	if (*ring <= least_ring())
		return false;
	*ring /= 2;
	return true;
}

static size_t largest_dump(const struct event_plan *plan)
{
	uint64_t largest = 0;

	for (size_t i = 0; i < plan->events.count; i++)
		largest = max_u64(largest, plan->events.events[i].attr.sample_stack_user);
	return largest;
}

static size_t dump_limit(const struct memory_plan *memory)
{
	return min_u64(memory->sample_ring / SAMPLES_PER_RING - SAMPLE_BESIDES_DUMP, MAX_DUMP_SIZE);
}

size_t memory_plan_fit_dumps(const struct memory_plan *memory, struct event_plan *plan)
{
	size_t wanted = largest_dump(plan);
	size_t limit = dump_limit(memory);

	if (wanted <= limit)
		return wanted;
	if (wanted - limit > SAMPLE_BESIDES_DUMP)
		notify(plan->notifier,
		       "a ring of %s holds too few dumps of %s\n"
		       "dumping %s of stack; raise --memory, -m or ulimit -l for deeper stacks",
		       format_size(memory->sample_ring).text, format_size(wanted).text,
		       format_size(limit).text);
	for (size_t i = 0; i < plan->events.count; i++) {
		struct perf_event_attr *attr = &plan->events.events[i].attr;

		attr->sample_stack_user = (uint32_t)min_u64(attr->sample_stack_user, limit);
	}
	return limit;
}

static uint64_t least_encoder(const struct memory_plan *memory, const struct event_plan *plan)
{
	return encoder_least_memory(&(struct encoder_plan){
		.dump_size = min_u64(largest_dump(plan), dump_limit(memory)),
		.sieved = !plan->stack_data });
}

/* What the plan needs with the smallest encoder and queue. */
static uint64_t least_budget(const struct memory_plan *memory, const struct event_plan *plan,
			     size_t tables)
{
	return program_memory(plan) + ring_memory(memory, plan) + tables +
	       least_encoder(memory, plan) + writer_least_memory() + 2 * KIB;
}

int memory_plan_make(struct memory_plan *memory, const struct event_plan *plan, size_t tables,
		     struct error *err)
{
	const struct record_options *options = plan->options;
	size_t cpus = cpu_set_count(&plan->target.cpus);
	uint64_t usual = DEFAULT_BUDGET + (max_u64(cpus, 2) - 2) * BUDGET_PER_MORE_CPU;

	if (options->memory > MOST_BUDGET)
		return fail_usage(err,
				  "--memory is above the limit of 1 GiB\na few MiB are enough");
	memory->budget = options->memory ? options->memory : usual;
	size_rings(memory, memory->budget - min_u64(plan->other_rings, options->memory), cpus);
	if (plan->sample_ring)
		memory->sample_ring = max_u64(plan->sample_ring, least_ring());
	while (options->memory && !plan->sample_ring &&
	       least_budget(memory, plan, tables) > memory->budget &&
	       memory_plan_shrink_rings(memory))
		continue;

	uint64_t least = least_budget(memory, plan, tables);

	/* Without --memory, rings and tables that the options ask for come on top. */
	if (!options->memory)
		memory->budget = max_u64(usual + plan->other_rings, least + 512 * KIB);
	if (least > memory->budget)
		return fail_usage(err,
				  "--memory %s is too little for these events on %zu CPUs\n"
				  "give at least %u KiB",
				  format_size(memory->budget).text, cpus,
				  (unsigned)(align_up(least, 64 * KIB) / KIB));
	memory->arena =
		(memory->budget - program_memory(plan) - ring_memory(memory, plan)) & ~(KIB - 1);
	memory->encoder = min_u64(least_encoder(memory, plan) + (memory->budget - least) * 2 / 5,
				  MOST_ENCODER);
	return 0;
}
