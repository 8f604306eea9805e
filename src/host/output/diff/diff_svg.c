/*
 * The differential flame graph. A frame is as wide as in both recordings together, so that one
 * which is gone still shows, and coloured by how much it changed with all that it calls.
 */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "host/output/diff/diff.h"
#include "host/output/diff/event_matching.h"
#include "host/output/flame/flame_graph.h"

#define SAME_COLOR 0xe9e6e1
#define GREW_COLOR 0xf0644e
#define SHRANK_COLOR 0x5b9be6
#define WIDTH_UNITS 1e12 /* the width of one whole recording */
/* A smaller change never gets the full colour, even if it is the largest. */
#define NOTABLE_CHANGE 0.05

struct diff_svg {
	struct flame_graph graph;
	const struct output_context *context;
	struct event_matching matching;
	struct profile profile;	       /* of both */
	struct weights *stacks_before; /* the profile's stacks, when the first recording ended */
	size_t stack_count_before;
	struct weights *before; /* the first recording's part of each node's total */
	uint64_t lost_before;
	double whole[2];
	double largest_change;
};

struct sides {
	struct weights weights[2];
	double shares[2];
};

static const struct diff_svg *diff_of(const struct flame_graph *graph)
{
	return (const struct diff_svg *)graph;
}

static struct sides sides_of(const struct diff_svg *diff, uint32_t node)
{
	struct weights both = diff->profile.nodes.items[node].total;
	struct weights before = diff->before[node];
	struct sides sides = { .weights = { before,
					    { both.samples - before.samples,
					      both.period - before.period, both.time - before.time,
					      both.weighed - before.weighed } } };

	for (int side = 0; side < 2; side++)
		sides.shares[side] = (double)profile_weigh(&diff->profile, &sides.weights[side]) /
				     diff->whole[side];
	return sides;
}

static double change_of(const struct diff_svg *diff, uint32_t node)
{
	struct sides sides = sides_of(diff, node);

	return sides.shares[1] - sides.shares[0];
}

static uint64_t node_width(const struct flame_graph *graph, uint32_t node)
{
	struct sides sides = sides_of(diff_of(graph), node);
	struct sides all = sides_of(diff_of(graph), graph->profile->top);
	double whole = all.shares[0] + all.shares[1];

	return whole > 0 ? (uint64_t)((sides.shares[0] + sides.shares[1]) / whole * WIDTH_UNITS)
			 : 0;
}

static uint32_t node_color(const struct flame_graph *graph, uint32_t node, uint32_t step)
{
	double change = change_of(diff_of(graph), node);

	(void)step;
	return blend_colors(SAME_COLOR, change > 0 ? GREW_COLOR : SHRANK_COLOR,
			    sqrt(fmin(fabs(change) / diff_of(graph)->largest_change, 1)));
}

static void describe_node(const struct flame_graph *graph, uint32_t node, char *out, size_t size)
{
	struct sides sides = sides_of(diff_of(graph), node);
	char amounts[64];

	if (graph->profile->measure == MEASURE_TIME)
		text_format(amounts, sizeof(amounts), "%s to %s",
			    format_duration(sides.weights[0].time).text,
			    format_duration(sides.weights[1].time).text);
	else
		text_format(amounts, sizeof(amounts), "%" PRIu64 " to %" PRIu64 " samples",
			    sides.weights[0].samples, sides.weights[1].samples);
	text_format(out, size, "%s, %.2f%% to %.2f%%, %+.2f%%", amounts, 100 * sides.shares[0],
		    100 * sides.shares[1], 100 * (sides.shares[1] - sides.shares[0]));
}

static void sum_before(struct diff_svg *diff)
{
	const struct profile *profile = &diff->profile;

	diff->before = heap_zeroed(profile->nodes.count, sizeof(*diff->before));
	for (size_t node = profile->nodes.count; node-- > 1;) {
		uint32_t stack = profile_stack_of(profile, node);

		if (stack < diff->stack_count_before)
			weights_add(&diff->before[node], &diff->stacks_before[stack]);
		weights_add(&diff->before[profile->nodes.items[node].parent], &diff->before[node]);
	}
}

