/* Gathers samples and markers for the Firefox Profiler. */
#include "base/text.h"
#include "host/output/common/by_id.h"
#include "host/output/common/details.h"
#include "host/output/common/labels.h"
#include "host/output/common/output.h"
#include "host/output/common/sample_facts.h"
#include "host/output/firefox/profile.h"

enum use_count {
	USES_OF_PID,
	USES_OF_TID,
	USE_BY_PROCESS
};

struct firefox {
	const struct output_context *context;
	struct firefox_profile profile;
	struct map tracks; /* by thread and event; with no event, the thread's first */
	struct map uses;   /* keyed by an enum use_count and what it counts */
	const char *first_event;
	uint64_t dated_start; /* the start for which the real time was looked up */
};

static void *firefox_create(const struct output_context *context, struct error *err)
{
	struct firefox *firefox = HEAP_NEW(struct firefox);

	(void)err;
	firefox->context = context;
	firefox->profile.title = context->title;
	firefox->profile.start_time = firefox->dated_start = UINT64_MAX;
	return firefox;
}

static uint32_t count_use(struct firefox *firefox, enum use_count kind, uint32_t number)
{
	return (uint32_t)++map_slot(&firefox->uses, kind, number)->number;
}

static struct firefox_track *add_track(struct firefox *firefox, const struct thread *thread)
{
	struct firefox_track *track = HEAP_NEW(struct firefox_track);
	uintptr_t process = thread ? (uintptr_t)thread->process : 0;

	track->thread = thread;
	track->tid_use = count_use(firefox, USES_OF_TID, thread ? thread->tid : 0);
	track->pid_use = (uint32_t)map_get(&firefox->uses, USE_BY_PROCESS, process).number;
	if (!track->pid_use) {
		track->pid_use = count_use(firefox, USES_OF_PID, thread ? thread->pid : 0);
		map_slot(&firefox->uses, USE_BY_PROCESS, process)->number = track->pid_use;
	}
	*VECTOR_ADD(&firefox->profile.tracks) = track;
	return track;
}

static struct firefox_track *first_track(struct firefox *firefox, const struct thread *thread)
{
	union map_value *slot = map_slot(&firefox->tracks, (uintptr_t)thread, 0);

	if (slot->pointer)
		return slot->pointer;
	struct firefox_track *track = add_track(firefox, thread);

	track->first = true;
	return slot->pointer = track;
}

static struct firefox_track *track_for(struct firefox *firefox, const struct resolved *item)
{
	const char *event = string_pool_add(&firefox->profile.texts, profile_label(item));
	struct firefox_track *first = first_track(firefox, item->thread);
	union map_value *slot =
		map_slot(&firefox->tracks, (uintptr_t)item->thread, (uintptr_t)event);

	if (slot->pointer)
		return slot->pointer;
	struct firefox_track *track = first->event ? add_track(firefox, item->thread) : first;

	track->event = event;
	track->event_number = string_pool_number(&firefox->profile.texts, event);
	track->waits = item->type != RESOLVED_SAMPLE || sample_is_off_cpu(item);
	if (!firefox->first_event)
		firefox->first_event = event;
	firefox->profile.several_events |= event != firefox->first_event;
	return slot->pointer = track;
}

static uint32_t enter_frame(void *context, uint32_t parent, const struct frame *frame)
{
	struct firefox_profile *profile = context;

	*BY_ID(&profile->frames, frame->id) = frame;
	return call_tree_child(&profile->stacks, parent, frame->id);
}

static const char *details_text(struct firefox_profile *profile, const struct resolved *item)
{
	struct details details;
	struct label_buffer label;
	char text[2048] = "";
	size_t length = 0;

	details_collect(item, &details);
	for (size_t i = 0; i < details.count; i++) {
		text_format(text + length, sizeof(text) - length, "%s%s=%s", i ? " " : "",
			    details.items[i].name, value_label(&details.items[i], &label));
		length += strlen(text + length);
	}
	return length ? string_pool_add(&profile->texts, text) : NULL;
}

static int firefox_add(void *state, const struct resolved *item, struct error *err)
{
	struct firefox *firefox = state;
	struct firefox_profile *profile = &firefox->profile;
	bool is_sample = item->type == RESOLVED_SAMPLE;
	uint64_t start = details_start_time(item);

	(void)err;
	if (item->type == RESOLVED_BRANCH ||
	    (item->type == RESOLVED_DELAY && item->duration < LONG_DELAY))
		return 0;
	uint32_t stack = call_tree_add_stack(&profile->stacks, CALL_TREE_ROOT, item->thread,
					     &item->stack, enter_frame, profile);

	if (item->time)
		profile->start_time = min_u64(profile->start_time, start);
	if (!profile->interval && is_sample && !sample_is_off_cpu(item))
		profile->interval = sample_duration(item);
	if (is_sample || item->type == RESOLVED_OFF_CPU) {
		struct firefox_track *track = track_for(firefox, item);
		uint64_t duration = is_sample ? sample_duration(item) : item->duration;

		sample_list_add(&track->samples,
				(struct firefox_sample){ start, duration, item->period, stack });
		periods_add(BY_ID(&profile->periods, track->event_number), item->period);
	}
	if (!is_sample || item->fields.count || item->fetched.count) {
		struct firefox_track *track = first_track(firefox, item->thread);

		*VECTOR_ADD(&track->markers) = (struct firefox_marker){
			.start = start,
			.end = item->time,
			.name = string_pool_add(&profile->texts, details_title(item)),
			.details = details_text(profile, item),
			.stack = stack,
			.type = item->type,
		};
	}
	return 0;
}

/* The viewer gives the date as a fact, so it gets no estimate. */
static int firefox_end_input(void *state, struct error *err)
{
	struct firefox *firefox = state;
	struct firefox_profile *profile = &firefox->profile;

	(void)err;
	if (profile->start_time == firefox->dated_start)
		return 0;

	struct real_time start =
		resolver_real_time(firefox->context->resolver, profile->start_time);

	profile->real_start_time = start.source == TIME_OF_RECORDER ? start.time : 0;
	firefox->dated_start = profile->start_time;
	return 0;
}

static int firefox_finish(void *state, struct error *err)
{
	struct firefox *firefox = state;
	struct firefox_profile *profile = &firefox->profile;

	(void)err;
	/* The viewer refuses a profile without a track. */
	if (!profile->tracks.count)
		first_track(firefox, NULL);
	firefox_write_profile(firefox->context->out, profile);

	for (size_t i = 0; i < profile->tracks.count; i++) {
		free(profile->tracks.items[i]->samples.packed.items);
		free(profile->tracks.items[i]->markers.items);
		free(profile->tracks.items[i]);
	}
	free(profile->tracks.items);
	call_tree_free(&profile->stacks);
	free(profile->frames.items);
	free(profile->periods.items);
	string_pool_free(&profile->texts);
	map_free(&firefox->tracks);
	map_free(&firefox->uses);
	free(firefox);
	return 0;
}

const struct output_format firefox_format = {
	.name = "firefox",
	.extension = ".json",
	.summary = "for the Firefox Profiler",
	.needs = NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES | NEEDS_LINES | NEEDS_FIELDS |
		 NEEDS_CUT_ROOTS | NEEDS_DELAYS,
	.create = firefox_create,
	.add = firefox_add,
	.end_input = firefox_end_input,
	.finish = firefox_finish,
};
