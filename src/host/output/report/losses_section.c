/*
 * The report's last section: the records that were lost, and so are missing from the other
 * sections.
 */
#include <inttypes.h>

#include "host/output/report/report.h"
#include "host/output/table/ranking.h"

static void losses_add(void *state, const struct resolved *resolved)
{
	const char *cause = resolved->text ? resolved->text : "unknown";

	if (resolved->type == RESOLVED_LOST)
		ranking_count(state, ranking_find_label(state, cause, 0), resolved->lost_count,
			      false);
}

static bool losses_show(void *state, struct view *view)
{
	static const struct column columns[] = {
		{ "count", "Records", COLUMN_COUNT, RANK_FIELD(sum) },
		{ "cause", "Cause", COLUMN_TEXT, RANK_FIELD(labels[0]) },
		{ 0 },
	};
	struct ranking *causes = state;
	struct table table = ranking_table(causes, NULL, columns);

	if (view->as_json) {
		json_unsigned(&view->json, "lost", causes->sum);
		json_begin_object(&view->json, "lost_by_cause");
		for (size_t i = 0; i < table.count; i++)
			json_unsigned(&view->json, causes->ranks.items[i].labels[0],
				      causes->ranks.items[i].sum);
		json_end_object(&view->json);
	} else if (causes->sum) {
		view_heading(view, "Lost while recording: %" PRIu64, causes->sum);
		table_show(view, &table);
	}
	return false;
}

static void losses_release(void *state)
{
	ranking_free(state);
}

const struct report_section losses_section = {
	.topics = ~0U,
	.state_size = sizeof(struct ranking),
	.add = losses_add,
	.show = losses_show,
	.release = losses_release,
};
