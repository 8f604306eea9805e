/*
 * Where threads slept, by time: a row for each thread name, state and stack, with the time that
 * they then waited for a CPU.
 */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "host/output/report/report.h"
#include "host/output/report/waits.h"

/* The report points out a wait for a CPU that is this long, or a sum that is such a share too. */
#define NOTABLE_READY MILLISECOND
#define NOTABLE_READY_PERCENT 10

struct sleep_summary {
	struct wait_summary waits; /* a group's `marked` counts the sleeps without a wake-up */
	struct ranking ready;	   /* after the other sleeps, under the keys of the groups */
	uint64_t without_wake_up;
	bool has_samples_of_perf; /* of `perf record --off-cpu`, which are shown as a profile */
};

struct sleep_row {
	struct rank sleeps;
	struct rank ready;
};

#define READY_FIELD(name) offsetof(struct sleep_row, ready.name)

/* What the sleeps must have for a column to be shown. */
enum column_need {
	ALWAYS,
	IF_COUNTED,
	IF_READY,
	IF_MARKED,
};

static const struct {
	enum column_need need;
	struct column column;
} columns[] = {
	{ ALWAYS, { "percent", "Share", COLUMN_SHARE, RANK_FIELD(sum) } },
	{ ALWAYS, { "duration", "Time", COLUMN_DURATION, RANK_FIELD(sum) } },
	{ IF_COUNTED, { "count", "Count", COLUMN_COUNT, RANK_FIELD(count) } },
	{ ALWAYS, { "longest", "Longest", COLUMN_DURATION, RANK_FIELD(largest) } },
	{ IF_READY, { "ready", "Ready", COLUMN_DURATION, READY_FIELD(sum) } },
	{ IF_READY, { "longest_ready", "Max ready", COLUMN_DURATION, READY_FIELD(largest) } },
	{ IF_MARKED, { "including_ready", "No wake-up", COLUMN_COUNT, RANK_FIELD(marked) } },
	{ ALWAYS, { "state", "State", COLUMN_TEXT, RANK_FIELD(labels[1]) } },
	{ ALWAYS, { "comm", "Thread", COLUMN_TEXT, RANK_FIELD(labels[2]) } },
	{ ALWAYS, { "symbol", "Where", COLUMN_TEXT, RANK_FIELD(labels[0]) } },
};

/* In a static program only names tell: those that C reserves, and that of musl's system calls. */
static bool is_in_c_library(const struct frame *frame)
{
	static const char *const prefixes[] = { "libc.", "libc-", "libpthread", "ld-musl" };
	const char *module = module_label(frame->function->module);
	const char *name = frame->function->name;

	if (name && (text_after(name, "__") || text_equal(name, "sccp")))
		return true;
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
	struct sleep_summary *summary = state;
	struct wait_summary *waits = &summary->waits;
	struct ranking *groups = &waits->groups;
	struct label_buffer buffer;

	if (resolved->type != RESOLVED_OFF_CPU) {
		summary->has_samples_of_perf |= resolved->includes_ready;
		return;
	}

	uint32_t party = waits_party(waits, resolved->thread, &resolved->stack);
	uint32_t how = string_pool_number(&groups->labels, resolved->text ? resolved->text : "");
	struct rank *group = ranking_find(groups, party, how);

	if (!group->count) {
		ranking_label(groups, group, 0, telling_place(&resolved->stack, &buffer));
		ranking_label(groups, group, 1, resolved->text);
		ranking_label(groups, group, 2, thread_label(resolved->thread, &buffer));
	}
	waits_count(waits, group, resolved);
	summary->without_wake_up += resolved->includes_ready;
	if (resolved->has_ready)
		ranking_count(&summary->ready, ranking_find(&summary->ready, party, how),
			      resolved->ready, false);
}

