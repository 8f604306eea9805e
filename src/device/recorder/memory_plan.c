#include "device/recorder/memory_plan.h"

#include <unistd.h>

#include "base/units.h"
#include "device/output/writer.h"
#include "format/encoder.h"

#define DEFAULT_BUDGET (3840 * KIB) /* for up to two CPUs */
#define BUDGET_PER_MORE_CPU (896 * KIB)

#define LEAST_SAMPLE_RING (32 * KIB)
#define MOST_SAMPLE_RING (16 * MIB)
#define LEAST_METADATA_RING (16 * KIB)
#define MOST_METADATA_RING (512 * KIB)
#define MOST_ENCODER (8 * MIB)

/* The part of a full build that recording makes resident; a device build is smaller. */
#define MOST_PROGRAM_TEXT (816 * KIB)
#define PROGRAM_DATA (144 * KIB) /* its data, its heap, the two threads' stacks and the vDSO */
#define ARENA_SLACK (2 * KIB)

#define DUMPS_PER_RING 8

extern const char __executable_start[], _end[]; /* NOLINT: the linker's names */

static size_t program_memory(const struct event_plan *plan)
{
	return min_size((uintptr_t)_end - (uintptr_t)__executable_start, MOST_PROGRAM_TEXT) +
	       PROGRAM_DATA + plan->events.count * sizeof(struct event_spec);
}

/* A ring is at least a page, too. */
static size_t ring_within(size_t size, size_t least, size_t most)
{
	return min_size(max_size(size, max_size(least, (size_t)getpagesize())), most);
}

static size_t least_ring(void)
{
	return ring_within(0, LEAST_METADATA_RING, SIZE_MAX);
}

uint64_t memory_plan_rings(const struct memory_plan *memory, const struct event_plan *plan)
{
	size_t page = (size_t)getpagesize();

	return (uint64_t)cpu_set_count(&plan->target.cpus) * (memory->sample_ring + page) +
	       cpu_set_count(&plan->target.present_cpus) * (memory->metadata_ring + page) +
	       plan->other_rings;
}

/* The codec and the queue need much the same whatever the CPUs, and the rings get the rest. */
static void size_rings(struct memory_plan *memory, size_t budget, size_t cpus)
{
	size_t share = max_size(budget / 4, (budget - min_size(budget, 2 * MIB)) * 3 / 5);

	memory->sample_ring =
		ring_within(floor_power_of_two(share / cpus), LEAST_SAMPLE_RING, MOST_SAMPLE_RING);
	memory->metadata_ring =
		ring_within(memory->sample_ring / 8, LEAST_METADATA_RING, MOST_METADATA_RING);
}

bool memory_plan_shrink_rings(struct memory_plan *memory)
{
	size_t least = least_ring();
	size_t *ring = memory->metadata_ring > max_size(memory->sample_ring / 16, least)
			       ? &memory->metadata_ring
			       : &memory->sample_ring;

	if (*ring <= least)
		return false;
	*ring /= 2;
	return true;
}

static size_t largest_dump(const struct event_plan *plan)
{
	size_t largest = 0;

	for (size_t i = 0; i < plan->events.count; i++)
		largest = max_size(largest, plan->events.events[i].attr.sample_stack_user);
	return largest;
}

static size_t dump_limit(const struct memory_plan *memory)
{
	return memory->sample_ring / DUMPS_PER_RING;
}

size_t memory_plan_fit_dumps(const struct memory_plan *memory, struct event_plan *plan)
{
	size_t wanted = largest_dump(plan);
	size_t limit = dump_limit(memory);

	if (wanted <= limit)
		return wanted;
	/* With ptrace, dumps are longer than was asked for where there is room. */
	if (!plan->ptrace || limit < plan->events.events->dump_size)
		notify(plan->notifier,
		       "there is too little memory for longer dumps\n"
		       "dumping %s of stack; raise --memory%s for deeper stacks",
		       format_size(limit).text, plan->ptrace ? " or -m" : ", -m or ulimit -l");
	for (size_t i = 0; i < plan->events.count; i++) {
		struct perf_event_attr *attr = &plan->events.events[i].attr;

		attr->sample_stack_user = (uint32_t)min_size(attr->sample_stack_user, limit);
	}
	return limit;
}

/* Whole dumps, hardware traces and events that are sampled at every hit come in floods. */
static bool needs_long_queue(const struct event_plan *plan)
{
	for (size_t i = 0; i < plan->events.count; i++) {
		if (plan->events.events[i].every_hit)
			return true;
	}
	return plan->stack_data || plan->other_rings;
}

/* The encoder and the queue share what there is beyond their least. */
static void share_spare(struct memory_plan *memory, const struct event_plan *plan, size_t spare)
{
	size_t fifths = needs_long_queue(plan) ? 2 : 3;

	memory->arena = (memory->arena + spare) & ~(size_t)(KIB - 1);
	memory->encoder = min_size(memory->encoder + spare / 5 * fifths, MOST_ENCODER);
}

/* Plans for the smallest encoder and queue, and returns the budget which that takes. */
static uint64_t plan_least(struct memory_plan *memory, const struct event_plan *plan, size_t tables)
{
	memory->encoder = encoder_least_memory(&(struct encoder_plan){
		.dump_size = min_size(largest_dump(plan), dump_limit(memory)),
		.sieved = !plan->stack_data });
	memory->arena = tables + memory->encoder + writer_least_memory() + ARENA_SLACK;
	return memory_plan_rings(memory, plan) + program_memory(plan) + memory->arena;
}

int memory_plan_make(struct memory_plan *memory, const struct event_plan *plan, size_t tables,
		     struct error *err)
{
	memory->lacking = 0;
	if (plan->options->memory > MOST_BUDGET)
		return fail_usage(err,
				  "--memory is above the limit of 1 GiB\na few MiB are enough");

	size_t given = plan->options->memory, cpus = cpu_set_count(&plan->target.cpus);
	size_t usual = DEFAULT_BUDGET + (max_size(cpus, 2) - 2) * BUDGET_PER_MORE_CPU;
	uint64_t least;

	size_rings(memory, given ? given - min_u64(plan->other_rings, given) : usual, cpus);

	size_t usual_ring = memory->sample_ring;

	if (plan->sample_ring)
		memory->sample_ring = max_size(plan->sample_ring, least_ring());
	while ((least = plan_least(memory, plan, tables)) > given && given) {
		/* A ring that was asked for stays. The other must give way, as it grew with
		 * --memory. */
		if (plan->sample_ring && memory->metadata_ring > least_ring()) {
			memory->metadata_ring /= 2;
		} else if (plan->sample_ring || !memory_plan_shrink_rings(memory)) {
			memory->lacking = least - given;
			return fail_usage(err,
					  "--memory %s is too little for these events on %zu CPUs",
					  format_size(given).text, cpus);
		}
	}

	/* Without --memory, rings and tables that the options ask for come on top. */
	uint64_t asked = plan->other_rings +
			 (uint64_t)cpus * (max_size(memory->sample_ring, usual_ring) - usual_ring);
	uint64_t budget = given ? given : max_u64(usual + asked, least + 512 * KIB);

	share_spare(memory, plan, budget - least);
	return 0;
}