/* What profile_complete() has shared out by period is divided between the two sides by period. */
static void weigh_before(struct diff_svg *diff)
{
	const struct profile *profile = &diff->profile;

	diff->before[CALL_TREE_ROOT].time = 0;
	for (size_t node = 1; node < profile->nodes.count; node++) {
		const struct weights *both = &profile->nodes.items[node].total;
		struct weights *before = &diff->before[node];

		before->weighed =
			both->period
				? amount_in_proportion(both->weighed, before->period, both->period)
				: amount_in_proportion(both->weighed, before->samples,
						       both->samples);
		if (both->period && profile->periods_differ)
			before->time =
				amount_in_proportion(both->time, before->period, both->period);
		if (profile->nodes.items[node].parent != CALL_TREE_ROOT)
			continue;
		diff->before[CALL_TREE_ROOT].weighed += before->weighed;
		diff->before[CALL_TREE_ROOT].time += before->time;
	}
}

static void describe_losses(const struct diff_svg *diff, char *out, size_t size)
{
	struct sides all = sides_of(diff, CALL_TREE_ROOT);
	const uint64_t lost[2] = { diff->lost_before, diff->profile.lost - diff->lost_before };
	char texts[2][96];

	for (int side = 0; side < 2; side++)
		flame_graph_describe_loss(diff->context, &diff->profile, lost[side],
					  all.weights[side].samples, texts[side],
					  sizeof(texts[side]));
	text_format(out, size, "before: %s; after: %s", texts[0], texts[1]);
}

static void find_scales(struct diff_svg *diff)
{
	const struct diff_settings *settings = diff->context->settings;

	diff->whole[0] = diff->whole[1] = 1;

	struct sides all = sides_of(diff, diff->profile.top);

	diff->whole[0] = fmax(all.shares[0], 1);
	diff->whole[1] = settings->absolute ? diff->whole[0] : fmax(all.shares[1], 1);
	diff->largest_change = NOTABLE_CHANGE;
	for (uint32_t node = 0; node < diff->profile.nodes.count; node++)
		diff->largest_change = fmax(diff->largest_change, fabs(change_of(diff, node)));
}

static void *diff_svg_create(const struct output_context *context, struct error *err)
{
	static const struct legend_entry legend[] = {
		{ "shrank", SHRANK_COLOR }, { "same", SAME_COLOR }, { "grew", GREW_COLOR }, { 0 }
	};
	struct diff_svg *diff = HEAP_NEW(struct diff_svg);

	(void)err;
	diff->context = context;
	diff->graph = (struct flame_graph){
		.profile = &diff->profile,
		.title = context->title,
		.legend = legend,
		.width = node_width,
		.color = node_color,
		.describe = describe_node,
	};
	profile_start(&diff->profile);
	diff->profile.grain = PICTURE_GRAIN;
	diff->profile.merge_threads = true; /* two builds of a program may differ in name */
	return diff;
}

static int diff_svg_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct diff_svg *diff = state;
	struct resolved paired = event_matching_apply(&diff->matching, diff->context, resolved);

	(void)err;
	profile_add(&diff->profile, &paired);
	return 0;
}

static int diff_svg_end_input(void *state, struct error *err)
{
	struct diff_svg *diff = state;
	const struct profile *profile = &diff->profile;

	(void)err;
	if (diff->matching.inputs_ended++)
		return 0;
	diff->lost_before = profile->lost;
	diff->stack_count_before = profile->stacks.count;
	diff->stacks_before =
		heap_copy(profile->stacks.items, profile->stacks.count * sizeof(struct weights));
	return 0;
}

static int diff_svg_finish(void *state, struct error *err)
{
	struct diff_svg *diff = state;
	char subtitle[256], warning[256];

	(void)err;
	profile_complete(&diff->profile, MEASURE_DEFAULT, MEASURE_PERIOD, diff->context->notifier);
	sum_before(diff);
	weigh_before(diff);
	find_scales(diff);

	struct sides all = sides_of(diff, diff->profile.top);

	text_format(subtitle, sizeof(subtitle),
		    "%" PRIu64 " samples before and %" PRIu64 " after; widths are of both together",
		    all.weights[0].samples, all.weights[1].samples);
	diff->graph.subtitle = subtitle;
	if (diff->profile.lost) {
		describe_losses(diff, warning, sizeof(warning));
		diff->graph.warning = warning;
	}
	flame_graph_draw(&diff->graph, diff->context->out);
	profile_free(&diff->profile);
	free(diff->stacks_before);
	free(diff->before);
	free(diff);
	return 0;
}

const struct output_format diff_svg_format = {
	.name = "svg",
	.needs = PROFILE_NEEDS,
	.create = diff_svg_create,
	.add = diff_svg_add,
	.end_input = diff_svg_end_input,
	.finish = diff_svg_finish,
};
