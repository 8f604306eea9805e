/* How long each thread was ready and did not run, and the stories of the worst delays. */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "host/output/common/frame_json.h"
#include "host/output/report/report.h"
#include "host/output/sched/delay_json.h"
#include "host/output/sched/delay_spread.h"
#include "host/output/sched/delay_text.h"
#include "host/output/table/table.h"

#define USUAL_STORIES 5
#define MOST_STORIES 1000
#define USUAL_HISTOGRAMS 3
#define BAR_WIDTH 40

struct sched_report {
	const struct output_context *context;
	struct delay_spreads spreads;
	struct worst_delays worst;
};

struct spread_row {
	struct thread_spread spread;
	uint64_t tid;
	const char *comm;
	const char *priority;
	struct priority_text priority_text;
};

#define ROW(member) offsetof(struct spread_row, member)

static const struct column columns[] = {
	{ "count", "Count", COLUMN_COUNT, ROW(spread.count) },
	{ "median", "Median", COLUMN_DURATION, ROW(spread.median) },
	{ "p99", "99%", COLUMN_DURATION, ROW(spread.p99) },
	{ "worst", "Worst", COLUMN_DURATION, ROW(spread.worst) },
	{ "duration", "Total", COLUMN_DURATION, ROW(spread.sum) },
	{ "rank", "Rank", COLUMN_TEXT, ROW(priority) },
	{ "tid", "TID", COLUMN_COUNT, ROW(tid) },
	{ "comm", "Thread", COLUMN_TEXT, ROW(comm) },
	{ 0 },
};

static void sched_start(void *state, const struct output_context *context)
{
	const struct report_settings *settings = context->settings;
	struct sched_report *report = state;

	report->context = context;
	report->worst.limit = settings->sched && settings->view.limit
				      ? min_u64(settings->view.limit, MOST_STORIES)
				      : USUAL_STORIES;
}

static void sched_add(void *state, const struct resolved *resolved)
{
	struct sched_report *report = state;

	if (!resolved->delay)
		return;
	if (resolved->type == RESOLVED_DELAY)
		delay_spreads_add(&report->spreads, resolved);

	struct kept_delay *kept = worst_delays_offer(&report->worst, resolved);

	if (kept)
		kept->real_time =
			resolver_real_time(report->context->resolver, kept_delay_start(kept)).time;
}

/* Gives the number of the bar after the last that is not empty. */
static size_t find_bars(const struct thread_spread *spread, size_t *first)
{
	size_t end = SPREAD_BARS;

	for (*first = 0; !spread->bars[*first];)
		++*first;
	while (!spread->bars[end - 1])
		end--;
	return end;
}

static void put_row_details(struct view *view, const void *row, void *context)
{
	const struct thread_spread *spread = &((const struct spread_row *)row)->spread;
	struct json *json = &view->json;
	size_t bar, end = find_bars(spread, &bar);

	(void)context;
	json_signed(json, "pid", (int32_t)spread->thread->pid);
	delay_put_priority(json, spread->priority);
	json_begin_array(json, "histogram");
	for (; bar < end; bar++) {
		json_begin_object(json, NULL);
		json_unsigned(json, "from", spread_bar_start(bar));
		json_unsigned(json, "count", spread->bars[bar]);
		json_end_object(json);
	}
	json_end_array(json);
}

static unsigned binary_digits(uint64_t count)
{
	return count ? 64 - (unsigned)__builtin_clzll(count) : 0;
}

/* The rare delays matter most, so a bar grows with the logarithm of its count. */
static void show_histogram(struct view *view, const struct spread_row *row)
{
	static const char full[BAR_WIDTH + 1] = "########################################";
	size_t bar, end = find_bars(&row->spread, &bar);
	unsigned scale = min_size(BAR_WIDTH / binary_digits(row->spread.count), 3);

	view_heading(view, "Delays of %s (%" PRIu64 "), on a logarithmic scale", row->comm,
		     row->tid);
	for (; bar < end; bar++) {
		const uint64_t *bars = row->spread.bars;
		uint64_t count = bars[bar];

		/* One line stands for all the empty bars in a row. */
		if (!count && !bars[bar - 1])
			continue;
		view_line(view, "  from %9s  %8" PRIu64 "%s%.*s",
			  format_duration(spread_bar_start(bar)).text, count, count ? "  " : "",
			  (int)(binary_digits(count) * scale), full);
	}
}

static bool has_story(const struct sched_report *report, const struct thread *thread)
{
	for (size_t i = 0; i < report->worst.kept.count; i++) {
		if (report->worst.kept.items[i]->item.thread == thread)
			return true;
	}
	return false;
}

