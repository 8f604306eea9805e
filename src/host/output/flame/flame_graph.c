#include "host/output/flame/flame_graph.h"

#include <inttypes.h>

#include "base/sort.h"
#include "base/text.h"
#include "generated/host/output/flame/flame.css.h"
#include "generated/host/output/flame/flame.js.h"
#include "host/output/common/safe_text.h"

/* In pixels. flame.js has the same figures. */
#define IMAGE_WIDTH 1200
#define MARGIN 12
#define HEADER_HEIGHT 64
#define WARNING_HEIGHT 16
#define FOOTER_HEIGHT 12
#define ROW_HEIGHT 17
#define LETTER_WIDTH 6.7
#define TEXT_INSET 4
#define LEAST_VISIBLE_WIDTH 2

/* These bound the file, whatever the profile. */
#define MAX_FRAMES 12000
#define MAX_DEPTH 1024
#define MAX_NAME_LENGTH 400

/* A node: a column of frames, one for each of its steps. */
struct box {
	uint64_t width; /* first, for sorting */
	uint64_t start;
	uint32_t node;
	uint16_t depth;
	uint16_t height;
};

struct drawing {
	const struct flame_graph *graph;
	struct printer *out;
	VECTOR(struct box) boxes; /* each before its children */
	bool left_out;
	int header_height;
	double scale;	/* pixels for a unit of width */
	unsigned rows;	/* of all boxes */
	unsigned shown; /* rows that have a box wide enough to see; the script adds the rest */
};

uint32_t blend_colors(uint32_t from, uint32_t to, double part)
{
	uint32_t color = 0;

	for (unsigned shift = 0; shift < 24; shift += 8) {
		double a = from >> shift & 0xff, b = to >> shift & 0xff;

		color |= (uint32_t)(a + (b - a) * part + 0.5) << shift;
	}
	return color;
}

void flame_graph_describe_loss(const struct output_context *context, const struct profile *profile,
			       uint64_t lost, uint64_t samples, char *out, size_t size)
{
	char share[32] = "";

	/* A loss has no thread or event to filter by, and a wait is made of several records. */
	if (lost && !profile->waits && !filter_is_set(&context->resolver_options->filter))
		text_format(share, sizeof(share), " (%.3g%% of all)",
			    100 * (double)lost / ((double)lost + (double)samples));
	text_format(out, size, "%" PRIu64 " record%s lost%s", lost, lost == 1 ? "" : "s", share);
}

static void place(struct drawing *drawing, uint32_t node, uint64_t start, unsigned depth)
{
	const struct flame_graph *graph = drawing->graph;
	const struct profile_node *nodes = graph->profile->nodes.items;
	uint64_t width = graph->width(graph, node);
	unsigned steps = nodes[node].last_step - nodes[node].first_step + 1;
	unsigned height = (unsigned)min_u64(steps, MAX_DEPTH - depth);

	drawing->left_out |= width && height < steps;
	if (!width || !height)
		return;
	*VECTOR_ADD(&drawing->boxes) =
		(struct box){ width, start, node, (uint16_t)depth, (uint16_t)height };
	for (node = nodes[node].first_child; node; node = nodes[node].next_sibling) {
		place(drawing, node, start, depth + height);
		start += graph->width(graph, node);
	}
}

static void keep_widest(struct drawing *drawing)
{
	size_t count = drawing->boxes.count, kept = 0, frames = 0;
	struct box *boxes = drawing->boxes.items;
	struct box *sorted = heap_copy(boxes, count * sizeof(*boxes));
	uint64_t too_narrow = 0;

	qsort(sorted, count, sizeof(*sorted), compare_leading_u64);
	for (size_t i = count; i-- > 0 && !too_narrow;) {
		frames += sorted[i].height;
		if (frames > MAX_FRAMES)
			too_narrow = sorted[i].width;
	}
	free(sorted);
	for (size_t i = 0; i < count; i++) {
		if (boxes[i].width > too_narrow)
			boxes[kept++] = boxes[i];
	}
	drawing->boxes.count = kept;
	drawing->left_out |= kept < count;
}

static void measure(struct drawing *drawing)
{
	drawing->rows = drawing->shown = 1;
	for (size_t i = 0; i < drawing->boxes.count; i++) {
		const struct box *box = &drawing->boxes.items[i];

		if (i == 0)
			drawing->scale = (IMAGE_WIDTH - 2 * MARGIN) / (double)box->width;
		drawing->rows = (unsigned)max_u64(drawing->rows, box->depth + box->height);
		if ((double)box->width * drawing->scale >= LEAST_VISIBLE_WIDTH)
			drawing->shown =
				(unsigned)max_u64(drawing->shown, box->depth + box->height);
	}
}

