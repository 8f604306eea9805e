#include "host/output/trigger/story_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "host/output/common/labels.h"
#include "host/output/trigger/backtrace.h"
#include "host/output/trigger/last_seconds.h"

#define MOST_FRAMES 48
#define MOST_FRAMES_OF_OTHERS 16
#define MOST_OTHER_STACKS 10
#define LISTED_THREADS 4
#define LONGEST_HOT_NAME 40
#define LONGEST_SPAN_TEXT 76 /* so that its line has about 100 characters */

static void write_headline(struct story_lines *out, const struct trigger_record *trigger)
{
	const char *signal = trigger_signal_name(trigger), *cause = trigger_signal_cause(trigger);

	if (signal)
		story_heading(out, "Crash: %s%s%s", signal, cause ? ", " : "", cause ? cause : "");
	else if (text_equal(trigger->event, TRIGGER_DELAY))
		story_heading(out, "Trigger: a thread waited %s for a CPU",
			      format_duration(trigger->duration).text);
	else if (text_equal(trigger->event, TRIGGER_OOM))
		story_heading(out, "Trigger: the kernel killed a process for lack of memory");
	else if (text_equal(trigger->event, TRIGGER_EXIT))
		story_heading(out, "Trigger: the target exited");
	else if (text_equal(trigger->event, TRIGGER_SIGNAL))
		story_heading(out, "Trigger: the keeper got SIGUSR2");
	else
		story_heading(out, "Trigger: %s", trigger->event);
}

static const char *fault_words(const struct trigger_story *story, struct label_buffer *buffer)
{
	const struct data_name *place = &story->fault_place;
	uint64_t address = story->trigger.record.address;

	switch (story->fault) {
	case FAULT_KIND_NULL:
		text_format(buffer->text, sizeof(buffer->text), "a null pointer plus %" PRIu64,
			    address);
		return address ? buffer->text : "a null pointer";
	case FAULT_KIND_OVERFLOW:
		return "stack overflow: the thread has run past the end of its stack";
	case FAULT_KIND_STACK_TOP:
		return "just above the stack: something has run over the end of a local array";
	case FAULT_KIND_NULL_CALL:
		return "a call through a null pointer";
	case FAULT_KIND_WILD_CALL:
		if (!place->name)
			return "a call through a pointer that leads to no code";
		text_format(buffer->text, sizeof(buffer->text),
			    "a call through a pointer to the variable %s", place->name);
		return buffer->text;
	case FAULT_KIND_UNLOADED:
		return "code that is gone, as after dlclose()";
	case FAULT_KIND_WILD_JUMP:
		return "no code is there and no call led there: probably a return to an "
		       "overwritten address";
	case FAULT_KIND_BAD_RETURN:
		return "the function's return address is overwritten";
	case FAULT_KIND_READ_ONLY:
		text_format(buffer->text, sizeof(buffer->text),
			    "a write to %s%sthe code or constants of %s",
			    place->name ? place->name : "", place->name ? ", in " : "",
			    module_label(place->module));
		return buffer->text;
	default:
		return NULL;
	}
}

static void write_fault(struct story_lines *out, const struct trigger_story *story)
{
	const struct trigger_record *trigger = &story->trigger.record;
	struct label_buffer buffer;
	const char *words = fault_words(story, &buffer);

	if (trigger->flags & TRIGGER_HAS_ADDRESS)
		story_line(out, "  address  0x%" PRIx64 "%s%s", trigger->address, words ? ", " : "",
			   words ? words : "");
	else if (words)
		story_line(out, "  cause    %s", words);
	if (trigger->flags & TRIGGER_HANDLED)
		story_line(out, "  handler  the program caught the signal, and ended %s later",
			   format_duration(trigger->duration).text);
}

static void write_facts(struct story_lines *out, const struct trigger_story *story)
{
	const struct trigger_record *trigger = &story->trigger.record;
	const struct thread *thread = story->thread;
	struct label_buffer name, process;

	if (trigger->signal)
		write_fault(out, story);
	else if (story->victim_pid)
		story_line(out, "  victim   %s %" PRIu32 "; it was chosen in the thread below",
			   story->victim ? thread_label(story->victim, &name) : "process",
			   story->victim_pid);
	else if (story->fields[0])
		story_line(out, "  fields   %s", story->fields);
	if (trigger->realtime)
		story_line(out, "  date     %s", trigger_date(trigger).text);
	if (thread && thread->tid == thread->pid)
		story_line(out, "  thread   %s %" PRIu32 ", the main thread",
			   thread_label(thread, &name), thread->tid);
	else if (thread)
		story_line(out, "  thread   %s %" PRIu32 ", of process %s %" PRIu32,
			   thread_label(thread, &name), thread->tid,
			   thread_label(thread->process, &process), thread->pid);
	if (trigger->others)
		story_line(out, "  shared   with %" PRIu32 " other trigger%s", trigger->others,
			   trigger->others == 1 ? "" : "s");
	if (trigger->dropped)
		story_line(out,
			   "  dropped  %" PRIu32 " snapshot%s before this one; see --snapshots",
			   trigger->dropped, trigger->dropped == 1 ? "" : "s");
	if (story->other_hits && !trigger->signal)
		story_line(out, "  also     %" PRIu64 " other hit%s, which --event %s ranks",
			   story->other_hits, story->other_hits == 1 ? "" : "s",
			   story->event->name);
}

/* Equal stacks share their frames. */
static bool same_stack(const struct thread_stack *a, const struct thread_stack *b)
{
	return a->stack.frames == b->stack.frames && a->stack.end == b->stack.end;
}

