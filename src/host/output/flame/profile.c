#include "host/output/flame/profile.h"

#include <inttypes.h>

#include "base/text.h"
#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"
#include "host/output/common/sample_facts.h"

void profile_start(struct profile *profile)
{
	*profile = (struct profile){ 0 };
	*VECTOR_ADD(&profile->nodes) = (struct profile_node){ .kind = NODE_GROUP };
}

static uint32_t enter(struct profile *profile, uint32_t parent, uint32_t name, enum node_kind kind)
{
	uint32_t node = call_tree_child(&profile->tree, parent, name);

	if (node == profile->nodes.count)
		*VECTOR_ADD(&profile->nodes) = (struct profile_node){ .kind = kind };
	return node;
}

static uint32_t enter_group(struct profile *profile, uint32_t parent, const char *name)
{
	return enter(profile, parent, string_pool_number(&profile->names, name), NODE_GROUP);
}

static uint32_t function_name(struct profile *profile, const struct function *function)
{
	uint32_t *known = BY_ID(&profile->function_names, function->id);
	struct label_buffer buffer;

	if (!*known)
		*known = 1 + string_pool_number(&profile->names, function_label(function, &buffer));
	return *known - 1;
}

static enum node_kind frame_kind(const struct frame *frame, bool waiting)
{
	if (frame->cut)
		return NODE_CUT;
	if (waiting)
		return NODE_WAITING;
	if (frame->kernel)
		return NODE_KERNEL;
	return frame->inlined ? NODE_INLINED : NODE_USER;
}

void profile_add(struct profile *profile, const struct resolved *resolved)
{
	bool waiting = resolved->type == RESOLVED_OFF_CPU || resolved->type == RESOLVED_LOCK;
	struct weights weights = { .time = resolved->duration };
	struct label_buffer buffer;

	profile->lost += resolved->lost_count;
	if (!waiting && resolved->type != RESOLVED_SAMPLE)
		return;
	if (!waiting)
		weights = (struct weights){ 1, resolved->period, sample_duration(resolved), 0 };
	profile->waits += waiting;
	profile->untimed_samples += !waiting && !weights.time;

	uint32_t node = enter_group(profile, CALL_TREE_ROOT, event_label(resolved));

	if (!waiting) {
		struct periods *periods =
			BY_ID(&profile->periods, profile->tree.nodes.items[node].key);

		periods_add(periods, resolved->period);
		profile->periods_differ |= periods->differ;
	}
	if (!profile->merge_threads)
		node = enter_group(profile, node, thread_label(resolved->thread, &buffer));
	for (size_t i = resolved->stack.count; i-- > 0;) {
		const struct frame *frame = resolved->stack.frames[i];

		node = enter(profile, node, function_name(profile, frame->function),
			     frame_kind(frame, waiting));
	}
	weights_add(&profile->nodes.items[node].self, &weights);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(**(char **const *)a, **(char **const *)b);
}

/* Links each node to its parent, taking the names from last to first. */
static void link_children(struct profile *profile)
{
	size_t name_count = profile->names.strings.count;
	char ***sorted = heap_zeroed(name_count + 1, sizeof(*sorted));
	uint32_t *first_with_name = heap_zeroed(name_count + 1, sizeof(*first_with_name));
	struct profile_node *nodes = profile->nodes.items;

	for (size_t i = 0; i < name_count; i++)
		sorted[i] = &profile->names.strings.items[i];
	qsort(sorted, name_count, sizeof(*sorted), compare_names);
	for (uint32_t node = 1; node < profile->nodes.count; node++) {
		uint32_t *first = &first_with_name[profile->tree.nodes.items[node].key];

		nodes[node].next_sibling = *first; /* for now, the next of the same name */
		*first = node;
	}
	for (size_t i = name_count; i-- > 0;) {
		uint32_t next = first_with_name[sorted[i] - profile->names.strings.items];

		for (uint32_t node = next; node; node = next) {
			struct profile_node *parent =
				&nodes[profile->tree.nodes.items[node].parent];

			next = nodes[node].next_sibling;
			nodes[node].next_sibling = parent->first_child;
			parent->first_child = node;
		}
	}
	free(first_with_name);
	free(sorted);
}

/* The only event that has any weight, or else the root. */
static uint32_t find_top(const struct profile *profile)
{
	const struct profile_node *nodes = profile->nodes.items;
	uint32_t top = CALL_TREE_ROOT;

	for (uint32_t event = nodes->first_child; event; event = nodes[event].next_sibling) {
		if (!profile_weigh(profile, &nodes[event].total))
			continue;
		if (top)
			return CALL_TREE_ROOT;
		top = event;
	}
	return top;
}

static void sum_totals(struct profile *profile)
{
	struct profile_node *nodes = profile->nodes.items;

	for (size_t node = 0; node < profile->nodes.count; node++)
		nodes[node].total = nodes[node].self;
	for (size_t node = profile->nodes.count; node-- > 1;)
		weights_add(&nodes[profile->tree.nodes.items[node].parent].total,
			    &nodes[node].total);
}

/* Where a node lies among the periods of its event, laid end to end with each subtree in a run. */
struct period_run {
	uint32_t event;
	uint64_t next; /* where its next child starts */
};

/* Shares each event's samples and time out among its stacks, by their periods. */
static void weigh_by_period(struct profile *profile)
{
	struct profile_node *nodes = profile->nodes.items;
	const struct call_node *tree = profile->tree.nodes.items;
	struct period_run *places = heap_zeroed(profile->nodes.count, sizeof(*places));
	uint64_t grain = profile->periods_differ ? max_u64(profile->grain, 1) : 1;

	for (uint32_t node = 1; node < profile->nodes.count; node++) {
		struct period_run *parent = &places[tree[node].parent];
		struct weights *self = &nodes[node].self;
		uint32_t event = parent->event ? parent->event : node;
		uint64_t start = parent->event ? parent->next : 0;
		const struct weights *whole = &nodes[event].total;

		parent->next += nodes[node].total.period;
		places[node] = (struct period_run){ event, start + self->period };
		self->weighed = self->samples * grain;
		if (!BY_ID(&profile->periods, tree[event].key)->differ)
			continue;
		self->weighed = amount_shared_out(whole->samples * grain, start, self->period,
						  whole->period);
		if (whole->time != whole->period)
			self->time =
				amount_shared_out(whole->time, start, self->period, whole->period);
	}
	free(places);
}

void profile_complete(struct profile *profile, enum measure asked, enum measure usual,
		      const struct notifier *notifier)
{
	sum_totals(profile);
	weigh_by_period(profile);
	sum_totals(profile);
	link_children(profile);
	profile->measure = asked ? asked : profile->waits ? MEASURE_TIME : usual;
	profile->top = find_top(profile);
	/* The periods of different events are in different units. */
	if (!asked && profile->measure == MEASURE_PERIOD && !profile->top)
		profile->measure = MEASURE_WEIGHED;
	if (profile->measure == MEASURE_TIME && profile->untimed_samples)
		notify(notifier,
		       "%" PRIu64 " samples are left out, since their event does not measure time\n"
		       "--weight samples shows them",
		       profile->untimed_samples);
	if (profile->nodes.count == 1)
		notify(notifier, "there are no samples to show\n"
				 "check the filters, and 'perflet info' for what was recorded");
}

void profile_free(struct profile *profile)
{
	call_tree_free(&profile->tree);
	string_pool_free(&profile->names);
	free(profile->nodes.items);
	free(profile->periods.items);
	free(profile->function_names.items);
}
