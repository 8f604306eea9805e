#include "host/output/html/timeline.h"

#include <inttypes.h>

#include "base/text.h"
#include "host/output/common/details.h"
#include "host/output/common/labels.h"
#include "host/output/common/sample_facts.h"
#include "read/off_cpu_event.h"

#define LONGEST_ARGUMENTS 500 /* bytes */

/* explorer/data/profile.js has these too. */
enum item_flag {
	ITEM_UNTIMED = 1 << 0,
	ITEM_FAILED = 1 << 1,
	ITEM_ESTIMATE = 1 << 2,
};

/* The columns of a series. */
enum {
	ITEM_TIME, /* when it ended */
	ITEM_TRACK,
	ITEM_WEIGHT, /* a sample's period, the count of a loss, or else the duration */
	ITEM_STACK,  /* but for a sample, it ends in a label that names the item */
	ITEM_FLAGS,
	ITEM_DETAILS, /* samples have none */
	ITEM_COLUMN_COUNT
};

static const char *const column_names[ITEM_COLUMN_COUNT] = { "time",  "track", "weight",
							     "stack", "flags", "details" };

struct page_series {
	char *name;
	enum resolved_type type;
	uint64_t rank; /* the page starts with the series whose rank is lowest */
	bool counts_time;
	bool by_ptrace;
	struct data_column columns[ITEM_COLUMN_COUNT];
};

struct page_track {
	const struct thread *thread; /* or NULL */
	uint32_t input;
};

/* Events as they were given to the recorder, then those of a boot's timeline, then all else. */
static uint64_t rank_of(const struct resolved *item)
{
	if (item->type != RESOLVED_SAMPLE)
		return (uint64_t)(RESOLVED_TYPE_COUNT - item->type) << 33;
	if (!item->event)
		return UINT32_MAX;
	return item->event->index + (item->event->roles & ROLE_TIMELINE ? bit(32) : 0);
}

static struct page_series *series_of(struct page_timeline *timeline, const struct resolved *item)
{
	const char *name = profile_label(item);

	for (size_t i = 0; i < timeline->series.count; i++) {
		struct page_series *series = &timeline->series.items[i];

		if (series->type == item->type && text_equal(series->name, name))
			return series;
	}

	struct page_series *series = VECTOR_ADD(&timeline->series);

	*series = (struct page_series){
		.name = heap_text(name),
		.type = item->type,
		.rank = rank_of(item),
		.counts_time = item->type == RESOLVED_SAMPLE ? sample_counts_time(item)
							     : item->type != RESOLVED_LOST,
	};
	return series;
}

uint32_t page_timeline_track(struct page_timeline *timeline, const struct thread *thread)
{
	union map_value *slot =
		map_slot(&timeline->track_numbers, timeline->input, (uintptr_t)thread);

	if (!slot->number) {
		*VECTOR_ADD(&timeline->tracks) = (struct page_track){ thread, timeline->input };
		slot->number = timeline->tracks.count;
	}
	return (uint32_t)slot->number - 1;
}

uint64_t page_timeline_time(struct page_timeline *timeline, uint64_t time)
{
	if (!timeline->base_time)
		timeline->base_time = time;
	return time - timeline->base_time;
}

static uint32_t add_label(struct page_stacks *stacks, uint32_t stack, const struct resolved *item)
{
	char made_up[48], module[24];
	const char *name = item->text ? item->text : UNKNOWN_LABEL;

	if (item->type == RESOLVED_OFF_CPU) {
		text_format(made_up, sizeof(made_up), "state %s", name);
		name = made_up;
	} else if (item->type == RESOLVED_LOCK && !item->text) {
		text_format(made_up, sizeof(made_up), "0x%" PRIx64, item->lock_address);
		name = made_up;
	}
	text_format(module, sizeof(module), "[%s]", resolved_type_name(item->type));
	return page_stacks_add_label(stacks, stack, name, module);
}

static void describe_call(const struct resolved *call, struct label_buffer *text)
{
	const char *arguments = call->arguments_text ? call->arguments_text : "...";
	char result[48];

	if (call->unfinished)
		text_copy(result, sizeof(result), "?");
	else if (call->result > 0 && call->text && call_returns_address(call->text))
		text_format(result, sizeof(result), "0x%" PRIx64, call->result);
	else
		text_format(result, sizeof(result), "%" PRId64, call->result);
	text_format(text->text, sizeof(text->text), "(%.*s%s) = %s%s%s", LONGEST_ARGUMENTS,
		    arguments, strlen(arguments) > LONGEST_ARGUMENTS ? "..." : "", result,
		    call->error_name ? " " : "", call->error_name ? call->error_name : "");
}

static void add_details(struct data_column *column, const struct resolved *item)
{
	struct label_buffer text = { "" }, waker;

	if (item->type == RESOLVED_SYSCALL)
		describe_call(item, &text);
	else if (item->waker)
		text_format(text.text, sizeof(text.text), "woken by %s %" PRIu32,
			    thread_label(item->waker, &waker), item->waker->tid);
	else if (item->unfinished)
		text_copy(text.text, sizeof(text.text), "unfinished");
	column_add_text(column, text.text);
}

