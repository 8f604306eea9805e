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

static void append(char *text, size_t size, const char *more)
{
	size_t used = strlen(text);

	text_format(text + used, size - used, "%s%s", used ? " " : "", more);
}

/* The losses, and then the notes. */
static void list_warnings(const struct diff_result *result, const struct diff_graph *graph,
			  char *out, size_t size)
{
	const struct string_pool *notes = &result->comparison->notes.pool;
	const uint64_t *lost = result->comparison->runs->lost;
	char losses[SIDE_COUNT][96];

	out[0] = '\0';
	for (enum side side = BEFORE; side < SIDE_COUNT; side++)
		flame_graph_describe_loss(result->context, &graph->profile, lost[side],
					  graph->nodes->figure.sides[side].samples, losses[side],
					  sizeof(losses[side]));
	if (lost[BEFORE] || lost[AFTER])
		text_format(out, size, "before: %s; after: %s%s", losses[BEFORE], losses[AFTER],
			    notes->strings.count ? "." : "");
	for (size_t i = 0; i < notes->strings.count; i++)
		append(out, size, notes->strings.items[i]);
}

void diff_write_svg(const struct diff_result *result)
{
	static const struct legend_entry legend[] = { { "shrank", SHRANK_COLOR },
						      { "within noise", SAME_COLOR },
						      { "grew", GREW_COLOR },
						      { 0 } };
	char subtitle[256], warning[MESSAGE_SIZE];
	struct diff_svg svg;

	diff_graph_make(&svg.graph, result->comparison, result->context->notifier);

	const struct amount *all = svg.graph.nodes->figure.sides;

	text_format(subtitle, sizeof(subtitle),
		    "%" PRIu64 " samples%s before and %" PRIu64
		    " after; widths are of both together",
		    all[BEFORE].samples, svg.graph.by_time ? " and waits" : "", all[AFTER].samples);
	list_warnings(result, &svg.graph, warning, sizeof(warning));
	svg.picture = (struct flame_graph){
		.profile = &svg.graph.profile,
		.title = result->title,
		.subtitle = subtitle,
		.warning = warning[0] ? warning : NULL,
		.legend = legend,
		.width = node_width,
		.color = node_color,
		.describe = describe_node,
	};
	flame_graph_draw(&svg.picture, result->context->out);
	diff_graph_free(&svg.graph);
}
