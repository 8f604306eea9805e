#include "host/output/flame/profile.h"

#include <inttypes.h>

#include "base/text.h"
#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"
#include "host/output/common/sample_facts.h"

void profile_start(struct profile *profile)
{
	*profile = (struct profile){ 0 };
	*VECTOR_ADD(&profile->steps) = (struct profile_step){ .kind = NODE_GROUP };
	*VECTOR_ADD(&profile->stacks) = (struct weights){ 0 };
}

void profile_choose(struct profile *profile, const struct measure_choice *choice)
{
	profile->value_key = choice->measure == MEASURE_VALUE ? choice->name : NULL;
}

int profile_check_choice(const struct profile *profile, struct error *err)
{
	if (!profile->value_key || profile->value_sums.summed || profile->steps.count == 1)
		return 0;
	return fail_without_numbers(profile->value_key, profile->value_sums.faults,
				    &profile->value_keys, err);
}

static uint32_t enter(struct profile *profile, uint32_t parent, uint32_t name, enum node_kind kind)
{
	uint32_t step = call_tree_child(&profile->tree, parent, name);

	if (step == profile->steps.count)
		*VECTOR_ADD(&profile->steps) = (struct profile_step){ .kind = kind };
	return step;
}

static uint32_t enter_group(struct profile *profile, uint32_t *last, uint32_t parent,
			    const char *label)
{
	if (!*last || profile->tree.nodes.items[*last].parent != parent ||
	    !text_equal(profile_name(profile, *last), label))
		*last = enter(profile, parent, string_pool_number(&profile->names, label),
			      NODE_GROUP);
	return *last;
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

/* A stack on its way into the tree. */
struct addition {
	struct profile *profile;
	bool waiting;
};

static uint32_t enter_frame(void *context, uint32_t parent, const struct frame *frame)
{
	const struct addition *addition = context;

	return enter(addition->profile, parent, function_name(addition->profile, frame->function),
		     frame_kind(frame, addition->waiting));
}

static uint32_t stack_ending_at(struct profile *profile, uint32_t step)
{
	if (!profile->steps.items[step].stack) {
		profile->steps.items[step].stack = (uint32_t)profile->stacks.count;
		*VECTOR_ADD(&profile->stacks) = (struct weights){ 0 };
	}
	return profile->steps.items[step].stack;
}

void profile_add(struct profile *profile, const struct resolved *resolved)
{
	bool waiting = resolved->type == RESOLVED_OFF_CPU || resolved->type == RESOLVED_LOCK;
	bool asleep = waiting || sample_is_off_cpu(resolved);
	struct weights weights = { .time = resolved->duration };
	struct label_buffer buffer;

	profile->lost += resolved_lost_records(resolved);
	if (!waiting && resolved->type != RESOLVED_SAMPLE)
		return;
	if (!waiting)
		weights = (struct weights){ 1, resolved->period, sample_duration(resolved), 0 };
	profile->waits += asleep;
	profile->untimed_samples += !waiting && !weights.time;

	uint32_t step =
		enter_group(profile, &profile->event_step, CALL_TREE_ROOT, profile_label(resolved));

	if (!waiting) {
		struct periods *periods =
			BY_ID(&profile->periods, profile->tree.nodes.items[step].key);

		periods_add(periods, resolved->period);
		profile->periods_differ |= periods->differ;
	}
	step = enter_group(profile, &profile->thread_step, step,
			   thread_label(resolved->thread, &buffer));
	step = call_tree_add_stack(&profile->tree, step, resolved->thread, &resolved->stack,
				   enter_frame, &(struct addition){ profile, asleep });

	uint32_t stack = stack_ending_at(profile, step);

	if (!waiting)
		weights.time = time_shares_add(&profile->time_shares, resolved, stack);
	if (!waiting && profile->value_key) {
		value_sums_add(&profile->value_sums, profile->value_key, resolved, stack);
		value_keys_note(&profile->value_keys, resolved);
	}
	weights_add(&profile->stacks.items[stack], &weights);
}

uint32_t profile_add_stack(struct profile *profile, const char *event, const struct stack *stack)
{
	uint32_t step = enter_group(profile, &profile->event_step, CALL_TREE_ROOT, event);

	step = call_tree_add_stack(&profile->tree, step, NULL, stack, enter_frame,
				   &(struct addition){ profile, false });

	uint32_t number = stack_ending_at(profile, step);

	profile->stacks.items[number].samples++;
	return number;
}

static uint32_t node_holding(const struct profile *profile, uint32_t step)
{
	size_t low = 0, high = profile->nodes.count - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (profile->nodes.items[middle].last_step < step)
			low = middle + 1;
		else
			high = middle;
	}
	return (uint32_t)low;
}

