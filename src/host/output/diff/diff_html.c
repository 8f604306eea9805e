/*
 * The comparison as one HTML page: the verdict, a table for each event, and the differential flame
 * graph. It reads well without its script, which adds sorting, searching and zooming.
 */
#include <inttypes.h>
#include <math.h>

#include "base/sort.h"
#include "generated/host/output/diff/diff.css.h"
#include "generated/host/output/diff/diff.js.h"
#include "host/output/common/safe_text.h"
#include "host/output/diff/diff_forms.h"
#include "host/output/diff/diff_graph.h"
#include "host/output/page/page.h"

/* These bound the file, whatever the profile. */
#define USUAL_ROWS 1000
#define MAX_FRAMES 5000
#define MAX_DEPTH 256
#define MAX_NAME_LENGTH 400

struct graph_drawing {
	struct printer *out;
	const struct diff_graph *graph;
	double too_narrow; /* frames that are no wider are left out */
	bool left_out;
};

static void print_sentences(struct printer *out, const char *class, const struct sentences *list)
{
	if (!list->pool.strings.count)
		return;
	print_format(out, "<ul class=\"%s\">\n", class);
	for (size_t i = 0; i < list->pool.strings.count; i++) {
		print_text(out, "<li>");
		page_print_text(out, list->pool.strings.items[i]);
		print_text(out, "</li>\n");
	}
	print_text(out, "</ul>\n");
}

static void print_gate(struct printer *out, const struct gate *gate)
{
	const char *class = gate->result == GATE_FAILED ? "failed"
			    : gate->result == GATE_PASSED && !gate->limits.pool.strings.count
				    ? "passed"
				    : "doubtful";

	print_format(out, "<section id=\"verdict\" class=\"%s\"><h2>", class);
	page_print_text(out, gate->headline);
	print_text(out, "</h2>\n");
	print_sentences(out, "details", &gate->details);
	print_text(out, "</section>\n");
}

/* The verdict where there is no gate. */
static void print_summary(struct printer *out, const struct comparison *comparison)
{
	size_t compared = 0, grew = 0, shrank = 0;

	for (size_t i = 0; i < comparison->events.count; i++) {
		const struct compared_event *event = &comparison->events.items[i];

		compared += basis_has_both_sides(&event->basis);
		for (size_t k = 0; k < event->rows.count; k++) {
			const struct compared_row *row = &event->rows.items[k];
			const struct share_change *change =
				change_is_real(&row->self) ? &row->self : &row->total;

			grew += change_is_real(change) && change->points > 0;
			shrank += change_is_real(change) && change->points < 0;
		}
	}
	print_format(out, "<section id=\"verdict\" class=\"%s\"><h2>",
		     compared ? "plain" : "doubtful");
	if (!compared)
		print_text(out, "No event has samples on both sides.");
	else if (grew || shrank)
		print_format(out, "%zu row%s grew and %zu shrank by more than noise.", grew,
			     grew == 1 ? "" : "s", shrank);
	else
		print_text(out, "Nothing changed by more than noise.");
	print_text(out, "</h2></section>\n");
}

static void print_losses(struct printer *out, const uint64_t *lost)
{
	if (lost[BEFORE] || lost[AFTER])
		print_format(out,
			     "<p class=\"warning\">Records lost: %" PRIu64 " before, %" PRIu64
			     " after.</p>\n",
			     lost[BEFORE], lost[AFTER]);
}

static void print_change(struct printer *out, const struct share_change *change)
{
	const char *doubt = diff_doubt(change);

	print_format(out, "<td class=\"number %s\" data-value=\"%.4f\">%s%s%+.2f%%</td>",
		     doubt		  ? "faint"
		     : change->points > 0 ? "grew"
					  : "shrank",
		     change->points, doubt ? doubt : "", doubt ? " " : "", change->points);
	if (isinf(change->noise))
		print_text(out, "<td class=\"number faint\" data-value=\"-1\">-</td>");
	else
		print_format(out, "<td class=\"number faint\" data-value=\"%.4f\">%.2f%%</td>",
			     change->noise, change->noise);
}

