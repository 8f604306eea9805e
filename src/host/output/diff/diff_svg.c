/* The differential flame graph as an SVG file. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "host/output/diff/diff_forms.h"
#include "host/output/diff/diff_graph.h"
#include "host/output/flame/flame_graph.h"

#define SAME_COLOR 0xe9e6e1
#define GREW_COLOR 0xf0644e
#define SHRANK_COLOR 0x5b9be6
#define MAX_NOTES 6
#define WIDTH_UNITS 1e12 /* the width of the whole graph */

struct diff_svg {
	struct flame_graph picture;
	struct diff_graph graph;
};

static const struct diff_graph *graph_of(const struct flame_graph *picture)
{
	return &((const struct diff_svg *)picture)->graph;
}

static uint64_t node_width(const struct flame_graph *picture, uint32_t node)
{
	return (uint64_t)(diff_graph_width(graph_of(picture), node) * WIDTH_UNITS);
}

static uint32_t node_color(const struct flame_graph *picture, uint32_t node, uint32_t step)
{
	double tint = diff_graph_tint(graph_of(picture), node);

	(void)step;
	return blend_colors(SAME_COLOR, tint > 0 ? GREW_COLOR : SHRANK_COLOR, fabs(tint));
}

static void describe_node(const struct flame_graph *picture, uint32_t node, char *out, size_t size)
{
	diff_graph_describe(graph_of(picture), node, out, size);
}

static void describe_losses(const struct diff_result *result, const struct diff_graph *graph,
			    char *out, size_t size)
{
	char texts[SIDE_COUNT][96];

	for (enum side side = BEFORE; side < SIDE_COUNT; side++)
		flame_graph_describe_loss(
			result->context, &graph->profile, result->comparison->runs->lost[side],
			graph->nodes->figure.sides[side].samples, texts[side], sizeof(texts[side]));
	text_format(out, size, "before: %s; after: %s", texts[BEFORE], texts[AFTER]);
}

/* The verdict, and then the comparison's notes. Gives how many lines there are. */
static size_t list_notes(const struct diff_result *result, const char *lines[MAX_NOTES])
{
	const struct string_pool *notes = &result->comparison->notes.pool;
	size_t count = 0;

	if (result->gate)
		lines[count++] = result->gate->headline;
	for (size_t i = 0; i < notes->strings.count; i++) {
		if (count < MAX_NOTES)
			lines[count++] = notes->strings.items[i];
		else
			lines[count - 1] = "There are more notes: the table and the page have all.";
	}
	return count;
}

void diff_write_svg(const struct diff_result *result)
{
	static const struct legend_entry legend[] = { { "shrank", SHRANK_COLOR },
						      { "within noise", SAME_COLOR },
						      { "grew", GREW_COLOR },
						      { 0 } };
	char subtitle[256], warning[256];
	const uint64_t *lost = result->comparison->runs->lost;
	const char *notes[MAX_NOTES];
	struct diff_svg svg;

	diff_graph_make(&svg.graph, result->comparison, result->context->notifier);

	const struct amount *all = svg.graph.nodes->figure.sides;

	text_format(subtitle, sizeof(subtitle),
		    "%" PRIu64 " samples%s before and %" PRIu64
		    " after; widths are of both together",
		    all[BEFORE].samples, svg.graph.by_time ? " and waits" : "", all[AFTER].samples);
	describe_losses(result, &svg.graph, warning, sizeof(warning));
	svg.picture = (struct flame_graph){
		.profile = &svg.graph.profile,
		.title = result->title,
		.subtitle = subtitle,
		.warning = lost[BEFORE] || lost[AFTER] ? warning : NULL,
		.notes = notes,
		.note_count = list_notes(result, notes),
		.legend = legend,
		.width = node_width,
		.color = node_color,
		.describe = describe_node,
	};
	flame_graph_draw(&svg.picture, result->context->out);
	diff_graph_free(&svg.graph);
}