/* `shown` gets the columns and their end. */
static void choose_columns(const struct sleep_summary *summary, const struct view *view,
			   struct column *shown)
{
	const bool is_met[] = {
		[ALWAYS] = true,
		[IF_COUNTED] = !summary->waits.are_estimates,
		[IF_READY] = summary->ready.count,
		/* If no sleep has a wake-up, one line of text says so. */
		[IF_MARKED] = summary->without_wake_up && (summary->ready.count || view->as_json),
	};

	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		if (is_met[columns[i].need])
			*shown++ = columns[i].column;
	}
	*shown = (struct column){ 0 };
}

/* In the order of the groups, on the heap. */
static struct sleep_row *make_rows(struct sleep_summary *summary)
{
	const struct ranking *groups = &summary->waits.groups;
	struct sleep_row *rows = heap_zeroed(groups->ranks.count, sizeof(*rows));

	for (size_t i = 0; i < groups->ranks.count; i++) {
		const struct rank *group = &groups->ranks.items[i];

		rows[i].sleeps = *group;
		rows[i].ready = *ranking_find(&summary->ready, group->key[0], group->key[1]);
	}
	return rows;
}

static bool has_notable_ready(const struct sleep_row *row)
{
	return row->ready.largest >= NOTABLE_READY ||
	       (row->ready.sum >= NOTABLE_READY &&
		percent_of(row->ready.sum, row->ready.sum + row->sleeps.sum) >=
			NOTABLE_READY_PERCENT);
}

static void point_out_ready(struct view *view, const struct sleep_row *rows, size_t count)
{
	const struct sleep_row *worst = NULL;

	for (const struct sleep_row *row = rows; row < rows + count; row++) {
		if (has_notable_ready(row) && (!worst || row->ready.largest > worst->ready.largest))
			worst = row;
	}
	if (!worst)
		return;
	view_gap(view);
	view_line(view, "Once woken in %s, %s waited up to %s for a CPU, and %s in all.",
		  worst->sleeps.labels[0], worst->sleeps.labels[2],
		  format_duration(worst->ready.largest).text,
		  format_duration(worst->ready.sum).text);
	view_line(view, "To see what had the CPU, give --sched to record and to report.");
}

static void point_out_missing_wake_ups(const struct sleep_summary *summary, struct view *view)
{
	if (!summary->without_wake_up && !summary->has_samples_of_perf)
		return;
	if (view->as_json) {
		json_bool(&view->json, "off_cpu_includes_ready", true);
		return;
	}
	view_gap(view);
	if (summary->ready.count)
		view_line(view,
			  "For %" PRIu64
			  " of the sleeps no wake-up was seen, so their times include "
			  "the wait for a CPU.",
			  summary->without_wake_up);
	else
		view_line(view, "No wake-ups were recorded, so times off the CPU include the wait "
				"for a CPU.");
}

static bool off_cpu_show(void *state, struct view *view)
{
	struct sleep_summary *summary = state;
	struct column shown[COUNT_OF(columns) + 1];

	choose_columns(summary, view, shown);

	struct table table = ranking_table(&summary->waits.groups, "off_cpu", shown);

	if (!table.count) {
		point_out_missing_wake_ups(summary, view);
		return false;
	}

	struct sleep_row *rows = make_rows(summary);

	table.rows = rows;
	table.row_size = sizeof(*rows);
	waits_show_table(&summary->waits, view, "Off the CPU", &table);
	point_out_ready(view, rows, table.count);
	point_out_missing_wake_ups(summary, view);
	waits_show_stacks(&summary->waits, view);
	free(rows);
	return true;
}

static void off_cpu_release(void *state)
{
	struct sleep_summary *summary = state;

	waits_release(&summary->waits);
	ranking_free(&summary->ready);
}

const struct report_section off_cpu_section = {
	.topics = TOPIC_USUAL,
	.needs = WAITS_NEEDS,
	.state_size = sizeof(struct sleep_summary),
	.add = off_cpu_add,
	.show = off_cpu_show,
	.release = off_cpu_release,
};
