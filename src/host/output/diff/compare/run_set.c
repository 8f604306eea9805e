#include "host/output/diff/compare/run_set.h"

#include "base/text.h"
#include "host/output/common/by_id.h"
#include "host/output/common/sample_facts.h"

#define NO_LABEL UINT32_MAX

static uint32_t event_number(struct run_set *runs, const char *name)
{
	for (uint32_t i = 0; i < runs->events.count; i++) {
		if (text_equal(runs->events.items[i].name, name))
			return i;
	}
	*VECTOR_ADD(&runs->events) = (struct run_event){
		.name = string_pool_add(&runs->labels, name),
		.parts = heap_zeroed(run_count(&runs->counts), sizeof(struct event_in_run)),
	};
	return (uint32_t)runs->events.count - 1;
}

static uint32_t label_number(struct run_set *runs, const char *label)
{
	return label ? string_pool_number(&runs->labels, label) : NO_LABEL;
}

static uint32_t find_place(struct run_set *runs, const struct frame *frame)
{
	uint32_t key = call_tree_child(&runs->place_keys, CALL_TREE_ROOT,
				       2 * frame->function->id + frame->inlined);
	struct label_buffer buffer;

	for (size_t i = 0; i < runs->keys->count; i++) {
		const struct sort_key_kind *kind = runs->keys->items[i].kind;

		if (kind->of_frame)
			key = call_tree_child(&runs->place_keys, key,
					      label_number(runs, kind->of_frame(frame, &buffer)));
	}

	uint32_t *known = BY_ID(&runs->places_by_key, key);

	if (!*known) {
		*VECTOR_ADD(&runs->places) = frame;
		*known = (uint32_t)runs->places.count;
	}
	return *known - 1;
}

static uint32_t enter_frame(void *context, uint32_t parent, const struct frame *frame)
{
	struct run_set *runs = context;
	uint32_t *known = BY_ID(&runs->places_by_frame, frame->id);

	if (!*known)
		*known = find_place(runs, frame) + 1;
	return call_tree_child(&runs->tree, parent, *known - 1);
}

static uint32_t enter_path(struct run_set *runs, uint32_t event, const struct resolved *resolved)
{
	uint32_t node =
		call_tree_child(&runs->tree, CALL_TREE_ROOT, 2 * event + resolved->left_out);
	struct label_buffer buffer;

	for (size_t i = 0; i < runs->keys->count; i++) {
		const struct sort_key *key = &runs->keys->items[i];
		const char *label =
			key->kind->of_sample ? key->kind->of_sample(key, resolved, &buffer) : NULL;

		node = call_tree_child(&runs->tree, node, label_number(runs, label));
	}
	return call_tree_add_stack(&runs->tree, node, resolved->thread, &resolved->stack,
				   enter_frame, runs);
}

static struct run_stack *find_stack(struct run_set *runs, uint32_t event,
				    const struct resolved *resolved)
{
	uint32_t node = enter_path(runs, event, resolved);
	uint32_t *last = BY_ID(&runs->last_stacks, node);

	if (!*last || runs->stacks.items[*last - 1].run != runs->ended) {
		*VECTOR_ADD(&runs->stacks) = (struct run_stack){ .run = runs->ended,
								 .event = event,
								 .node = node,
								 .left_out = resolved->left_out };
		*last = (uint32_t)runs->stacks.count;
	}
	return &runs->stacks.items[*last - 1];
}

void run_set_add(struct run_set *runs, const struct resolved *resolved)
{
	bool is_wait = resolved->type == RESOLVED_OFF_CPU || resolved->type == RESOLVED_LOCK;

	runs->lost[side_of_run(&runs->counts, runs->ended)] += resolved_lost_records(resolved);
	if (!is_wait && resolved->type != RESOLVED_SAMPLE)
		return;

	uint32_t number = event_number(runs, profile_label(resolved));
	struct run_event *event = &runs->events.items[number];
	struct event_in_run *part = &event->parts[runs->ended];
	double weight = (double)(is_wait ? resolved->duration : resolved->period);

	event->is_wait = is_wait;
	event->is_asleep = is_wait || sample_is_off_cpu(resolved);
	event->counts_time = is_wait || sample_counts_time(resolved);
	part->samples++;
	part->weight += weight;
	part->time += is_wait ? weight : (double)sample_duration(resolved);
	part->recorded = true;
	part->has_stacks |= resolved->stack.end != STACK_END_NONE || resolved->stack.count > 1;
	if (!event->is_asleep && resolved->event) {
		part->without_kernel = resolved->event->attr.exclude_kernel;
		event->without_user = resolved->event->attr.exclude_user;
		part->by_ptrace = resolved->event->by_ptrace;
	}
	amount_add(&find_stack(runs, number, resolved)->amount,
		   &(struct amount){ 1, weight, weight * weight });
}

/* A run that never waited has still recorded its waits. */
static void note_recorded_wait(struct run_set *runs, enum resolved_type type)
{
	uint32_t number = event_number(runs, resolved_type_name(type));
	struct run_event *event = &runs->events.items[number];

	event->is_wait = event->is_asleep = event->counts_time = true;
	event->parts[runs->ended].recorded = true;
}

void run_set_end_one(struct run_set *runs, const struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->events.count; i++) {
		const struct stream_event *event = catalog->events.items[i];

		if (event && (event->roles & ROLE_OFF_CPU))
			note_recorded_wait(runs, RESOLVED_OFF_CPU);
		if (event && (event->roles & ROLE_LOCKS))
			note_recorded_wait(runs, RESOLVED_LOCK);
		if (event && (event->roles & ROLE_SAMPLED)) {
			uint32_t number = event_number(runs, event_profile_name(event));

			runs->events.items[number].parts[runs->ended].recorded = true;
		}
	}
	runs->ended++;
}

void run_set_read_path(const struct run_set *runs, const struct run_stack *stack,
		       struct run_path *path)
{
	const struct call_node *nodes = runs->tree.nodes.items;

	path->places.count = 0;
	for (uint32_t node = stack->node; nodes[node].parent != CALL_TREE_ROOT;
	     node = nodes[node].parent)
		*VECTOR_ADD(&path->places) = nodes[node].key;
	for (size_t i = 0; i < runs->keys->count; i++) {
		uint32_t label = path->places.items[--path->places.count];

		path->labels[i] = label == NO_LABEL ? NULL : runs->labels.strings.items[label];
	}
}

void run_set_free(struct run_set *runs)
{
	for (size_t i = 0; i < runs->events.count; i++)
		free(runs->events.items[i].parts);
	free(runs->events.items);
	free(runs->stacks.items);
	free(runs->places.items);
	free(runs->places_by_key.items);
	free(runs->places_by_frame.items);
	free(runs->last_stacks.items);
	call_tree_free(&runs->tree);
	call_tree_free(&runs->place_keys);
	string_pool_free(&runs->labels);
}
