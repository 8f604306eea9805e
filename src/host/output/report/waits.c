#include "host/output/report/waits.h"

#include <inttypes.h>

#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"
#include "host/output/common/by_id.h"

/* Text shows this much; JSON has everything. */
#define TEXT_GROUPS 5
#define TEXT_PARTIES 3
#define TEXT_KERNEL_FRAMES 8
#define TEXT_USER_FRAMES 12

uint32_t waits_party(struct wait_summary *waits, const struct thread *thread,
		     const struct stack *stack)
{
	struct label_buffer buffer;
	uint32_t name = string_pool_number(&waits->thread_names, thread_label(thread, &buffer));

	for (size_t i = 0; i < stack->count; i++)
		*BY_ID(&waits->frames, stack->frames[i]->function->id) = stack->frames[i];
	return call_tree_add_functions(
		&waits->stacks, call_tree_child(&waits->stacks, CALL_TREE_ROOT, name), stack);
}

static uint64_t group_number(struct wait_summary *waits, const struct rank *group)
{
	union map_value *slot = map_slot(&waits->group_numbers, group->key[0], group->key[1]);

	if (!slot->number)
		slot->number = waits->groups.ranks.count;
	return slot->number;
}

void waits_count(struct wait_summary *waits, struct rank *group, const struct resolved *resolved)
{
	uint64_t number = group_number(waits, group), duration = resolved->duration;
	uint32_t party = waits_party(waits, resolved->thread, &resolved->stack);

	waits->are_estimates |= resolved->is_estimate;
	ranking_count(&waits->groups, group, duration, resolved->includes_ready);
	ranking_count(&waits->waiters, ranking_find(&waits->waiters, number, party), duration,
		      false);
	if (!resolved->waker)
		return;
	party = waits_party(waits, resolved->waker, &resolved->waker_stack);
	ranking_count(&waits->wakers, ranking_find(&waits->wakers, number, party), duration, false);
}

/* Steps outward from a party's innermost frame. Gives NULL at its thread. */
static const struct frame *next_frame(const struct wait_summary *waits, uint64_t *node)
{
	struct call_node at = waits->stacks.nodes.items[*node];

	if (at.parent == CALL_TREE_ROOT)
		return NULL;
	*node = at.parent;
	return waits->frames.items[at.key];
}

static const char *thread_name(const struct wait_summary *waits, uint64_t node)
{
	while (next_frame(waits, &node))
		;
	return waits->thread_names.strings.items[waits->stacks.nodes.items[node].key];
}

static void put_party(const struct wait_summary *waits, struct json *json, const struct rank *party)
{
	uint64_t node = party->key[1];
	struct label_buffer buffer;

	json_begin_object(json, NULL);
	json_text(json, "comm", thread_name(waits, node));
	if (!waits->are_estimates)
		json_unsigned(json, "count", party->count);
	json_unsigned(json, "duration", party->sum);
	json_begin_array(json, "stack");
	for (const struct frame *frame; (frame = next_frame(waits, &node));)
		json_text(json, NULL, function_label(frame->function, &buffer));
	json_end_array(json);
	json_end_object(json);
}

/* What follows a time in the text. */
static const char *count_text(const struct wait_summary *waits, uint64_t count,
			      struct label_buffer *buffer)
{
	if (waits->are_estimates)
		return ", by sampling";
	text_format(buffer->text, sizeof(buffer->text), " in %" PRIu64 " waits", count);
	return buffer->text;
}

static void print_party(const struct wait_summary *waits, struct view *view, const char *role,
			const struct rank *party)
{
	uint64_t node = party->key[1];
	size_t seen[2] = { 0 };
	struct label_buffer buffer;

	view_line(view, "  %s %s: %s%s", role, thread_name(waits, node),
		  format_duration(party->sum).text, count_text(waits, party->count, &buffer));
	for (const struct frame *frame; (frame = next_frame(waits, &node));) {
		size_t limit = frame->kernel ? TEXT_KERNEL_FRAMES : TEXT_USER_FRAMES;
		size_t place = seen[frame->kernel]++;

		if (place < limit)
			view_line(view, "      %s%s", function_label(frame->function, &buffer),
				  frame->kernel ? " [kernel]" : "");
		else if (place == limit)
			view_line(view, "      ...");
	}
}

static void show_parties(const struct wait_summary *waits, struct view *view,
			 const struct ranking *parties, uint64_t group)
{
	const struct rank *ranks = parties->ranks.items;
	size_t first = count_up_to(ranks, parties->ranks.count, sizeof(*ranks), group - 1);
	size_t end = count_up_to(ranks, parties->ranks.count, sizeof(*ranks), group);
	bool wakers = parties == &waits->wakers;

	view_begin_list(view, wakers ? "wakers" : "waiters");
	for (size_t i = first; i < end; i++) {
		if (view->as_json)
			put_party(waits, &view->json, &ranks[i]);
		else if (i - first < TEXT_PARTIES)
			print_party(waits, view, wakers ? "woken by" : "waiter", &ranks[i]);
	}
	view_end_list(view);
}

static void show_details(struct view *view, const void *row, void *context)
{
	const struct rank *group = row;
	struct wait_summary *waits = context;
	uint64_t number = group_number(waits, group);

	view_heading(view, "%s, %.2f%%: %s", format_duration(group->sum).text,
		     percent_of(group->sum, waits->groups.sum), group->labels[0]);
	show_parties(waits, view, &waits->waiters, number);
	show_parties(waits, view, &waits->wakers, number);
}

static int compare_parties(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	if (a->key[0] != b->key[0])
		return compare_u64(a->key[0], b->key[0]);
	return a->sum != b->sum ? compare_u64(b->sum, a->sum) : compare_u64(a->key[1], b->key[1]);
}

static void sort_by_group(struct ranking *parties)
{
	if (parties->ranks.count)
		qsort(parties->ranks.items, parties->ranks.count, sizeof(struct rank),
		      compare_parties);
}

void waits_show_table(struct wait_summary *waits, struct view *view, const char *title,
		      struct table *table)
{
	struct label_buffer buffer;

	sort_by_group(&waits->waiters);
	sort_by_group(&waits->wakers);
	table->put_details = show_details;
	table->context = waits;
	view_heading(view, "%s: %s%s", title, format_duration(waits->groups.sum).text,
		     count_text(waits, waits->groups.count, &buffer));
	table_show(view, table);
}

void waits_show_stacks(struct wait_summary *waits, struct view *view)
{
	for (size_t i = 0; !view->as_json && i < waits->groups.ranks.count && i < TEXT_GROUPS; i++)
		show_details(view, &waits->groups.ranks.items[i], waits);
}

void waits_release(void *state)
{
	struct wait_summary *waits = state;

	ranking_free(&waits->groups);
	ranking_free(&waits->waiters);
	ranking_free(&waits->wakers);
	call_tree_free(&waits->stacks);
	string_pool_free(&waits->thread_names);
	free(waits->frames.items);
	map_free(&waits->group_numbers);
}
