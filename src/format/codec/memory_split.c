#include "format/codec/memory_split.h"

#define MOST_SPARE ((size_t)(4 * MIB))

static size_t spare_after(size_t memory, size_t taken)
{
	return memory > taken ? min_size(memory - taken, MOST_SPARE) : 0;
}

static size_t dense_cost(struct model_size size)
{
	return arena_cost(model_memory(size));
}

/*
 * The shadow comes first: a stack that falls out of it costs far more than a forgotten site. One
 * that cannot hold a whole dump would forget each block just before its use.
 */
static struct model_size dense_size(size_t memory, size_t dump)
{
	struct model_size size = { .sites = 512,
				   .history = 256,
				   .shadow_sets = 4 + (uint32_t)(dump * 3 / 2 / SHADOW_SET_COST) };
	size_t spare = spare_after(memory, dense_cost(size));
	size_t shadow =
		dump ? max_size(spare * 2 / 5, min_size(spare * 3 / 4, 3 * dump)) : spare / 16;

	size.shadow_sets += (uint32_t)(shadow / SHADOW_SET_COST);
	size.history = (uint32_t)floor_power_of_two(size.history + (spare - shadow) / 96);
	size.history = (uint32_t)min_size(size.history, MODEL_MAX_HISTORY);
	size.sites +=
		(uint32_t)(spare_after(memory, dense_cost(size)) / sizeof(struct value_site)) & ~3U;
	return size;
}

struct memory_split memory_split(const struct encoder_plan *plan, size_t memory)
{
	size_t dump = min_size(plan->dump_size, RECORD_MAX_SIZE);
	size_t dense_dump = plan->sieved ? 0 : dump;
	size_t least_lean = lean_memory(lean_choose_size(0, dump));
	size_t spare =
		spare_after(memory, dense_cost(dense_size(0, dense_dump)) + arena_cost(least_lean));
	/* Behind a sieve the dense coder has only tracepoints' fields and the like. */
	size_t sixteenths = !plan->sieved ? 1 : dump ? 15 : 8;
	struct memory_split split = { .lean = lean_choose_size(least_lean + spare / 16 * sixteenths,
							       dump) };

	split.total = arena_cost(lean_memory(split.lean));
	split.dense = dense_size(spare_after(memory, split.total), dense_dump);
	split.total += dense_cost(split.dense);
	return split;
}
