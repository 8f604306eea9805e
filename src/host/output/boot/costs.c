#include "host/output/boot/costs.h"

#include "base/sort.h"
#include "base/text.h"
#include "host/output/common/by_id.h"

#define PATH_DEPTH 6

static uint64_t less(uint64_t value, uint64_t part)
{
	return value - min_u64(value, part);
}

/*
 * Whether the parent was waiting for this process to end. A parent that fell asleep before switches
 * were recorded counts as waiting, and so does one of which there are only samples.
 */
static bool was_waited_for(const struct boot_process *process)
{
	const struct boot_process *parent = process->parent;

	if (!process->ended || !parent || parent->end < process->end)
		return false;
	if (parent->is_sampled)
		return true;

	const struct span *spans = parent->spans.items;
	size_t low = 0, high = parent->spans.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (spans[middle].end < process->end)
			low = middle + 1;
		else
			high = middle;
	}
	return low == parent->spans.count || spans[low].start > process->end ||
	       (spans[low].activity != ACTIVITY_EVENT && spans[low].activity != ACTIVITY_TIMER &&
		spans[low].activity != ACTIVITY_CPU);
}

static uint64_t time_without_children(const struct boot_process *process)
{
	uint64_t own = process->end - process->start, covered = process->start;

	for (const struct boot_process *child = process->first_child; child;
	     child = child->next_sibling) {
		if (child->end > process->end)
			continue;
		own = less(own, less(child->end, max_u64(child->start, covered)));
		covered = max_u64(covered, child->end);
	}
	return own;
}

static uint64_t cost_of(const struct boot_process *process)
{
	uint64_t work = process->totals[ACTIVITY_CPU] + process->totals[ACTIVITY_IO];

	if (was_waited_for(process))
		return max_u64(
			work, less(time_without_children(process), process->totals[ACTIVITY_PIPE]));
	return work + (process->ended ? process->totals[ACTIVITY_TIMER] : 0);
}

static uint32_t path_number(struct costs *costs, const struct boot_process *process)
{
	const char *names[PATH_DEPTH] = { process->name };
	char path[1024] = "";
	size_t count = 1;

	for (; process->parent && count < PATH_DEPTH; process = process->parent)
		names[count++] = boot_process_name_at(process->parent, process->start);
	while (count--) {
		size_t used = strlen(path);

		text_format(path + used, sizeof(path) - used, "%s%s", names[count],
			    count ? " > " : "");
	}
	return string_pool_number(&costs->paths, path);
}

static void add_process(struct costs *costs, const struct boot_process *process)
{
	uint32_t number = path_number(costs, process);
	struct cost *cost = BY_ID(&costs->items, number);
	uint64_t time = cost_of(process);

	cost->path = costs->paths.strings.items[number];
	cost->cpu += process->totals[ACTIVITY_CPU];
	cost->io_wait += process->totals[ACTIVITY_IO];
	cost->runs++;
	cost->time += time;
	if (!cost->dearest || time > cost->dearest_time) {
		cost->dearest = process;
		cost->dearest_time = time;
	}
	/* A process that never ends and sleeps over and over is polling, and holds nothing up. */
	if (process->parent && !process->parent->ended)
		cost->time = max_u64(cost->dearest_time, cost->cpu + cost->io_wait);
}

static int compare_costs(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;

	return a->time != b->time ? compare_u64(b->time, a->time) : strcmp(a->path, b->path);
}

void costs_compute(struct costs *costs, const struct timeline *timeline)
{
	const struct boot_process *init = NULL;
	unsigned depth = 0;
	uint64_t others = 0;

	for (const struct boot_process *process = timeline->first_root; process;
	     process = timeline_next(process, &depth)) {
		if (process->thread->pid == 1)
			init = process;
		else if (!process->programs.count && text_after(process->name, "perflet"))
			costs->recorder_cpu += process->totals[ACTIVITY_CPU];
		else
			add_process(costs, process);
	}
	for (size_t i = 0; i < costs->items.count; i++)
		others += costs->items.items[i].time;
	if (timeline->is_polled) /* which never samples the recorder */
		costs->recorder_cpu = timeline->recorder_cpu;
	costs->init_cpu = init ? init->totals[ACTIVITY_CPU] : 0;
	if (init && cost_of(init) > others)
		add_process(costs, init);
	if (costs->items.count)
		qsort(costs->items.items, costs->items.count, sizeof(struct cost), compare_costs);
}

void costs_free(struct costs *costs)
{
	free(costs->items.items);
	string_pool_free(&costs->paths);
}

static uint64_t time_of(const struct timeline *timeline, size_t node)
{
	return node < timeline->stack_times.count ? timeline->stack_times.items[node] : 0;
}

/* Gives the root if the node has no child. */
static uint32_t heaviest_child(const struct timeline *timeline, uint32_t parent)
{
	const struct call_node *nodes = timeline->stacks.nodes.items;
	uint32_t heaviest = CALL_TREE_ROOT;

	for (uint32_t node = parent + 1; node < timeline->stacks.nodes.count; node++) {
		if (nodes[node].parent == parent &&
		    time_of(timeline, node) > time_of(timeline, heaviest))
			heaviest = node;
	}
	return heaviest;
}

static uint32_t find_child(const struct call_tree *tree, uint32_t parent, uint32_t key)
{
	for (uint32_t node = parent + 1; node < tree->nodes.count; node++) {
		if (tree->nodes.items[node].parent == parent && tree->nodes.items[node].key == key)
			return node;
	}
	return CALL_TREE_ROOT;
}

/* If nobody waited for a process, its idle sleep is not blamed on it. */
static uint32_t blamed_activity(const struct cost *cost, const struct timeline *timeline)
{
	const struct call_tree *tree = &timeline->stacks;
	uint32_t process = find_child(tree, CALL_TREE_ROOT, cost->dearest->thread->id);
	uint32_t heaviest = CALL_TREE_ROOT;

	for (uint32_t activity = 0; process && activity < ACTIVITY_COUNT; activity++) {
		uint32_t node = find_child(tree, process, activity);
		bool counts = activity <= ACTIVITY_IO ||
			      (activity == ACTIVITY_TIMER && cost->dearest->ended) ||
			      (activity >= ACTIVITY_EVENT && was_waited_for(cost->dearest));

		if (counts && time_of(timeline, node) > time_of(timeline, heaviest))
			heaviest = node;
	}
	return heaviest;
}

void cost_find_stack(const struct cost *cost, const struct timeline *timeline,
		     struct cost_stack *stack)
{
	const struct call_node *nodes = timeline->stacks.nodes.items;
	uint32_t node = blamed_activity(cost, timeline);
	uint64_t least = time_of(timeline, node) / 10;

	stack->count = 0;
	if (!node)
		return;
	stack->activity = nodes[node].key;
	while (stack->count < MOST_COST_FRAMES && (node = heaviest_child(timeline, node)) &&
	       (time_of(timeline, node) >= least || !stack->count)) {
		stack->frames[stack->count] = timeline->frames.items[nodes[node].key];
		stack->times[stack->count++] = time_of(timeline, node);
	}
}
