/* The drain thread's part: it sends the addresses that are new to it to the namer. */
#include "device/features/kernel_symbols/kernel_symbols.h"

#include "device/features/kernel_symbols/layout.h"
#include "device/features/kernel_symbols/namer.h"

#define SEEN_COUNT 2048

struct kernel_addresses {
	bool readable;
	bool described;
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
	return samples_kernel(plan) || plan->needs_no_samples;
}

/* The namer forgets at the same place in the queue, so the two tables always agree. */
static void describe(void *state, struct drain *drain)
{
	const struct event_plan *plan = drain_plan(drain);
	struct kernel_addresses *addresses = state;

	memset(addresses->seen, 0, sizeof(addresses->seen));
	addresses->readable = samples_kernel(plan) && kernel_layout_describe(drain);
	if (!addresses->readable && !addresses->described && samples_kernel(plan))
		notify(plan->notifier,
		       "kernel frames will have no names: /proc/kallsyms is absent or hides "
		       "addresses\n"
		       "run as root, with kernel.kptr_restrict below 2 and CONFIG_KALLSYMS");
	addresses->described = true;
}

/* When the queue has no room for the message, the address is sent at its next sample. */
static void want(void *state, struct drain *drain, uint64_t address)
{
	struct kernel_addresses *addresses = state;
	uint64_t *seen = &addresses->seen[hash_u64(address) % SEEN_COUNT];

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
	.memory = { sizeof(struct kernel_addresses), sizeof(struct kernel_namer) },
	.describe = describe,
	.see_sample = see_sample,
	.see_kernel_address = want,
	.receive = kernel_namer_receive,
	.forget = kernel_namer_forget,
	.supplement = kernel_namer_supplement,
	.release = release,
};