static void print_row(struct printer *out, const struct sort_keys *keys,
		      const struct compared_row *row)
{
	print_format(out, "<tr%s>",
		     change_is_real(&row->self) || change_is_real(&row->total)
			     ? ""
			     : " class=\"noise\"");
	print_change(out, &row->self);
	for (enum side side = BEFORE; side < SIDE_COUNT; side++)
		print_format(out, "<td class=\"number\" data-value=\"%.4f\">%.2f%%</td>",
			     row->self.shares[side], row->self.shares[side]);
	for (enum side side = BEFORE; side < SIDE_COUNT; side++)
		print_format(out,
			     "<td class=\"number\" data-value=\"%" PRIu64 "\">%" PRIu64 "</td>",
			     row->self_samples[side], row->self_samples[side]);
	print_change(out, &row->total);
	for (size_t i = 0; i < keys->count; i++) {
		print_text(out, "<td class=\"name\">");
		print_xml(out, row->labels[i] ? row->labels[i] : "-", MAX_NAME_LENGTH);
		print_text(out, "</td>");
	}
	print_text(out, "</tr>\n");
}

static void print_titles(struct printer *out, const struct sort_keys *keys)
{
	static const char *const titles[] = { "Change",	      "Noise",		"Before",
					      "After",	      "Samples before", "Samples after",
					      "With callees", "Its noise" };

	print_text(out, "<thead><tr>");
	for (size_t i = 0; i < COUNT_OF(titles); i++)
		print_format(out, "<th class=\"number\"><button>%s</button></th>", titles[i]);
	for (size_t i = 0; i < keys->count; i++) {
		const struct sort_key *key = &keys->items[i];

		print_text(out, "<th><button>");
		page_print_text(out, key->kind->title ? key->kind->title : key->name);
		print_text(out, "</button></th>");
	}
	print_text(out, "</tr></thead>\n");
}

static void print_event(struct printer *out, const struct diff_settings *settings,
			const struct compared_event *event)
{
	size_t shown = (size_t)min_u64(event->rows.count,
				       settings->view.limit ? settings->view.limit : USUAL_ROWS);
	struct sentences explanation = { 0 };
	struct label_buffer heading;

	print_text(out, "<section><h2>");
	page_print_text(out, diff_event_heading(event, &heading));
	print_text(out, "</h2>\n");
	diff_explain_event(event, &explanation);
	if (shown < event->rows.count)
		sentences_add(&explanation, "%zu more rows are left out; --limit shows them.",
			      event->rows.count - shown);
	print_sentences(out, "explanation faint", &explanation);
	string_pool_free(&explanation.pool);
	print_text(out, "<div class=\"rows\" tabindex=\"0\"><table>\n");
	print_titles(out, &settings->keys);
	print_text(out, "<tbody>\n");
	for (size_t i = 0; i < shown; i++)
		print_row(out, &settings->keys, &event->rows.items[i]);
	print_text(out, "</tbody></table></div></section>\n");
}

struct node_size {
	uint64_t narrowness; /* first, for sorting */
	uint32_t node;
};

static double find_too_narrow(const struct diff_graph *graph)
{
	size_t count = graph->profile.nodes.count, frames = 0;
	struct node_size *sizes = heap_zeroed(count, sizeof(*sizes));
	double too_narrow = 0;

	for (uint32_t node = 0; node < count; node++)
		sizes[node] = (struct node_size){
			(uint64_t)(fmax(1 - diff_graph_width(graph, node), 0) * 1e15), node
		};
	qsort(sizes, count, sizeof(*sizes), compare_leading_u64);
	for (size_t i = 0; i < count && frames <= MAX_FRAMES; i++) {
		const struct profile_node *node = &graph->profile.nodes.items[sizes[i].node];

		frames += min_size(node->last_step - node->first_step + 1, MAX_DEPTH);
		if (frames > MAX_FRAMES)
			too_narrow = diff_graph_width(graph, sizes[i].node);
	}
	free(sizes);
	return too_narrow;
}

