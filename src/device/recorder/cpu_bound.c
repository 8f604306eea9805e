/*
 * Keeps the recorder's CPU time under its bound, by choosing a stride for the samples. The kernel
 * applies it where it can, which spares the interrupts and the copies of the stack too. Otherwise
 * the samples are thinned.
 *
 * Times are in units of 1,024 ns here, so that they fit 32 bits.
 */
#include "base/clock.h"
#include "base/units.h"
#include "device/recorder/private.h"

#define UNIT_BITS 10
#define UNITS(nanoseconds) ((uint32_t)((nanoseconds) >> UNIT_BITS))
#define LEAST_STEP UNITS(125 * MILLISECOND)
#define LONGEST_DEBT 16 /* seconds of what the bound allows */

/* Changing the kernel's period forfeits the part of it that has run, so a step spans many. */
#define PERIODS_PER_STEP 20
#define LEAST_FREQUENCY 2
#define MOST_RISE 32

/*
 * Samples may always have one part in this many of the bound. If tracing, names or waking up take
 * more than the rest, an empty profile would not help.
 */
#define SAMPLES_SHARE 5

#define DEMAND_ONE 16 /* a demand for a stride of 1 */
#define THREADS 2

void cpu_bound_start(struct drain *drain, uint64_t now)
{
	const struct event_plan *plan = drain->plan;
	struct cpu_bound *bound = &drain->cpu_bound;
	uint32_t share = plan->options->max_cpu;
	struct cpu_set online;

	cpu_set_online(&online);
	bound->millionths = min_size((share ? share : DEFAULT_MAX_CPU) * cpu_set_count(&online),
				     THREADS * MILLION);
	bound->stride = 1;
	bound->stepped_at = UNITS(now);
	/* Starting up is made up for once samples are thinned, but is no reason to thin them. */
	bound->debt = bound->used = UNITS(sampling_cpu_time(drain));
}

void cpu_bound_time_sample(struct cpu_bound *bound, bool stored)
{
	uint32_t now = (uint32_t)clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (stored) {
		uint32_t cost = now - bound->timed_from;

		bound->sample_cost =
			bound->sample_cost ? bound->sample_cost / 4 * 3 + cost / 4 : cost;
	}
	bound->timed_from = now;
}

static void set_stride(struct drain *drain, uint32_t stride)
{
	struct cpu_bound *bound = &drain->cpu_bound;

	if (!drain->thinning->cpu_stride)
		notify(drain->plan->notifier,
		       "sampling less often, with true periods, to stay "
		       "under %s",
		       drain->plan->options->max_cpu ? "--max-cpu"
						     : "5% of the CPU; --max-cpu sets that");
	bound->stride = drain->thinning->cpu_stride = stride;
	drain->thinning->engaged = true;
	drain->busy = true;
	sampling_slow_down(drain, stride);
	drain->busy = false;
}

/* What is over `allowed` once `used` has been added, but at most `most`. */
static uint32_t overdraw(uint32_t before, uint32_t used, uint32_t allowed, uint32_t most)
{
	return before + used > allowed ? min_size(before + used - allowed, most) : 0;
}

/*
 * How much of the time that was `used` counts against the samples. It counts twice while a debt is
 * being paid. It also does where the kernel can be slowed down: no clock shows the kernel's work,
 * so that is taken to be as much again.
 */
static uint32_t charge_samples(const struct cpu_bound *bound, uint32_t used)
{
	if ((bound->causes & THIN_IN_KERNEL) || (bound->stride > 1 && bound->debt))
		used *= 2;
	return min_size(used, UNITS((uint64_t)bound->sample_cost * bound->stored) * SAMPLES_SHARE);
}

static void step(struct drain *drain, uint32_t elapsed)
{
	struct cpu_bound *bound = &drain->cpu_bound;
	uint32_t used = UNITS(sampling_cpu_time(drain)) - bound->used;
	uint32_t allowed = (uint32_t)((uint64_t)elapsed * bound->millionths / MILLION) + 1;
	uint32_t each_second = bound->millionths; /* nearly, as a unit is about a microsecond */
	/* All of the tracer's work is for samples, and shows on its clock. */
	uint32_t charged = drain->plan->ptrace ? used : charge_samples(bound, used);
	uint32_t stride = bound->stride;

	bound->used += used;
	bound->stored = 0;
	bound->debt = overdraw(bound->debt, used, allowed, LONGEST_DEBT * each_second);
	bound->excess = overdraw(bound->excess, charged, allowed, each_second);
	/* A moment's work, such as reading the kernel's symbols, changes nothing. */
	if (stride == 1 && bound->excess < each_second / 4)
		return;

	uint32_t budget = allowed - allowed / 8;
	/* Work that is left over from before the last step would make it rise too far. */
	uint32_t most = min_size(2 * stride + MOST_RISE, bound->frequency / LEAST_FREQUENCY);
	uint32_t demand = (uint32_t)min_u64((uint64_t)charged * (stride * DEMAND_ONE) / budget,
					    most * DEMAND_ONE);

	/* It rises at once and falls by halves, so that the next burst finds it still high. */
	bound->demand = demand > bound->demand ? demand : (demand + bound->demand) / 2;

	uint32_t wanted = bound->demand / DEMAND_ONE + 1;

	/* A small fall is not worth what changing the period forfeits. */
	if (wanted > stride || wanted <= stride / 2)
		set_stride(drain, wanted);
}

void cpu_bound_watch(struct drain *drain, uint64_t now)
{
	struct cpu_bound *bound = &drain->cpu_bound;
	uint32_t elapsed = UNITS(now) - bound->stepped_at;

	if (elapsed < LEAST_STEP || !bound->causes ||
	    elapsed / bound->stride < UNITS(PERIODS_PER_STEP * SECOND) / bound->frequency)
		return;
	bound->stepped_at += elapsed;
	step(drain, elapsed);
}