/* Lists the threads that have the stack of the one at `first`, and marks them as `done`. */
static void write_group(struct story_lines *out, const struct trigger_story *story, size_t first,
			bool *done)
{
	const struct thread_stack *others = story->others.items;
	struct label_buffer name;
	char list[400] = "";
	size_t count = 0;

	for (size_t i = first; i < story->others.count; i++) {
		size_t used = strlen(list);

		if (!same_stack(&others[first], &others[i]))
			continue;
		done[i] = true;
		if (count < LISTED_THREADS)
			text_format(list + used, sizeof(list) - used, "%s%s %" PRIu32,
				    count ? ", " : "", thread_label(others[i].thread, &name),
				    others[i].thread->tid);
		count++;
	}
	if (count == 1)
		story_heading(out, "Thread %s", list);
	else
		story_heading(out, "%zu threads: %s%s", count, list,
			      count > LISTED_THREADS ? ", ..." : "");
	backtrace_write(out, story, &others[first].stack, MOST_FRAMES_OF_OTHERS);
}

static void write_other_threads(struct story_lines *out, const struct trigger_story *story)
{
	bool *done = heap_zeroed(story->others.count + 1, sizeof(*done));
	size_t groups = 0, left = 0;

	for (size_t i = 0; i < story->others.count; i++) {
		if (!done[i] && groups++ < MOST_OTHER_STACKS)
			write_group(out, story, i, done);
		left += !done[i];
	}
	if (left)
		story_heading(out, "%zu more thread%s, which --json lists", left,
			      left == 1 ? "" : "s");
	free(done);
}

static double seconds_before(const struct trigger_story *story, uint64_t time)
{
	return (double)(story->trigger.record.time - time) / SECOND;
}

static void write_span(struct story_lines *out, const struct trigger_story *story,
		       const struct busy_span *span)
{
	char text[400] = "idle";
	struct label_buffer buffer;

	if (span->samples)
		text_format(text, sizeof(text), "%3.0f%% in %3" PRIu64 " sample%s",
			    100 * (double)span->cpu_time / (double)(span->end - span->start),
			    span->samples, span->samples == 1 ? "" : "s");
	for (size_t i = 0; i < HOTTEST_IN_SPAN && span->hottest[i].function; i++) {
		const char *name = function_label(span->hottest[i].function, &buffer);
		size_t used = strlen(text);

		if (i && used + strlen(name) > LONGEST_SPAN_TEXT)
			break;
		text_format(text + used, sizeof(text) - used, "%s %.*s%s %.0f%%", i ? "," : ":",
			    LONGEST_HOT_NAME, name, strlen(name) > LONGEST_HOT_NAME ? ".." : "",
			    100 * (double)span->hottest[i].samples / (double)span->samples);
	}
	story_line(out, "  %5.2f to %4.2f s  %s", seconds_before(story, span->start),
		   seconds_before(story, span->end), text);
}

static void write_step(struct story_lines *out, const struct trigger_story *story,
		       const struct past_step *step)
{
	static const char *const words[] = {
		[STEP_CALL] = "",
		[STEP_EXEC] = "executed ",
		[STEP_LIBRARY] = "loaded ",
		[STEP_THREAD_START] = "started",
		[STEP_THREAD_END] = "ended",
		[STEP_CHILD] = "started process ",
	};
	char thread[32] = "";

	if (step->tid != story->trigger.record.tid || !step->text[0])
		text_format(thread, sizeof(thread), "thread %" PRIu32 "%s ", step->tid,
			    step->text[0] ? ":" : "");
	story_line(out, "  %9.6f s  %s%s%s", seconds_before(story, step->time), thread,
		   words[step->kind],
		   step->kind == STEP_LIBRARY ? text_base_name(step->text) : step->text);
}

static void write_past(struct story_lines *out, const struct trigger_story *story)
{
	const char *moment = story->trigger.record.signal ? "crash" : "trigger";
	struct busy_span spans[MOST_SPANS];
	size_t count = last_seconds_divide(story, spans);

	if (count)
		story_heading(out, "Share of a CPU in the seconds before the %s", moment);
	for (size_t i = 0; i < count; i++)
		write_span(out, story, &spans[i]);
	if (count && story->past_has_losses)
		story_line(out, "  Records were lost in this time, so it may have been busier.");
	if (story->past.steps.count)
		story_heading(out, "Last steps before the %s", moment);
	for (size_t i = 0; i < story->past.steps.count; i++)
		write_step(out, story, &story->past.steps.items[i]);
}

void story_write_text(struct story_lines *out, const struct trigger_story *story)
{
	const struct trigger_record *trigger = &story->trigger.record;

	write_headline(out, trigger);
	write_facts(out, story);
	/* The scheduler's section tells of a delay. */
	if (text_equal(trigger->event, TRIGGER_DELAY))
		return;
	if (story->stack.count || trigger->signal)
		story_heading(out, "Backtrace");
	if (story->stack.count || story->event)
		backtrace_write(out, story, &story->stack, MOST_FRAMES);
	else if (trigger->signal)
		story_line(out, "  The snapshot lacks the crash's own sample.");
	if (story->fault == FAULT_KIND_OVERFLOW && story->stack.end == STACK_DUMP_SHORT)
		story_line(out, "  An overflowed stack can be gone before it is read. "
				"--sampler ptrace always has it.");
	if (story->last_seen.count) {
		story_heading(out, "The thread's last sample, %s earlier",
			      format_duration(trigger->time - story->last_seen_time).text);
		backtrace_write(out, story, &story->last_seen, MOST_FRAMES);
	}
	write_other_threads(out, story);
	write_past(out, story);
}