/* A step's only child is the next step, since a path's new steps are made one after the other. */
static void gather_runs(struct profile *profile)
{
	const struct call_node *tree = profile->tree.nodes.items;
	const struct profile_step *steps = profile->steps.items;
	uint32_t count = (uint32_t)profile->steps.count;
	bool *forks = heap_zeroed(count, sizeof(*forks));

	for (uint32_t step = 1; step < count; step++)
		forks[tree[step].parent] |= tree[step].parent != step - 1;
	*VECTOR_ADD(&profile->nodes) = (struct profile_node){ 0 };
	for (uint32_t step = 1; step < count; step++) {
		uint32_t parent = tree[step].parent;

		if (forks[parent] || steps[parent].stack || steps[parent].kind == NODE_GROUP) {
			struct profile_node run = { .first_step = step,
						    .parent = node_holding(profile, parent) };

			*VECTOR_ADD(&profile->nodes) = run;
		}
		profile->nodes.items[profile->nodes.count - 1].last_step = step;
	}
	free(forks);
}

static uint32_t first_name(const struct profile *profile, uint32_t node)
{
	return profile->tree.nodes.items[profile->nodes.items[node].first_step].key;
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
		uint32_t *first = &first_with_name[first_name(profile, node)];

		nodes[node].next_sibling = *first; /* for now, the next of the same name */
		*first = node;
	}
	for (size_t i = name_count; i-- > 0;) {
		uint32_t next = first_with_name[sorted[i] - profile->names.strings.items];

		for (uint32_t node = next; node; node = next) {
			struct profile_node *parent = &nodes[nodes[node].parent];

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
		nodes[node].total = profile->stacks.items[profile_stack_of(profile, node)];
	for (size_t node = profile->nodes.count; node-- > 1;)
		weights_add(&nodes[nodes[node].parent].total, &nodes[node].total);
}

/* Where a node lies among the periods of its event, laid end to end with each subtree in a run. */
struct period_run {
	uint32_t event;
	uint64_t next; /* where its next child starts */
};

/* Shares each event's samples out among its stacks, by their periods. */
static void weigh_by_period(struct profile *profile)
{
	struct profile_node *nodes = profile->nodes.items;
	struct period_run *places = heap_zeroed(profile->nodes.count, sizeof(*places));
	uint64_t grain = profile->periods_differ ? max_u64(profile->grain, 1) : 1;

	for (uint32_t node = 1; node < profile->nodes.count; node++) {
		struct period_run *parent = &places[nodes[node].parent];
		struct weights *self = &profile->stacks.items[profile_stack_of(profile, node)];
		uint32_t event = parent->event ? parent->event : node;
		uint64_t start = parent->event ? parent->next : 0;
		const struct weights *whole = &nodes[event].total;

		parent->next += nodes[node].total.period;
		places[node] = (struct period_run){ event, start + self->period };
		self->weighed = self->samples * grain;
		if (!BY_ID(&profile->periods, first_name(profile, event))->differ)
			continue;
		self->weighed = amount_shared_out(whole->samples * grain, start, self->period,
						  whole->period);
	}
	free(places);
}

static void weigh_by_value(struct profile *profile, const struct notifier *notifier)
{
	const struct value_sums *sums = &profile->value_sums;

	profile->unit = value_sums_unit(sums);
	for (uint32_t stack = 0; stack < profile->stacks.count; stack++)
		profile->stacks.items[stack].weighed =
			value_sums_weight(sums, stack, profile->unit);
	for (enum value_fault fault = 0; fault < VALUE_FAULT_COUNT; fault++) {
		if (sums->faults[fault])
			notify(notifier, "%s: %" PRIu64 " samples have %s, and weigh nothing",
			       profile->value_key, sums->faults[fault], value_fault_words(fault));
	}
	if (sums->repeated)
		notify(notifier,
		       "%s: the sums are estimates, since %" PRIu64 " samples stand for several",
		       profile->value_key, sums->repeated);
	if (sums->summed && sums->whole.rounded == 0)
		notify(notifier, "%s: every value is 0, so there is nothing to show",
		       profile->value_key);
}

void profile_complete(struct profile *profile, enum measure asked, enum measure usual,
		      const struct notifier *notifier)
{
	uint32_t stack;
	uint64_t time;

	while (time_shares_next(&profile->time_shares, &stack, &time))
		profile->stacks.items[stack].time += time;
	gather_runs(profile);
	sum_totals(profile);
	if (asked == MEASURE_VALUE)
		weigh_by_value(profile, notifier);
	else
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
	free(profile->steps.items);
	free(profile->stacks.items);
	free(profile->nodes.items);
	free(profile->periods.items);
	time_shares_free(&profile->time_shares);
	value_sums_free(&profile->value_sums);
	value_keys_free(&profile->value_keys);
	free(profile->function_names.items);
}
