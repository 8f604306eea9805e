/* The sampler's memory and its rings. */
#include "device/kernel/events/event_steps.h"
#include "device/samplers/perf/private.h"

#define SPARE_THREADS 48

/* With -t, another thread of the process may map the code that this one runs. */
static const struct attacher model_attacher = { .open = counters_open_on_thread,
						.whole_processes = true,
						.adds_descendants = true };

struct table_sizes {
	size_t rings;
	size_t cpu_times;
	size_t threads;
	size_t counters;
	size_t owners;
};

static struct table_sizes size_tables(const struct perf_setup *setup)
{
	size_t tracked = cpu_set_count(&setup->target->present_cpus);

	return (struct table_sizes){
		(cpu_set_count(&setup->target->cpus) + tracked) * sizeof(struct ring),
		tracked * sizeof(uint64_t),
		setup->thread_capacity * sizeof(uint64_t),
		/* A feature may add a counter on each CPU. */
		(setup->thread_capacity * setup->events->count + 1) * tracked *
			sizeof(struct counter),
		target_is_attached(setup->target) ? OWNER_COUNT * sizeof(struct sample_owner) : 0,
	};
}

size_t perf_sampler_memory(struct perf_setup *setup)
{
	const struct target *target = setup->target;
	size_t threads = target->expected_threads + attach_count_threads(&model_attacher, target);

	setup->thread_capacity = target_is_attached(target) ? 2 * threads + SPARE_THREADS : 1;

	struct table_sizes sizes = size_tables(setup);

	return arena_cost(sizeof(struct perf_sampler)) + arena_cost(sizes.rings) +
	       arena_cost(sizes.cpu_times) + arena_cost(sizes.threads) +
	       arena_cost(sizes.counters) + arena_cost(sizes.owners);
}

struct perf_sampler *perf_sampler_create(const struct perf_setup *setup, struct arena *arena)
{
	struct perf_sampler *sampler = arena_take(arena, sizeof(*sampler));
	struct table_sizes sizes = size_tables(setup);

	sampler->setup = *setup;
	sampler->tracking = (uint32_t)setup->events->count - 1;
	sampler->cpu_count = cpu_set_count(&setup->target->cpus);
	sampler->tracked_cpu_count = cpu_set_count(&setup->target->present_cpus);
	sampler->rings = arena_take(arena, sizes.rings);
	sampler->cpu_times = arena_take(arena, sizes.cpu_times);
	sampler->attacher = model_attacher;
	sampler->attacher.threads = arena_take(arena, sizes.threads);
	sampler->attacher.capacity = setup->thread_capacity;
	sampler->counters = arena_take(arena, sizes.counters);
	sampler->counter_capacity = sizes.counters / sizeof(struct counter);
	sampler->owners = arena_take(arena, sizes.owners);
	sampler->owners_per_cpu = OWNER_COUNT / cpu_set_end(&setup->target->present_cpus);
	return sampler;
}

static void close_rings(struct perf_sampler *sampler)
{
	for (size_t i = 0; i < ring_count(sampler); i++)
		ring_close(&sampler->rings[i]);
}

static uint64_t watermark(const struct perf_sampler *sampler, const struct perf_ring_plan *plan,
			  bool metadata)
{
	uint64_t usual = metadata ? plan->metadata_size / 4
				  : plan->sample_size / (sampler->setup.events->has_probes ? 8 : 4);

	if (metadata && plan->prompt_metadata)
		return 1;
	return plan->highest_watermark ? min_u64(usual, plan->highest_watermark) : usual;
}

/* A CPU that is offline gets its rings too, for when it comes. */
int perf_sampler_map_rings(struct perf_sampler *sampler, const struct perf_ring_plan *plan,
			   struct error *err)
{
	const struct target *target = sampler->setup.target;
	struct ring *ring = sampler->rings;

	/* The sample rings, the same CPUs' metadata rings, and then those of the other CPUs. */
	for (int pass = 0; pass < 3; pass++) {
		bool metadata = pass > 0;

		for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++) {
			if (!cpu_set_has(&target->present_cpus, cpu) ||
			    cpu_set_has(&target->cpus, cpu) != (pass < 2))
				continue;
			*ring = (struct ring){ .size = metadata ? plan->metadata_size
								: plan->sample_size,
					       .cpu = cpu,
					       .metadata = metadata };
			if (ring_open(ring++, sampler->setup.opener, plan->clock,
				      watermark(sampler, plan, metadata), err) < 0) {
				close_rings(sampler);
				return -1;
			}
		}
	}

	struct event_opener *opener = sampler->setup.opener;

	sampler->rings_have_clock =
		plan->clock != KERNEL_CLOCK && !(opener->missing & 1U << STEP_CLOCK);
	opener->said |= 1U << STEP_CLOCK; /* from now on, doing without the clock is an error */
	return 0;
}

struct ring *perf_sampler_rings(const struct perf_sampler *sampler, size_t *count)
{
	*count = ring_count(sampler);
	return sampler->rings;
}

void perf_sampler_close(struct perf_sampler *sampler)
{
	perf_sampler_detach(sampler);
	close_rings(sampler);
}
