#include "host/output/diff/diff_graph.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"

/* In points. A smaller change never gets the full colour, even if it is the largest. */
#define NOTABLE_CHANGE 5

struct building {
	struct diff_graph *graph;
	const struct run_set *runs;
	const struct levels *levels;
	double *scales;		 /* by the event that stacks are counted as; 0 leaves it out */
	uint32_t *stack_numbers; /* the profile's, beside the runs' stacks; 0 if left out */
	struct basis basis;
	struct figure cut;
};

/* That a side never waited is a finding, if it recorded its waits. */
static bool has_both_sides(const struct building *building, size_t number)
{
	const struct event_pairing *pairing = &building->levels->pairings[number];

	if (building->runs->events.items[number].is_wait && !pairing->unrecorded[BEFORE] &&
	    !pairing->unrecorded[AFTER])
		return pairing->samples[BEFORE] || pairing->samples[AFTER];
	return pairing->samples[BEFORE] && pairing->samples[AFTER];
}

static struct event_in_run sum_parts(const struct building *building, size_t number)
{
	const struct run_set *runs = building->runs;
	struct event_in_run sum = { 0 };

	for (size_t i = 0; i < runs->events.count; i++) {
		if (building->levels->pairings[i].counted_as != number)
			continue;
		for (size_t run = 0; run < run_count(&runs->counts); run++) {
			sum.samples += runs->events.items[i].parts[run].samples;
			sum.weight += runs->events.items[i].parts[run].weight;
			sum.time += runs->events.items[i].parts[run].time;
		}
	}
	return sum;
}

/*
 * The periods of different events are in different units. So each is made as wide as its number of
 * samples, or beside waits as its time. One that is on one side only would look like a change.
 */
static void choose_scales(struct building *building, struct sentences *notes)
{
	const struct run_event *events = building->runs->events.items;
	size_t count = building->runs->events.count;
	bool any_compared = false;

	for (size_t i = 0; i < count; i++)
		any_compared |= has_both_sides(building, i);
	for (size_t i = 0; i < count; i++)
		building->graph->by_time |= events[i].is_asleep && sum_parts(building, i).samples &&
					    (has_both_sides(building, i) || !any_compared);
	for (size_t i = 0; i < count; i++) {
		struct event_in_run sum = sum_parts(building, i);

		if (sum.weight <= 0)
			continue;
		if (any_compared && !has_both_sides(building, i))
			sentences_add(notes, "The graph leaves out %s, which only one side has.",
				      events[i].name);
		else if (building->graph->by_time && sum.time <= 0)
			sentences_add(notes,
				      "The graph leaves out %s, which does not measure time.",
				      events[i].name);
		else
			building->scales[i] =
				(building->graph->by_time ? sum.time : (double)sum.samples) /
				sum.weight;
	}
}

static struct amount scaled_amount(const struct building *building, const struct run_stack *stack)
{
	double scale = building->scales[building->levels->pairings[stack->event].counted_as];

	return (struct amount){ stack->amount.samples, stack->amount.weight * scale,
				stack->amount.squares * scale * scale };
}

static void add_stacks(struct building *building, struct sentences *notes)
{
	const struct run_set *runs = building->runs;
	struct level_path path = { 0 };

	for (size_t i = 0; i < runs->stacks.count; i++) {
		const struct run_stack *stack = &runs->stacks.items[i];
		struct amount amount = scaled_amount(building, stack);

		if (stack->left_out)
			sentences_add(notes, "The graph's shares are of what the filters keep.");
		if (stack->left_out || amount.weight <= 0 ||
		    !levels_read_path(building->levels, stack, &path))
			continue;
		building->stack_numbers[i] = profile_add_stack(
			&building->graph->profile, runs->events.items[path.event].name,
			&(struct stack){ .frames = path.frames.items, .count = path.frames.count });
		basis_add(&building->basis, stack->run, &amount);
	}
	level_path_free(&path);
}

static void sum_nodes(struct building *building)
{
	const struct profile *profile = &building->graph->profile;
	uint32_t *node_of_stack = heap_zeroed(profile->stacks.count, sizeof(*node_of_stack));

	for (uint32_t node = 0; node < profile->nodes.count; node++)
		node_of_stack[profile_stack_of(profile, node)] = node;
	for (size_t i = 0; i < building->runs->stacks.count; i++) {
		const struct run_stack *stack = &building->runs->stacks.items[i];
		struct amount amount = scaled_amount(building, stack);

		if (!building->stack_numbers[i])
			continue;
		for (uint32_t node = node_of_stack[building->stack_numbers[i]];;
		     node = profile->nodes.items[node].parent) {
			figure_add(&building->graph->nodes[node].figure, &building->basis,
				   stack->run, &amount);
			if (profile->steps.items[profile->nodes.items[node].first_step].kind ==
			    NODE_CUT)
				figure_add(&building->cut, &building->basis, stack->run, &amount);
			if (node == CALL_TREE_ROOT)
				break;
		}
	}
	free(node_of_stack);
}