static void draw_frame(const struct drawing *drawing, const struct box *box, unsigned level)
{
	const struct flame_graph *graph = drawing->graph;
	struct printer *out = drawing->out;
	uint32_t step = graph->profile->nodes.items[box->node].first_step + level;
	unsigned depth = box->depth + level;
	const char *name = profile_name(graph->profile, depth ? step : CALL_TREE_ROOT);
	double x = MARGIN + (double)box->start * drawing->scale;
	double width = (double)box->width * drawing->scale;
	double room = (width - 2 * TEXT_INSET) / LETTER_WIDTH;
	int y = drawing->header_height + ((int)drawing->shown - 1 - (int)depth) * ROW_HEIGHT;
	char figures[256];

	graph->describe(graph, box->node, figures, sizeof(figures));
	print_format(out, "<g data-box=\"%u %" PRIu64 " %" PRIu64 "\"><title>", depth, box->start,
		     box->width);
	print_xml(out, name, MAX_NAME_LENGTH);
	print_format(out,
		     " (%s)</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" rx=\"2\" "
		     "fill=\"#%06x\"/><text x=\"%.1f\" y=\"%d\">",
		     figures, x, y, width > 3 ? width - 0.7 : width, ROW_HEIGHT - 1,
		     graph->color(graph, box->node, step), x + TEXT_INSET, y + ROW_HEIGHT - 5);
	if (room >= 3)
		print_xml(out, name, (size_t)room);
	print_text(out, "</text></g>\n");
}

static void draw_legend(struct printer *out, const struct legend_entry *legend)
{
	double x = 0;

	for (const struct legend_entry *entry = legend; entry->text; entry++)
		x -= 28 + LETTER_WIDTH * (double)strlen(entry->text);
	print_format(out, "<g id=\"legend\" transform=\"translate(%d)\">", IMAGE_WIDTH);
	for (const struct legend_entry *entry = legend; entry->text; entry++) {
		print_format(out,
			     "<rect x=\"%.0f\" y=\"38\" width=\"10\" height=\"10\" rx=\"2\" "
			     "fill=\"#%06x\"/><text x=\"%.0f\" y=\"47\">%s</text>",
			     x, entry->color, x + 14, entry->text);
		x += 28 + LETTER_WIDTH * (double)strlen(entry->text);
	}
	print_text(out, "</g>\n");
}

static void draw_header(const struct drawing *drawing)
{
	struct printer *out = drawing->out;

	print_format(out,
		     "<g id=\"header\"><rect class=\"paper\" width=\"100%%\" height=\"%d\"/>\n"
		     "<text id=\"heading\" x=\"%d\" y=\"26\">",
		     drawing->header_height, MARGIN);
	print_xml(out, drawing->graph->title, 70);
	print_format(out, "</text>\n<text id=\"details\" x=\"%d\" y=\"47\">", MARGIN);
	print_xml(out, drawing->graph->subtitle, 100);
	if (drawing->left_out)
		print_text(out, "; the narrowest frames are left out");
	print_text(out, "</text>\n");
	if (drawing->graph->warning) {
		print_format(out,
			     "<text id=\"warning\" x=\"%d\" y=\"%d\" "
			     "style=\"fill: #b3261e; font-weight: bold\">",
			     MARGIN, 47 + WARNING_HEIGHT);
		print_xml(out, drawing->graph->warning, 170);
		print_text(out, "</text>\n");
	}
	for (size_t i = 0; i < drawing->graph->note_count; i++) {
		print_format(out, "<text class=\"note\" x=\"%d\" y=\"%zu\">", MARGIN,
			     47 + (i + 1 + !!drawing->graph->warning) * WARNING_HEIGHT);
		print_xml(out, drawing->graph->notes[i], 170);
		print_text(out, "</text>\n");
	}
	draw_legend(out, drawing->graph->legend);
	print_text(out, "</g>\n");
}

static unsigned image_height(const struct drawing *drawing, unsigned rows)
{
	return (unsigned)drawing->header_height + rows * ROW_HEIGHT + FOOTER_HEIGHT;
}

void flame_graph_draw(const struct flame_graph *graph, struct printer *out)
{
	struct drawing drawing = { .graph = graph, .out = out };

	drawing.header_height =
		HEADER_HEIGHT + ((int)graph->note_count + !!graph->warning) * WARNING_HEIGHT;
	place(&drawing, graph->profile->top, 0, 0);
	keep_widest(&drawing);
	measure(&drawing);
	print_format(out,
		     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		     "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		     "viewBox=\"0 0 %d %u\" data-height=\"%u\">\n<style>\n",
		     IMAGE_WIDTH, image_height(&drawing, drawing.shown), IMAGE_WIDTH,
		     image_height(&drawing, drawing.shown), image_height(&drawing, drawing.rows));
	print_text(out, FLAME_CSS);
	print_text(out, "</style>\n<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n"
			"<g id=\"frames\">\n");
	for (size_t i = 0; i < drawing.boxes.count; i++) {
		for (unsigned level = 0; level < drawing.boxes.items[i].height; level++)
			draw_frame(&drawing, &drawing.boxes.items[i], level);
	}
	print_text(out, "</g>\n");
	draw_header(&drawing);
	print_text(out, "<script><![CDATA[\n");
	print_text(out, FLAME_JS);
	print_text(out, "]]></script>\n</svg>\n");
	free(drawing.boxes.items);
}
