/* Where threads were not running, by time: a row for each thread name, state and stack. */
#include "base/text.h"
#include "host/output/report/report.h"
#include "host/output/report/waits.h"

#define COUNT_COLUMN 2

static const struct column columns[] = {
	{ "percent", "Share", COLUMN_SHARE, RANK_FIELD(sum) },
	{ "duration", "Time", COLUMN_DURATION, RANK_FIELD(sum) },
	[COUNT_COLUMN] = { "count", "Count", COLUMN_COUNT, RANK_FIELD(count) },
	{ "state", "State", COLUMN_TEXT, RANK_FIELD(labels[1]) },
	{ "comm", "Thread", COLUMN_TEXT, RANK_FIELD(labels[2]) },
	{ "symbol", "Where", COLUMN_TEXT, RANK_FIELD(labels[0]) },
	{ 0 },
};

static bool is_in_c_library(const struct frame *frame)
{
	static const char *const prefixes[] = { "libc.", "libc-", "libpthread", "ld-musl" };
	const char *module = module_label(frame->function->module);

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		if (text_after(module, prefixes[i]))
			return true;
	}
	return false;
}

/*
 * Every sleep ends in the kernel and nearly all pass through the C library, so the first frame
 * outside both tells the most.
 */
static const char *telling_place(const struct stack *stack, struct label_buffer *buffer)
{
	const struct frame *best = NULL;

	for (size_t i = 0; i < stack->count; i++) {
		const struct frame *frame = stack->frames[i];

		if (!frame->kernel && !is_in_c_library(frame))
			return function_label(frame->function, buffer);
		if (!best || (best->kernel && !frame->kernel))
			best = frame;
	}
	return best ? function_label(best->function, buffer) : UNKNOWN_LABEL;
}

static void off_cpu_add(void *state, const struct resolved *resolved)
{
	struct wait_summary *waits = state;
	struct ranking *groups = &waits->groups;
	struct label_buffer buffer;

	if (resolved->type != RESOLVED_OFF_CPU)
		return;

	uint32_t party = waits_party(waits, resolved->thread, &resolved->stack);
	uint32_t how = string_pool_number(&groups->labels, resolved->text ? resolved->text : "");
	struct rank *group = ranking_find(groups, party, how);

	if (!group->count) {
		ranking_label(groups, group, 0, telling_place(&resolved->stack, &buffer));
		ranking_label(groups, group, 1, resolved->text);
		ranking_label(groups, group, 2, thread_label(resolved->thread, &buffer));
	}
	waits_count(waits, group, resolved);
}

static bool off_cpu_show(void *state, struct view *view)
{
	struct wait_summary *waits = state;
	struct column shown[COUNT_OF(columns)], *next = shown;

	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		if (!waits->are_estimates || i != COUNT_COLUMN)
			*next++ = columns[i];
	}
	return waits_show(waits, view, "Off the CPU", "off_cpu", shown);
}

const struct report_section off_cpu_section = {
	.topics = TOPIC_USUAL,
	.needs = WAITS_NEEDS,
	.state_size = sizeof(struct wait_summary),
	.add = off_cpu_add,
	.show = off_cpu_show,
	.release = waits_release,
};