static void judge_nodes(struct building *building)
{
	struct diff_graph *graph = building->graph;
	struct basis relative = building->basis;
	double shares = 0;

	relative.absolute = false;

	struct share_change cut = figure_change(&building->cut, &relative, NOISE_RISK);

	for (size_t i = 0; i < graph->profile.nodes.count; i++)
		shares += figure_mean_share(&graph->nodes[i].figure, &building->basis);
	for (size_t i = 0; i < graph->profile.nodes.count; i++) {
		struct graph_node *node = &graph->nodes[i];
		double part = figure_mean_share(&node->figure, &building->basis) / fmax(shares, 1);

		node->change = figure_change(&node->figure, &building->basis, NOISE_RISK * part);
		change_allow_for_cuts(&node->change, &cut);
		if (change_is_real(&node->change))
			graph->full_change = fmax(graph->full_change, fabs(node->change.points));
	}
}

void diff_graph_make(struct diff_graph *graph, struct comparison *comparison,
		     const struct notifier *notifier)
{
	const struct run_set *runs = comparison->runs;
	struct building building = {
		.graph = graph,
		.runs = runs,
		.levels = &comparison->levels,
		.scales = heap_zeroed(runs->events.count + 1, sizeof(double)),
		.stack_numbers = heap_zeroed(runs->stacks.count + 1, sizeof(uint32_t)),
	};

	*graph = (struct diff_graph){ .full_change = NOTABLE_CHANGE };
	profile_start(&graph->profile);
	basis_start(&building.basis, &runs->counts, comparison->absolute);
	choose_scales(&building, &comparison->notes);
	add_stacks(&building, &comparison->notes);
	graph->profile.waits = graph->by_time;
	profile_complete(&graph->profile, MEASURE_SAMPLES, MEASURE_SAMPLES, notifier);
	graph->nodes = heap_zeroed(graph->profile.nodes.count, sizeof(*graph->nodes));
	sum_nodes(&building);
	judge_nodes(&building);
	basis_free(&building.basis);
	free(building.scales);
	free(building.stack_numbers);
}

void diff_graph_free(struct diff_graph *graph)
{
	profile_free(&graph->profile);
	free(graph->nodes);
}

double diff_graph_width(const struct diff_graph *graph, uint32_t node)
{
	const double *own = graph->nodes[node].change.shares;
	const double *all = graph->nodes[graph->profile.top].change.shares;

	return all[BEFORE] + all[AFTER] > 0
		       ? (own[BEFORE] + own[AFTER]) / (all[BEFORE] + all[AFTER])
		       : 0;
}

double diff_graph_tint(const struct diff_graph *graph, uint32_t node)
{
	const struct share_change *change = &graph->nodes[node].change;

	if (!change_is_real(change))
		return 0;
	return copysign(sqrt(fabs(change->points) / graph->full_change), change->points);
}

void diff_graph_describe(const struct diff_graph *graph, uint32_t node, char *out, size_t size)
{
	const struct amount *sides = graph->nodes[node].figure.sides;
	const struct share_change *change = &graph->nodes[node].change;
	bool unchanged = fabs(change->points) < 0.005;
	char amounts[64], doubt[48] = "";

	if (graph->by_time)
		text_format(amounts, sizeof(amounts), "%s to %s",
			    format_duration((uint64_t)fmin(sides[BEFORE].weight, 1e19)).text,
			    format_duration((uint64_t)fmin(sides[AFTER].weight, 1e19)).text);
	else
		text_format(amounts, sizeof(amounts), "%" PRIu64 " to %" PRIu64 " samples",
			    sides[BEFORE].samples, sides[AFTER].samples);
	if (isinf(change->noise))
		text_copy(doubt, sizeof(doubt), ", not compared");
	else if (!unchanged && !change_is_real(change))
		text_format(doubt, sizeof(doubt), ", within noise of %.2f%%", change->noise);
	text_format(out, size, "%s, %.2f%% to %.2f%%, %+.2f%%%s", amounts, change->shares[BEFORE],
		    change->shares[AFTER], unchanged ? 0 : change->points, doubt);
}