static uint64_t weight_of(const struct resolved *item)
{
	if (item->type == RESOLVED_SAMPLE)
		return item->period;
	return item->type == RESOLVED_LOST ? item->lost_count : item->duration;
}

static unsigned flags_of(const struct resolved *item)
{
	bool is_total = sample_is_off_cpu(item) && time_marks_total(item->sample->time);

	return (!item->time || is_total ? ITEM_UNTIMED : 0) | (item->error_name ? ITEM_FAILED : 0) |
	       (item->is_estimate ? ITEM_ESTIMATE : 0);
}

void page_timeline_add(struct page_timeline *timeline, struct page_stacks *stacks,
		       const struct resolved *item)
{
	if (item->type == RESOLVED_BRANCH)
		return;

	struct page_series *series = series_of(timeline, item);
	struct data_column *columns = series->columns;
	uint32_t stack = page_stacks_add(stacks, item);

	if (item->type != RESOLVED_SAMPLE) {
		stack = add_label(stacks, stack, item);
		add_details(&columns[ITEM_DETAILS], item);
	}
	series->by_ptrace |= item->event && item->event->by_ptrace;
	column_add_step(&columns[ITEM_TIME],
			item->time ? page_timeline_time(timeline, item->time) : 0);
	column_add_number(&columns[ITEM_TRACK], page_timeline_track(timeline, item->thread));
	column_add_number(&columns[ITEM_WEIGHT], weight_of(item));
	column_add_step(&columns[ITEM_STACK], stack);
	column_add_number(&columns[ITEM_FLAGS], flags_of(item));
}

void page_timeline_end_input(struct page_timeline *timeline, uint64_t start_time)
{
	char start[24];

	/* As text, since a number in JavaScript has only 53 bits. */
	text_format(start, sizeof(start), "%" PRIu64, start_time);
	column_add_text(&timeline->starts, start);
	column_add_step(&timeline->offsets,
			timeline->base_time ? timeline->base_time - start_time : 0);
	timeline->base_time = 0;
	timeline->input++;
}

bool page_timeline_has_profile(const struct page_timeline *timeline)
{
	for (size_t i = 0; i < timeline->series.count; i++) {
		enum resolved_type type = timeline->series.items[i].type;

		if (type != RESOLVED_MARKER && type != RESOLVED_LOST &&
		    type != RESOLVED_TRACE_ERROR)
			return true;
	}
	return false;
}

static void write_series(struct page_timeline *timeline, struct page_data *data)
{
	struct data_column names = { 0 }, types = { 0 }, in_time = { 0 }, by_ptrace = { 0 };
	struct data_column ranks = { 0 };
	char table[32];

	for (size_t i = 0; i < timeline->series.count; i++) {
		struct page_series *series = &timeline->series.items[i];

		column_add_text(&names, series->name);
		column_add_text(&types, resolved_type_name(series->type));
		column_add_number(&ranks, series->rank);
		column_add_number(&in_time, series->counts_time);
		column_add_number(&by_ptrace, series->by_ptrace);
		text_format(table, sizeof(table), "series%zu", i);
		for (size_t column = 0; column < ITEM_COLUMN_COUNT; column++)
			page_data_take(data, table, column_names[column], &series->columns[column]);
		free(series->name);
	}
	page_data_take(data, "series", "name", &names);
	page_data_take(data, "series", "type", &types);
	page_data_take(data, "series", "rank", &ranks);
	page_data_take(data, "series", "counts_time", &in_time);
	page_data_take(data, "series", "by_ptrace", &by_ptrace);
}

/* A track without a thread has no name. */
static void write_tracks(const struct page_timeline *timeline, struct page_data *data)
{
	struct data_column names = { 0 }, pids = { 0 }, tids = { 0 }, inputs = { 0 };
	struct label_buffer buffer;

	for (size_t i = 0; i < timeline->tracks.count; i++) {
		const struct thread *thread = timeline->tracks.items[i].thread;

		column_add_text(&names, thread ? thread_label(thread, &buffer) : NULL);
		column_add_number(&pids, thread ? thread->pid : 0);
		column_add_number(&tids, thread ? thread->tid : 0);
		column_add_number(&inputs, timeline->tracks.items[i].input);
	}
	page_data_take(data, "tracks", "name", &names);
	page_data_take(data, "tracks", "pid", &pids);
	page_data_take(data, "tracks", "tid", &tids);
	page_data_take(data, "tracks", "input", &inputs);
}

void page_timeline_finish(struct page_timeline *timeline, struct page_data *data)
{
	write_series(timeline, data);
	write_tracks(timeline, data);
	page_data_take(data, "inputs", "start", &timeline->starts);
	page_data_take(data, "inputs", "offset", &timeline->offsets);
	free(timeline->series.items);
	free(timeline->tracks.items);
	map_free(&timeline->track_numbers);
}