/* Frames come each before its callees. Gives the number of rows that they reach down to. */
static unsigned print_frames(struct graph_drawing *drawing, uint32_t number, double start,
			     unsigned depth)
{
	const struct diff_graph *graph = drawing->graph;
	const struct profile_node *nodes = graph->profile.nodes.items;
	double width = diff_graph_width(graph, number), tint = diff_graph_tint(graph, number);
	char figures[256];

	diff_graph_describe(graph, number, figures, sizeof(figures));
	for (uint32_t step = nodes[number].first_step; step <= nodes[number].last_step; step++) {
		if (width <= drawing->too_narrow || depth == MAX_DEPTH) {
			drawing->left_out |= width > 0;
			return depth;
		}
		print_format(drawing->out,
			     "<div%s style=\"--depth:%u;--start:%.8f;--width:%.8f;--tint:%.0f%%\" "
			     "title=\"%s\">",
			     tint > 0	? " class=\"grew\""
			     : tint < 0 ? " class=\"shrank\""
					: "",
			     depth, start, width, 100 * fabs(tint), figures);
		print_xml(drawing->out,
			  profile_name(&graph->profile, depth ? step : CALL_TREE_ROOT),
			  MAX_NAME_LENGTH);
		print_text(drawing->out, "</div>\n");
		depth++;
	}

	unsigned rows = depth;

	for (uint32_t child = nodes[number].first_child; child; child = nodes[child].next_sibling) {
		rows = (unsigned)max_u64(rows, print_frames(drawing, child, start, depth));
		start += diff_graph_width(graph, child);
	}
	return rows;
}

static void print_graph(struct printer *out, const struct diff_graph *graph)
{
	struct graph_drawing drawing = { out, graph, find_too_narrow(graph), false };

	print_text(out, "<section><h2>Stacks</h2>\n<p class=\"faint\" id=\"legend\">"
			"<span class=\"grew\">grew</span> <span>within noise</span> "
			"<span class=\"shrank\">shrank</span> Widths are of both sides together. "
			"Arrows move, Enter or a click zooms, and Escape resets.</p>\n"
			"<p id=\"frame\" class=\"name\" aria-live=\"polite\"></p>\n"
			"<div id=\"graph\" tabindex=\"0\" role=\"application\" "
			"aria-label=\"Differential flame graph\">\n");

	unsigned rows = print_frames(&drawing, graph->profile.top, 0, 0);

	print_format(out, "<p style=\"--depth:%u\"></p></div>\n", rows);
	if (drawing.left_out)
		print_text(out, "<p class=\"faint\">The narrowest and deepest frames are left "
				"out.</p>\n");
	print_text(out, "</section>\n");
}

void diff_write_html(const struct diff_result *result)
{
	const struct page page = { result->title, DIFF_CSS, DIFF_JS, DIFF_JS_SHA256 };
	struct comparison *comparison = result->comparison;
	struct printer *out = result->context->out;
	struct diff_graph graph;

	diff_graph_make(&graph, comparison, result->context->notifier);
	page_start(out, &page);
	print_text(out, "<header><h1>");
	page_print_text(out, result->title);
	print_text(out, "</h1>\n<div id=\"controls\" hidden>"
			"<label><input id=\"quiet\" type=\"checkbox\"> Hide noise</label> "
			"<input id=\"search\" type=\"search\" placeholder=\"Search (/)\" "
			"aria-label=\"Search\"></div></header>\n");
	if (result->gate)
		print_gate(out, result->gate);
	else
		print_summary(out, comparison);
	print_sentences(out, "notes warning", &comparison->notes);
	print_losses(out, comparison->runs->lost);
	for (size_t i = 0; i < comparison->events.count; i++)
		print_event(out, result->settings, &comparison->events.items[i]);
	print_graph(out, &graph);
	page_end(out, &page);
	diff_graph_free(&graph);
}
