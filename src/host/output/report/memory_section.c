/* --mem: loads and stores ranked by latency, for each memory level, function and data address. */
#include <inttypes.h>

#include "base/text.h"
#include "host/output/common/sample_facts.h"
#include "host/output/report/report.h"
#include "host/output/table/ranking.h"

/* Addresses first seen after this many share one row. */
#define MAX_ADDRESSES 200000

struct memory {
	struct ranking levels;
	struct ranking functions;
	struct ranking addresses;
};

static const struct column level_labels[] = {
	{ "memory_level", "Level", COLUMN_TEXT, RANK_FIELD(labels[0]) },
	{ 0 },
};

static const struct column function_labels[] = {
	{ "module", "Module", COLUMN_TEXT, RANK_FIELD(labels[1]) },
	{ "symbol", "Symbol", COLUMN_TEXT, RANK_FIELD(labels[0]) },
	{ 0 },
};

static const struct column address_labels[] = {
	{ "pid", "PID", COLUMN_NUMERAL, RANK_FIELD(labels[1]) },
	{ "data_address", "Data address", COLUMN_TEXT, RANK_FIELD(labels[0]) },
	{ 0 },
};

static void count_function(struct ranking *functions, const struct function *function,
			   uint64_t weight, uint64_t period)
{
	struct rank *rank = ranking_find(functions, function->id, 0);
	struct label_buffer buffer;

	if (!rank->count) {
		ranking_label(functions, rank, 0, function_label(function, &buffer));
		ranking_label(functions, rank, 1, module_label(function->module));
	}
	ranking_count_sampled(functions, rank, weight, false, period);
}

static struct rank *find_address(struct ranking *addresses, uint32_t pid, uint64_t address)
{
	char text[24];

	if (addresses->ranks.count >= MAX_ADDRESSES &&
	    !map_get(&addresses->by_key, address, pid).number)
		return ranking_find_label(addresses, "[other]", UINT64_MAX);

	struct rank *rank = ranking_find(addresses, address, pid);

	if (!rank->count) {
		text_format(text, sizeof(text), "0x%" PRIx64, address);
		ranking_label(addresses, rank, 0, text);
		text_format(text, sizeof(text), "%d", (int)pid);
		ranking_label(addresses, rank, 1, text);
	}
	return rank;
}

static void memory_add(void *state, const struct resolved *resolved)
{
	struct memory *memory = state;
	char buffer[32];

	if (!sample_has(resolved, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | SAMPLE_ANY_WEIGHT))
		return;

	uint64_t weight = sample_weight(resolved), address = resolved->sample->address;
	const char *level = sample_memory_level(resolved, buffer, sizeof(buffer));

	if (!weight && !address && !level)
		return;
	ranking_count_sampled(&memory->levels,
			      ranking_find_label(&memory->levels, level ? level : UNKNOWN_LABEL, 0),
			      weight, false, resolved->period);
	if (resolved->stack.count)
		count_function(&memory->functions, resolved->stack.frames[0]->function, weight,
			       resolved->period);
	if (address)
		ranking_count_sampled(
			&memory->addresses,
			find_address(&memory->addresses, resolved->thread->pid, address), weight,
			false, resolved->period);
}

/* Without latencies, as for stores and page faults, shares are of the samples. */
static void show_ranking(struct view *view, const struct ranking *all, struct ranking *ranking,
			 const char *key, const struct column *labels)
{
	bool timed = all->sum > 0;
	struct column columns[MAX_COLUMNS + 1] = {
		{ "percent", "Share", COLUMN_PERCENT,
		  timed ? RANK_FIELD(sum_percent) : RANK_FIELD(count_percent) },
		{ "samples", "Samples", COLUMN_COUNT, RANK_FIELD(count) },
		{ "weight", timed ? "Latency" : NULL, COLUMN_COUNT, RANK_FIELD(sum) },
		{ "mean", timed ? "Mean" : NULL, COLUMN_COUNT, RANK_FIELD(mean) },
		{ "longest", timed ? "Longest" : NULL, COLUMN_COUNT, RANK_FIELD(largest) },
	};
	struct table table = ranking_table_within(ranking, all, key, columns);
	struct column *next = columns;

	while (next->key)
		next++;
	while (labels->key)
		*next++ = *labels++;
	table_show(view, &table);
}

static bool memory_show(void *state, struct view *view)
{
	struct memory *memory = state;
	const struct ranking *all = &memory->levels;

	if (!all->count)
		return false;
	view_heading(view, "Memory accesses: %" PRIu64 " samples, %" PRIu64 " cycles of latency",
		     all->count, all->sum);
	show_ranking(view, all, &memory->levels, "memory_levels", level_labels);
	show_ranking(view, all, &memory->functions, "memory_functions", function_labels);
	show_ranking(view, all, &memory->addresses, "memory_addresses", address_labels);
	return true;
}

static void memory_release(void *state)
{
	struct memory *memory = state;

	ranking_free(&memory->levels);
	ranking_free(&memory->functions);
	ranking_free(&memory->addresses);
}

const struct report_section memory_section = {
	.topics = TOPIC_MEMORY,
	.needs = NEEDS_SYMBOLS | NEEDS_INLINES,
	.state_size = sizeof(struct memory),
	.add = memory_add,
	.show = memory_show,
	.release = memory_release,
};
