#include "host/output/html/delays.h"

#include <inttypes.h>

#include "host/output/common/by_id.h"
#include "host/output/common/delay_words.h"
#include "host/output/common/labels.h"

#define LISTED_DELAYS 100 /* of a thread; explorer/views/delays.js tells the reader */

struct culprit {
	const struct thread *thread;
	uint64_t time;
};

struct listed_delay {
	uint64_t time;
	uint64_t duration;
	char *title;
	size_t first_cause;
	VECTOR(char *) lines;
	VECTOR(struct culprit) culprits;
};

struct thread_delays {
	const struct thread *thread;
	VECTOR(struct listed_delay) longest;
	size_t shortest; /* the one of those that the next replaces */
};

static void free_delay(struct listed_delay *delay)
{
	for (size_t i = 0; i < delay->lines.count; i++)
		free(delay->lines.items[i]);
	free(delay->lines.items);
	free(delay->culprits.items);
	free(delay->title);
}

static char *make_title(const struct resolved *item)
{
	struct label_buffer title, waker;

	if (item->type == RESOLVED_LOCK && item->text)
		text_format(title.text, sizeof(title.text), "waiting for %s", item->text);
	else if (item->type == RESOLVED_LOCK)
		text_format(title.text, sizeof(title.text), "waiting for the lock at 0x%" PRIx64,
			    item->lock_address);
	else if (item->waker)
		text_format(title.text, sizeof(title.text), "%s by %s %" PRIu32, delay_title(item),
			    thread_label(item->waker, &waker), item->waker->tid);
	else
		text_copy(title.text, sizeof(title.text), delay_title(item));
	return heap_text(title.text);
}

static void add_own_place(struct listed_delay *delay, const struct resolved *item)
{
	struct delay_line line = { 0 };

	if (item->unfinished)
		*VECTOR_ADD(&delay->lines) = heap_text("it still waited when the recording ended");
	if (!item->stack.count)
		return;
	text_copy(line.text, sizeof(line.text),
		  item->delay->stack_is_guessed ? "by an earlier sample, it was in "
						: "it was in ");
	delay_words_add_stack(&line, item->stack);
	*VECTOR_ADD(&delay->lines) = heap_text(line.text);
}

static struct listed_delay describe(const struct resolved *item)
{
	struct listed_delay delay = { .time = item->time,
				      .duration = item->duration,
				      .title = make_title(item) };
	struct delay_words words;
	const struct explanation *explanation = delay_words_collect(item, &words);

	add_own_place(&delay, item);
	delay.first_cause = delay.lines.count + words.first_cause;
	for (size_t i = 0; i < words.count; i++)
		*VECTOR_ADD(&delay.lines) = heap_text(words.lines[i].text);
	for (size_t i = 0; i < explanation->cause_count; i++) {
		const struct cause *cause = &explanation->causes[i];

		if (cause->thread)
			*VECTOR_ADD(&delay.culprits) =
				(struct culprit){ cause->thread, cause->duration };
	}
	for (size_t i = 0; i < explanation->holder_count; i++) {
		const struct holder *holder = &explanation->holders[i];

		*VECTOR_ADD(&delay.culprits) =
			(struct culprit){ holder->thread, holder->kept + holder->running };
	}
	return delay;
}

void page_delays_add(struct page_delays *delays, const struct resolved *item)
{
	struct thread_delays *own = BY_ID(&delays->threads, item->thread->id);

	own->thread = item->thread;
	if (own->longest.count < LISTED_DELAYS) {
		*VECTOR_ADD(&own->longest) = describe(item);
	} else if (item->duration > own->longest.items[own->shortest].duration) {
		free_delay(&own->longest.items[own->shortest]);
		own->longest.items[own->shortest] = describe(item);
	} else {
		return;
	}
	for (size_t i = 0; i < own->longest.count; i++) {
		if (own->longest.items[i].duration < own->longest.items[own->shortest].duration)
			own->shortest = i;
	}
}

static void write_delay(struct page_delays *delays, const struct listed_delay *delay,
			const struct thread *thread, struct page_timeline *timeline)
{
	column_add_number(&delays->tracks, page_timeline_track(timeline, thread));
	column_add_step(&delays->times, page_timeline_time(timeline, delay->time));
	column_add_number(&delays->durations, delay->duration);
	column_add_text(&delays->titles, delay->title);
	column_add_number(&delays->first_causes, delay->first_cause);
	column_add_number(&delays->line_counts, delay->lines.count);
	for (size_t i = 0; i < delay->lines.count; i++)
		column_add_text(&delays->lines, delay->lines.items[i]);
}

static void drop_delays(struct page_delays *delays)
{
	for (size_t id = 0; id < delays->threads.count; id++) {
		struct thread_delays *own = &delays->threads.items[id];

		for (size_t i = 0; i < own->longest.count; i++)
			free_delay(&own->longest.items[i]);
		free(own->longest.items);
		*own = (struct thread_delays){ 0 };
	}
}

void page_delays_end_input(struct page_delays *delays, struct page_states *states,
			   struct page_timeline *timeline)
{
	for (size_t id = 0; id < delays->threads.count; id++) {
		const struct thread_delays *own = &delays->threads.items[id];

		for (size_t i = 0; i < own->longest.count; i++) {
			const struct listed_delay *delay = &own->longest.items[i];

			write_delay(delays, delay, own->thread, timeline);
			for (size_t culprit = 0; culprit < delay->culprits.count; culprit++)
				page_states_show(states, delay->culprits.items[culprit].thread,
						 delay->culprits.items[culprit].time);
		}
	}
	drop_delays(delays);
}

void page_delays_finish(struct page_delays *delays, struct page_data *data)
{
	drop_delays(delays);
	free(delays->threads.items);
	page_data_take(data, "delays", "track", &delays->tracks);
	page_data_take(data, "delays", "time", &delays->times);
	page_data_take(data, "delays", "duration", &delays->durations);
	page_data_take(data, "delays", "title", &delays->titles);
	page_data_take(data, "delays", "first_cause", &delays->first_causes);
	page_data_take(data, "delays", "line_count", &delays->line_counts);
	page_data_take(data, "delays", "line", &delays->lines);
}