static void show_threads(struct sched_report *report, struct view *view)
{
	const struct report_settings *settings = report->context->settings;
	size_t count = report->spreads.threads.count;
	struct spread_row *rows = heap_zeroed(count, sizeof(*rows));
	const struct table table = { .key = "delays",
				     .columns = columns,
				     .rows = rows,
				     .count = count,
				     .row_size = sizeof(*rows),
				     .put_details = put_row_details };

	for (size_t i = 0; i < count; i++) {
		const struct thread_spread *spread = &report->spreads.threads.items[i];

		rows[i] = (struct spread_row){ *spread, spread->thread->tid, spread->thread->comm,
					       rows[i].priority_text.text,
					       priority_label(spread->priority) };
	}
	view_heading(view, "Ready and not running: the delays of %zu thread%s", count,
		     count == 1 ? "" : "s");
	table_show(view, &table);

	size_t histograms = !settings->sched	   ? 0
			    : settings->view.limit ? settings->view.limit
						   : USUAL_HISTOGRAMS;

	for (size_t i = 0; i < table_shown_count(view, &table); i++) {
		if (i < histograms || (settings->sched && has_story(report, rows[i].spread.thread)))
			show_histogram(view, &rows[i]);
	}
	free(rows);
}

static void show_story(const struct sched_report *report, struct view *view, size_t index)
{
	const struct report_settings *settings = report->context->settings;
	struct kept_delay *const *kept = report->worst.kept.items;
	struct story_lines lines = { .whole_paths = settings->whole_paths };
	bool is_new = true;

	for (size_t i = 0; i < index; i++)
		is_new &= !delays_are_alike(kept[i], kept[index]);
	delay_write_text(&lines, kept[index], is_new);
	story_lines_show(&lines, view);
	story_lines_free(&lines);
}

static void put_story(struct json *json, const struct kept_delay *kept)
{
	const struct resolved *item = &kept->item;

	json_begin_object(json, NULL);
	json_text(json, "type", item->type == RESOLVED_LOCK ? "lock" : "delay");
	json_unsigned(json, "time", item->time);
	json_unsigned(json, "cpu", item->cpu);
	json_signed(json, "pid", (int32_t)item->thread->pid);
	json_signed(json, "tid", (int32_t)item->thread->tid);
	json_text(json, "comm", kept->comm);
	json_text(json, "name", item->type == RESOLVED_LOCK ? item->text : NULL);
	json_unsigned(json, "duration", item->duration);
	if (item->unfinished)
		json_bool(json, "unfinished", true);
	if (kept->is_trigger)
		json_bool(json, "trigger", true);
	stack_put_members(json, &item->stack);
	delay_put_members(json, item, &kept->explanation);
	json_end_object(json);
}

/* Their profile is 100% the scheduler, whatever the threads have waited for. */
static void warn_of_bare_switches(const struct output_context *context)
{
	const struct catalog *catalog = resolver_catalog(context->resolver);
	const struct stream_event *first = catalog->events.count ? catalog->events.items[0] : NULL;

	if (first && first->roles == ROLE_SAMPLED && text_after(first->name, "sched:sched_switch"))
		notify(context->notifier,
		       "samples of sched:sched_switch count switches, and not time\n"
		       "record with --off-cpu for where threads sleep, or --sched for why they "
		       "wait to run");
}

static bool sched_show(void *state, struct view *view)
{
	struct sched_report *report = state;
	size_t next = 0;

	if (!report->spreads.threads.count) {
		warn_of_bare_switches(report->context);
		return false;
	}
	delay_spreads_finish(&report->spreads);
	worst_delays_choose(&report->worst);
	if (!view->as_json && report->worst.kept.count && report->worst.kept.items[0]->is_trigger)
		show_story(report, view, next++);
	show_threads(report, view);
	view_begin_list(view, "worst_delays");
	for (; next < report->worst.kept.count; next++) {
		if (view->as_json)
			put_story(&view->json, report->worst.kept.items[next]);
		else
			show_story(report, view, next);
	}
	view_end_list(view);
	return true;
}

static void sched_release(void *state)
{
	struct sched_report *report = state;

	delay_spreads_free(&report->spreads);
	worst_delays_free(&report->worst);
}

const struct report_section sched_section = {
	.topics = TOPIC_USUAL | TOPIC_SCHED,
	.needs = NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES | NEEDS_DELAYS | NEEDS_ANY_DELAYS,
	.state_size = sizeof(struct sched_report),
	.start = sched_start,
	.add = sched_add,
	.show = sched_show,
	.release = sched_release,
};
