/* --branches: the entries of branch stacks, between functions, and where they were mispredicted. */
#include <inttypes.h>

#include "base/text.h"
#include "host/output/common/sample_facts.h"
#include "host/output/report/report.h"
#include "host/output/table/ranking.h"

struct branches {
	struct resolver *resolver;
	struct ranking edges; /* by the two functions; each branch adds 1 */
	struct ranking sites; /* by the source's frame; each misprediction adds 1 */
};

static const struct column edge_columns[] = {
	{ "percent", "Share", COLUMN_PERCENT, RANK_FIELD(count_percent) },
	{ "count", "Taken", COLUMN_COUNT, RANK_FIELD(count) },
	{ "mispredicted", "Mispredicted", COLUMN_COUNT, RANK_FIELD(marked) },
	{ "from", "From", COLUMN_TEXT, RANK_FIELD(labels[0]) },
	{ "from_module", NULL, COLUMN_TEXT, RANK_FIELD(labels[1]) },
	{ "to", "To", COLUMN_TEXT, RANK_FIELD(labels[2]) },
	{ "to_module", NULL, COLUMN_TEXT, RANK_FIELD(labels[3]) },
	{ 0 },
};

static const struct column site_columns[] = {
	{ "mispredicted", "Mispredicted", COLUMN_COUNT, RANK_FIELD(marked) },
	{ "count", "Taken", COLUMN_COUNT, RANK_FIELD(count) },
	{ "mispredicted_percent", "Rate", COLUMN_PERCENT, RANK_FIELD(marked_percent) },
	{ "address", "Address", COLUMN_TEXT, RANK_FIELD(labels[2]) },
	{ "line", "Line", COLUMN_TEXT, RANK_FIELD(labels[3]) },
	{ "module", NULL, COLUMN_TEXT, RANK_FIELD(labels[1]) },
	{ "symbol", "Symbol", COLUMN_TEXT, RANK_FIELD(labels[0]) },
	{ 0 },
};

static void label_function(struct ranking *ranking, struct rank *rank, size_t index,
			   const struct function *function)
{
	struct label_buffer buffer;

	ranking_label(ranking, rank, index, function_label(function, &buffer));
	ranking_label(ranking, rank, index + 1, module_label(function->module));
}

static void label_site(struct ranking *sites, struct rank *site, const struct frame *frame)
{
	struct label_buffer buffer;

	label_function(sites, site, 0, frame->function);
	text_format(buffer.text, sizeof(buffer.text), "0x%" PRIx64, frame->address);
	ranking_label(sites, site, 2, buffer.text);
	if (!frame->file)
		return;
	text_format(buffer.text, sizeof(buffer.text), "%s:%u", text_base_name(frame->file),
		    frame->line);
	ranking_label(sites, site, 3, buffer.text);
}

static void count_branch(struct branches *branches, const struct frame *from,
			 const struct frame *to, bool mispredicted, uint64_t period)
{
	struct rank *edge = ranking_find(&branches->edges, from->function->id, to->function->id);
	struct rank *site = ranking_find(&branches->sites, from->address, from->function->id);

	if (!edge->count) {
		label_function(&branches->edges, edge, 0, from->function);
		label_function(&branches->edges, edge, 2, to->function);
	}
	if (!site->count)
		label_site(&branches->sites, site, from);
	ranking_count_sampled(&branches->edges, edge, 1, mispredicted, period);
	ranking_count_sampled(&branches->sites, site, mispredicted, mispredicted, period);
}

static void branches_add(void *state, const struct resolved *resolved)
{
	struct branches *branches = state;

	if (!sample_has(resolved, PERF_SAMPLE_BRANCH_STACK))
		return;
	for (size_t i = 0; i < resolved->sample->branch_count; i++) {
		const struct perf_branch_entry *branch = &resolved->sample->branches[i];

		if (!branch_is_empty(branch))
			count_branch(
				branches,
				resolver_frame_at(branches->resolver, resolved->thread,
						  branch->from),
				resolver_frame_at(branches->resolver, resolved->thread, branch->to),
				branch->mispred, resolved->period);
	}
}

static bool branches_show(void *state, struct view *view)
{
	struct branches *branches = state;
	struct table edges = ranking_table(&branches->edges, "branches", edge_columns);
	struct table sites = ranking_table(&branches->sites, "mispredictions", site_columns);

	if (!edges.count)
		return false;
	while (sites.count && !branches->sites.ranks.items[sites.count - 1].marked)
		sites.count--;
	view_heading(view, "Branches: %" PRIu64 " taken", branches->edges.count);
	table_show(view, &edges);
	view_heading(view, "Mispredicted: %" PRIu64 ", or %.2f%%", branches->sites.sum,
		     ranking_marked_percent(&branches->sites));
	if (sites.count || view->as_json)
		table_show(view, &sites);
	return true;
}

static void branches_start(void *state, const struct output_context *context)
{
	((struct branches *)state)->resolver = context->resolver;
}

static void branches_release(void *state)
{
	struct branches *branches = state;

	ranking_free(&branches->edges);
	ranking_free(&branches->sites);
}

const struct report_section branches_section = {
	.topics = TOPIC_BRANCHES,
	.needs = NEEDS_SYMBOLS | NEEDS_INLINES | NEEDS_LINES,
	.state_size = sizeof(struct branches),
	.start = branches_start,
	.add = branches_add,
	.show = branches_show,
	.release = branches_release,
};
