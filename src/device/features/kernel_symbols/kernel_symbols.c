/* The drain thread's part: it sends the addresses that are new to it to the namer. */
#include "device/features/kernel_symbols/kernel_symbols.h"

#include <unistd.h>

#include "device/features/kernel_symbols/layout.h"
#include "device/features/kernel_symbols/namer.h"
#include "device/kernel/procfs.h"

#define SEEN_COUNT 2048

/*
 * Samples between two censuses get no name in code that came or went. So while the kernel is being
 * sampled there is one this often, and more often for a while after a change or a command's start.
 */
#define CENSUS_PERIOD (100 * MILLISECOND)
#define BUSY_CENSUS_PERIOD (5 * MILLISECOND)
#define BUSY_TIME SECOND
#define CENSUS_PAUSE 16 /* the least time between two, as a multiple of what one takes */

struct kernel_addresses {
	struct kernel_namer *namer; /* only its atomic members are this thread's to use */
	bool is_in_kernel;	    /* an event samples it */
	bool readable;
	bool described;
	bool sampled;	     /* in this pass over the rings */
	unsigned generation; /* the namer's, when `seen` was emptied */
	uint64_t last_census;
	uint64_t watch_until;
	uint64_t busy_until;
	uint64_t seen[SEEN_COUNT]; /* sent since the last checkpoint; a collision evicts */
};

static bool samples_kernel(const struct event_plan *plan)
{
	for (size_t i = 0; i < plan->events.count; i++) {
		if (!plan->events.events[i].attr.exclude_kernel)
			return true;
	}
	return false;
}

/* Other features add their events later, and those may be in the kernel. */
static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)settings;
	return !plan->ptrace && (samples_kernel(plan) || plan->needs_no_samples);
}

static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)err;
	plan->events.events[plan->tracking].attr.ksymbol = samples_kernel(plan);
	return 0;
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct kernel_addresses *addresses = use->state;

	(void)drain, (void)err;
	addresses->namer = use->writer_state;
	addresses->is_in_kernel = samples_kernel(plan);
	if (addresses->is_in_kernel)
		kernel_namer_start(addresses->namer, &plan->clock);
	return 0;
}

static void tell_what_names_need(struct drain *drain, bool warns)
{
	const char *need = geteuid() ? KERNEL_NAMES_NEED_ROOT : KERNEL_NAMES_NEED_CAPABILITY;

	if (file_read_number(procfs(), "sys/kernel/kptr_restrict", 0) > 1)
		need = KERNEL_NAMES_NEED_SYSCTL;
	if (faccessat(procfs(), "kallsyms", F_OK, 0) < 0)
		need = KERNEL_NAMES_NEED_KALLSYMS;
	drain_put_property(drain, PROPERTY_KERNEL_NAMES_NEED, need);
	if (warns)
		notify(drain_plan(drain)->notifier,
		       "kernel frames will have no names\nrecording them needs %s", need);
}

/* The namer forgets at the same place in the queue, so the two tables always agree. */
static void describe(void *state, struct drain *drain)
{
	struct kernel_addresses *addresses = state;

	if (!addresses->is_in_kernel)
		return;
	memset(addresses->seen, 0, sizeof(addresses->seen));
	addresses->readable = kernel_layout_describe(drain);
	if (!addresses->readable)
		tell_what_names_need(drain, !addresses->described);
	addresses->described = true;
}

/* When the queue has no room for the message, the address is sent at its next sample. */
static void want(void *state, struct drain *drain, uint64_t address)
{
	struct kernel_addresses *addresses = state;
	uint64_t *seen = &addresses->seen[hash_u64(address) % SEEN_COUNT];

	addresses->sampled = addresses->readable;
	if (addresses->readable && *seen != address &&
	    drain_post(drain, &kernel_symbols_feature, &address, sizeof(address)))
		*seen = address;
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	uint64_t context = 0;

	(void)event;
	if ((sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		want(state, drain, sample->ip);
	for (size_t i = 0; i < sample->callchain_count; i++) {
		if (sample->callchain[i] >= (uint64_t)PERF_CONTEXT_MAX)
			context = sample->callchain[i];
		else if (context == (uint64_t)PERF_CONTEXT_KERNEL)
			want(state, drain, sample->callchain[i]);
	}
	for (size_t i = 0; i < sample->branch_count; i++) {
		if ((int64_t)sample->branches[i].from < 0)
			want(state, drain, sample->branches[i].from);
		if ((int64_t)sample->branches[i].to < 0)
			want(state, drain, sample->branches[i].to);
	}
	return true;
}

static void after_drain(void *state, struct drain *drain, uint64_t now)
{
	static const uint64_t census_request;
	struct kernel_addresses *addresses = state;
	unsigned generation = addresses->namer->generation;

	shared_number_set(&addresses->namer->drained, drain_newest_time(drain));
	if (generation != addresses->generation) {
		addresses->generation = generation;
		addresses->busy_until = now + BUSY_TIME;
		memset(addresses->seen, 0, sizeof(addresses->seen));
	}
	if (addresses->sampled)
		addresses->watch_until = now + 2 * CENSUS_PERIOD;
	addresses->sampled = false;
	if (now >= addresses->watch_until)
		return;

	uint64_t period = now < addresses->busy_until ? BUSY_CENSUS_PERIOD : CENSUS_PERIOD;

	period = max_u64(period, (uint64_t)addresses->namer->census_cost * CENSUS_PAUSE);
	if (now >= addresses->last_census + period) {
		addresses->last_census = now;
		drain_post(drain, &kernel_symbols_feature, &census_request, sizeof(census_request));
		drain_wake_writer(drain);
	}
	drain_wake_by(drain, addresses->last_census + period);
}

/* A command may load a module and use it at once. */
static void begin(void *state, struct drain *drain)
{
	struct kernel_addresses *addresses = state;

	if (!addresses->readable || !drain_plan(drain)->workload->pid ||
	    faccessat(procfs(), "modules", F_OK, 0) < 0)
		return;
	addresses->busy_until = clock_now() + BUSY_TIME;
	addresses->sampled = true;
	drain_wake_by(drain, 0);
}

static void release(const struct feature_use *use, const struct event_plan *plan)
{
	struct kernel_namer *namer = use->writer_state;

	(void)plan;
	if (namer)
		symbol_lookup_close(&namer->lookup);
}

const struct feature kernel_symbols_feature = {
	.stage = STAGE_STORE,
	.wanted = wanted,
	.adjust_events = adjust_events,
	.memory = { sizeof(struct kernel_addresses), sizeof(struct kernel_namer) },
	.start = start,
	.describe = describe,
	.begin = begin,
	.see_sample = see_sample,
	.see_kernel_address = want,
	.after_drain = after_drain,
	.receive = kernel_namer_receive,
	.forget = kernel_namer_forget,
	.supplement = kernel_namer_supplement,
	.release = release,
};
