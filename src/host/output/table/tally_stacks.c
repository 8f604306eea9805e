#include "host/output/table/tally_stacks.h"

#include "host/output/common/sample_facts.h"
#include "host/resolve/session/cut_roots.h"

uint32_t tally_stacks_start(struct tally_stacks *stacks, uint32_t group, const struct stack *stack)
{
	return call_tree_child(
		&stacks->paths, call_tree_child(&stacks->paths, CALL_TREE_ROOT, group),
		(uint32_t)stack->end << PATH_MARK_BITS | (stack_is_cut(stack) ? PATH_CUT : 0));
}

uint32_t tally_stacks_step(struct tally_stacks *stacks, uint32_t parent, uint32_t row,
			   const struct frame *frame)
{
	uint32_t key = row << PATH_MARK_BITS | PATH_FRAME;

	if (frame)
		key |= (frame->inlined ? PATH_INLINED : 0) | (frame->guessed ? PATH_GUESSED : 0);
	return call_tree_child(&stacks->paths, parent, key);
}

static uint32_t stack_number(struct tally_stacks *stacks, uint32_t path)
{
	if (!stacks->list.count)
		*VECTOR_ADD(&stacks->list) = (struct tally_stack){ 0 };
	if (path == CALL_TREE_ROOT)
		return LEFT_OUT_STACK;

	union map_value *slot = map_slot(&stacks->numbers, path, 0);

	if (!slot->number) {
		slot->number = stacks->list.count;
		*VECTOR_ADD(&stacks->list) = (struct tally_stack){ .path = path };
	}
	return (uint32_t)slot->number;
}

void tally_stacks_count(struct tally_stacks *stacks, uint32_t path,
			const struct measure_choice *choice, const struct resolved *resolved)
{
	uint32_t number = stack_number(stacks, path);
	struct tally_stack *stack = &stacks->list.items[number];

	stack->samples++;
	if (resolved->type != RESOLVED_SAMPLE) {
		stack->weight += resolved->duration;
	} else if (choice->measure == MEASURE_TIME) {
		stack->weight += time_shares_add(&stacks->time_shares, resolved, number);
		stacks->untimed_samples += !sample_duration(resolved);
	} else if (choice->measure == MEASURE_VALUE) {
		value_sums_add(&stacks->value_sums, choice->name, resolved, number);
	} else {
		stack->weight += choice->measure == MEASURE_SAMPLES ? 1 : resolved->period;
	}
}

void tally_stacks_complete(struct tally_stacks *stacks, enum measure measure)
{
	uint32_t number;
	uint64_t time;

	while (time_shares_next(&stacks->time_shares, &number, &time))
		stacks->list.items[number].weight += time;
	stacks->unit = value_sums_unit(&stacks->value_sums);
	for (number = 0; measure == MEASURE_VALUE && number < stacks->list.count; number++)
		stacks->list.items[number].weight =
			value_sums_weight(&stacks->value_sums, number, stacks->unit);
}

void tally_stacks_free(struct tally_stacks *stacks)
{
	call_tree_free(&stacks->paths);
	free(stacks->list.items);
	map_free(&stacks->numbers);
	time_shares_free(&stacks->time_shares);
	value_sums_free(&stacks->value_sums);
}
