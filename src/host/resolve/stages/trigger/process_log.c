#include "host/resolve/stages/trigger/process_log.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/sort.h"
#include "base/text.h"
#include "format/task_records.h"

#define MOST_STEPS 6 /* of system calls, and as many again of all other kinds */

static bool is_forgotten(uint64_t then, uint64_t now)
{
	return then < now - min_u64(now, STORY_SPAN);
}

static void keep_samples_before(struct past *past, uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < past->samples.count; i++) {
		const struct past_sample *sample = &past->samples.items[i];

		if (sample->time <= time && !is_forgotten(sample->time, time))
			past->samples.items[kept++] = *sample;
	}
	past->samples.count = kept;
}

/* It keeps more than the span, since the trigger may lie a little before the stream's end. */
static void forget_old_samples(struct past *past, uint64_t now)
{
	size_t old = 0;

	if (!past->samples.count || !is_forgotten(past->samples.items[0].time + STORY_SPAN, now))
		return;
	while (old < past->samples.count &&
	       is_forgotten(past->samples.items[old].time + STORY_SPAN / 2, now))
		old++;
	past->samples.count -= old;
	memmove(past->samples.items, past->samples.items + old,
		past->samples.count * sizeof(*past->samples.items));
}

void process_log_note_stack(struct process_log *log, const struct resolved *sample)
{
	struct stack user = stack_user_part(sample->stack);

	if (!stack_has_callers(&user))
		return;
	log->last_thread = sample->thread;
	log->last_time = sample->time;
	log->last_end = user.end;
	log->last_frames.count = user.count;
	VECTOR_RESERVE(&log->last_frames, user.count);
	memcpy(log->last_frames.items, user.frames, user.count * sizeof(*user.frames));
}

void process_log_add_sample(struct process_log *log, const struct resolved *sample)
{
	struct stack user = stack_user_part(sample->stack);
	struct past *past = &log->past;

	forget_old_samples(past, sample->time);
	*VECTOR_ADD(&past->samples) = (struct past_sample){
		.time = sample->time,
		.period = sample->period,
		.base_period = sample->base_period,
		.event = sample->event,
		.thread = sample->thread,
		.frame = user.count ? user.frames[0] : sample->stack.frames[0],
	};
}

/* System calls come so often that they must not push out the other kinds. */
static struct past_step *add_step(struct past *past, enum past_step_kind kind, uint64_t time,
				  uint32_t tid)
{
	size_t alike = 0, oldest = 0;

	for (size_t i = past->steps.count; i-- > 0;) {
		if ((past->steps.items[i].kind == STEP_CALL) == (kind == STEP_CALL)) {
			alike++;
			oldest = i;
		}
	}
	if (alike == MOST_STEPS)
		memmove(&past->steps.items[oldest], &past->steps.items[oldest + 1],
			(--past->steps.count - oldest) * sizeof(*past->steps.items));

	struct past_step *step = VECTOR_ADD(&past->steps);

	*step = (struct past_step){ .time = time, .kind = kind, .tid = tid };
	return step;
}

void process_log_add_call(struct process_log *log, const struct resolved *call)
{
	struct past_step *step =
		add_step(&log->past, STEP_CALL, call->time - call->duration, call->thread->tid);
	const char *arguments = call->arguments_text ? call->arguments_text : "...";
	const int room = sizeof(step->text) - 80;
	char result[32];

	if (call->unfinished || call->error_name)
		text_copy(result, sizeof(result), call->unfinished ? "?" : call->error_name);
	else
		text_format(result, sizeof(result),
			    call->result > INT32_MAX ? "0x%" PRIx64 : "%" PRId64, call->result);
	text_format(step->text, sizeof(step->text), "%s(%.*s%s) = %s",
		    call->text ? call->text : "?", room, arguments,
		    strlen(arguments) > (size_t)room ? "..." : "", result);
}

uint32_t process_log_owner(const struct perf_event_header *record)
{
	struct cursor in = record_body(record);
	struct task_record task;

	switch (record->type) {
	case PERF_RECORD_FORK:
		if (!task_record_parse(record, &task))
			return 0;
		return task.existing ? task.pid : task.parent_pid;
	case PERF_RECORD_EXIT:
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return cursor_u32(&in);
	default:
		return 0;
	}
}

static void add_task_change(struct process_log *log, const struct perf_event_header *record,
			    uint64_t time)
{
	struct task_record task;

	if (!task_record_parse(record, &task))
		return;
	if (task.existing) {
		log->described_at = time;
	} else if (task.tid != task.pid) {
		add_step(&log->past,
			 record->type == PERF_RECORD_FORK ? STEP_THREAD_START : STEP_THREAD_END,
			 time, task.tid);
	} else if (record->type == PERF_RECORD_FORK) {
		struct past_step *step = add_step(&log->past, STEP_CHILD, time, task.parent_tid);

		text_format(step->text, sizeof(step->text), "%" PRIu32, task.pid);
	}
}

static void add_named_step(struct process_log *log, enum past_step_kind kind, uint64_t time,
			   uint32_t tid, const char *name)
{
	struct past_step *step = add_step(&log->past, kind, time, tid);

	text_copy(step->text, sizeof(step->text), name);
}

static void add_mapping(struct process_log *log, const struct mmap_record *mmap, uint64_t time)
{
	if (mmap->kernel || !(mmap->protection & PROT_EXEC) || mmap->path[0] != '/' ||
	    !strstr(text_base_name(mmap->path), ".so"))
		return;

	union map_value *seen =
		map_slot(&log->libraries, hash_bytes(mmap->path, strlen(mmap->path)), 0);

	if (!seen->number && time != log->described_at)
		add_named_step(log, STEP_LIBRARY, time, mmap->tid, mmap->path);
	seen->number = 1;
}

void process_log_add_record(struct process_log *log, const struct perf_event_header *record,
			    uint64_t time)
{
	struct comm_record comm;
	struct mmap_record mmap;

	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
		add_task_change(log, record, time);
	} else if (record->type != PERF_RECORD_COMM) {
		if (mmap_record_parse(record, &mmap))
			add_mapping(log, &mmap, time);
	} else if (comm_record_parse(record, &comm) && comm.exec) {
		map_free(&log->libraries);
		log->libraries = (struct map){ 0 };
		add_named_step(log, STEP_EXEC, time, comm.tid, comm.name);
	}
}

static int compare_steps(const void *left, const void *right)
{
	return compare_u64(((const struct past_step *)left)->time,
			   ((const struct past_step *)right)->time);
}

void process_log_give_past(struct process_log *log, uint64_t time, struct past *past)
{
	size_t kept = 0;

	*past = log->past;
	log->past = (struct past){ 0 };
	keep_samples_before(past, time);
	for (size_t i = 0; i < past->steps.count; i++) {
		const struct past_step *step = &past->steps.items[i];

		if (step->time && step->time <= time && !is_forgotten(step->time, time))
			past->steps.items[kept++] = *step;
	}
	past->steps.count = kept;
	if (kept)
		qsort(past->steps.items, kept, sizeof(*past->steps.items), compare_steps);
}

void process_log_destroy(void *pointer)
{
	struct process_log *log = pointer;

	free(log->past.samples.items);
	free(log->past.steps.items);
	free(log->at_crash.items);
	free(log->last_frames.items);
	map_free(&log->libraries);
	free(log);
}
