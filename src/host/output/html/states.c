#include "host/output/html/states.h"

#include "host/output/common/by_id.h"
#include "host/output/common/details.h"

/* explorer/data/schedule.js has these too. */
enum span_kind {
	SPAN_UNKNOWN, /* as after a loss; a lane ends with one */
	SPAN_ASLEEP,
	SPAN_LATE, /* the end of a sleep, after its timer was due */
	SPAN_WOKEN,
	SPAN_PREEMPTED,
	SPAN_RUNNING,
};

enum {
	SPAN_START,
	SPAN_KIND,
	SPAN_CPU,
	SPAN_WAKER, /* only for SPAN_WOKEN: a thread's id plus 1, or 0 */
	SPAN_COLUMN_COUNT
};

static const char *const column_names[SPAN_COLUMN_COUNT] = { "start", "kind", "cpu", "waker" };

struct state_lane {
	const struct thread *thread; /* NULL until it has a span */
	bool is_of_target;
	bool is_shown;	/* though it is not */
	uint64_t blame; /* its longest part of a listed delay */
	uint64_t last_start;
	uint64_t end;
	struct data_column columns[SPAN_COLUMN_COUNT];
};

static void start_span(struct state_lane *lane, struct page_timeline *timeline, enum span_kind kind,
		       uint64_t time, uint32_t cpu)
{
	lane->last_start = max_u64(time, lane->last_start);
	column_add_step(&lane->columns[SPAN_START], page_timeline_time(timeline, lane->last_start));
	column_add_number(&lane->columns[SPAN_KIND], kind);
	column_add_number(&lane->columns[SPAN_CPU], cpu);
}

static enum span_kind kind_of(const struct state_span *span)
{
	if (span->state == THREAD_READY)
		return span->was_preempted ? SPAN_PREEMPTED : SPAN_WOKEN;
	return span->state == THREAD_RUNNING ? SPAN_RUNNING : SPAN_ASLEEP;
}

void page_states_show(struct page_states *states, const struct thread *thread, uint64_t blame)
{
	struct state_lane *lane = BY_ID(&states->lanes, thread->id);

	lane->is_shown = true;
	lane->blame = max_u64(lane->blame, blame);
}

void page_states_add(struct page_states *states, struct page_timeline *timeline,
		     const struct resolved *state)
{
	const struct state_span *span = state->state;

	if (state->waker && !span->is_outsider)
		page_states_show(states, state->waker, 0);

	struct state_lane *lane = BY_ID(&states->lanes, state->thread->id);
	uint64_t start = details_start_time(state);
	uint64_t due = start - min_u64(span->timer_late, start);

	if (lane->thread && lane->end < due)
		start_span(lane, timeline, SPAN_UNKNOWN, lane->end, 0);
	if (span->timer_late)
		start_span(lane, timeline, SPAN_LATE, due, state->cpu);
	start_span(lane, timeline, kind_of(span), start, state->cpu);
	if (kind_of(span) == SPAN_WOKEN)
		column_add_number(&lane->columns[SPAN_WAKER],
				  state->waker ? state->waker->id + 1 : 0);
	lane->thread = state->thread;
	lane->is_of_target |= !span->is_outsider;
	lane->end = state->time;
}

static void write_lane(struct page_states *states, struct state_lane *lane,
		       struct page_timeline *timeline, struct page_data *data)
{
	char table[32];

	start_span(lane, timeline, SPAN_UNKNOWN, lane->end, 0);
	text_format(table, sizeof(table), "lane%u", states->written_lanes++);
	for (size_t column = 0; column < SPAN_COLUMN_COUNT; column++)
		page_data_take(data, table, column_names[column], &lane->columns[column]);
	column_add_number(&states->threads, lane->thread->id);
	column_add_number(&states->tracks, page_timeline_track(timeline, lane->thread));
	column_add_number(&states->are_outsiders, !lane->is_of_target);
	column_add_number(&states->blames, lane->blame);
}

static void drop_lanes(struct page_states *states)
{
	for (; states->first_lane < states->lanes.count; states->first_lane++) {
		for (size_t column = 0; column < SPAN_COLUMN_COUNT; column++)
			free(states->lanes.items[states->first_lane].columns[column].bytes.items);
	}
}

void page_states_end_input(struct page_states *states, struct page_timeline *timeline,
			   struct page_data *data)
{
	for (size_t id = states->first_lane; id < states->lanes.count; id++) {
		struct state_lane *lane = &states->lanes.items[id];

		if (lane->thread && (lane->is_of_target || lane->is_shown))
			write_lane(states, lane, timeline, data);
	}
	drop_lanes(states);
}

void page_states_finish(struct page_states *states, struct page_data *data)
{
	drop_lanes(states);
	free(states->lanes.items);
	page_data_take(data, "lanes", "thread", &states->threads);
	page_data_take(data, "lanes", "track", &states->tracks);
	page_data_take(data, "lanes", "is_outsider", &states->are_outsiders);
	page_data_take(data, "lanes", "blame", &states->blames);
}
