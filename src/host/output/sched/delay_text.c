#include "host/output/sched/delay_text.h"

#include <inttypes.h>

#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"
#include "host/output/common/labels.h"
#include "host/output/sched/delay_advice.h"
#include "host/output/trigger/backtrace.h"

#define MOST_CAUSES 5
#define MOST_HOLDERS 4
#define LEAST_TOLD_SHARE 50 /* a cause that took less than one part in this many is left out */
#define LEAST_SHARE_FOR_STACK 5
#define MOST_FRAMES 10
#define STACK_INDENT "              "

struct telling {
	struct story_lines *out;
	const struct kept_delay *kept;
	bool shows_stacks;
};

static void write_step(const struct telling *telling, uint64_t time, const char *text)
{
	uint64_t start = kept_delay_start(telling->kept);

	story_line(telling->out, "  %10s  %s",
		   time > start ? format_duration(time - start).text : "0", text);
}

static void write_frames(const struct telling *telling, struct stack stack)
{
	struct story_lines lines = { .whole_paths = telling->out->whole_paths };

	if (!stack.count)
		return;
	if (stack.count > MOST_FRAMES)
		stack = (struct stack){ stack.frames, MOST_FRAMES, STACK_DEPTH_LIMIT };
	backtrace_write(&lines, &(struct trigger_story){ 0 }, &stack, MOST_FRAMES);
	for (size_t i = 0; i < lines.lines.count; i++)
		story_line(telling->out, STACK_INDENT "%s", lines.lines.items[i].text);
	story_lines_free(&lines);
}

/* The kernel's part and the program's are cut apart, so that neither hides the other. */
static void write_stack(const struct telling *telling, struct stack stack)
{
	struct stack user = stack_user_part(stack);

	if (!telling->shows_stacks)
		return;
	write_frames(telling,
		     (struct stack){ stack.frames, stack.count - user.count, STACK_COMPLETE });
	write_frames(telling, user);
}

static void write_headline(const struct telling *telling)
{
	const struct kept_delay *kept = telling->kept;
	const struct resolved *item = &kept->item;
	uint64_t start = kept_delay_start(kept);
	struct label_buffer name;
	char what[700], date[48] = "";

	if (item->type == RESOLVED_LOCK)
		text_format(what, sizeof(what), "for the lock %s%s", item->text,
			    kept->explanation.inverter ? ": a priority inversion" : "");
	else
		text_format(what, sizeof(what), "for CPU %" PRIu32, item->cpu);
	if (kept->real_time)
		text_format(
			date, sizeof(date), ", %s",
			trigger_date(&(struct trigger_record){ .realtime = kept->real_time }).text);
	story_heading(telling->out, "%s waited %s%s %s",
		      party_label(kept->comm, item->thread, kept->delay.priority, &name),
		      item->unfinished ? "over " : "", format_duration(item->duration).text, what);
	story_line(telling->out, "  from %" PRIu64 ".%06" PRIu64 " s%s%s", start / SECOND,
		   start % SECOND / MICROSECOND, date,
		   kept->is_trigger ? "; this fired the trigger" : "");
}

static void write_beginning(const struct telling *telling)
{
	static const char *const words[] = { [DELAY_WAKEUP] = "an interrupt woke it",
					     [DELAY_TIMER] = "its timer was due",
					     [DELAY_PREEMPTED] = "it was preempted",
					     [DELAY_INTERRUPTED] = "it was interrupted" };
	const struct kept_delay *kept = telling->kept;
	const struct resolved *item = &kept->item;
	struct stack stack = stack_user_part(item->stack);
	struct label_buffer text;

	if (item->type == RESOLVED_LOCK)
		text_copy(text.text, sizeof(text.text), "it began to wait");
	else if (item->waker)
		text_format(text.text, sizeof(text.text), "%s (%" PRIu32 ") woke it",
			    item->waker->comm, item->waker->tid);
	else
		text_copy(text.text, sizeof(text.text), words[kept->delay.reason]);
	if (stack.count && telling->shows_stacks)
		text_format(text.text + strlen(text.text), sizeof(text.text) - strlen(text.text),
			    "%s", kept->delay.stack_is_guessed ? ", probably in" : ", in");
	write_step(telling, 0, text.text);
	write_stack(telling, stack);
}

static void write_holders(const struct telling *telling)
{
	const struct explanation *explanation = &telling->kept->explanation;

	for (size_t i = 0; i < min_size(explanation->holder_count, MOST_HOLDERS); i++) {
		const struct holder *holder = &explanation->holders[i];
		struct label_buffer name;

		story_line(
			telling->out, "  %10s  %s held %s: it ran for %s, and waited %s for a CPU",
			"",
			party_label(holder->thread->comm, holder->thread, holder->priority, &name),
			holder->depth == 1 ? "the lock" : "a lock that a holder needed",
			format_duration(holder->running).text, format_duration(holder->kept).text);
		write_stack(telling, holder->stack);
	}
}

static void describe_cause(const struct cause *cause, struct label_buffer *text)
{
	struct label_buffer name;

	if (cause->thread)
		text_format(text->text, sizeof(text->text), "%s%s ran",
			    cause->kind == CAUSE_IRQ ? "the interrupt's thread " : "",
			    party_label(cause->name, cause->thread, cause->priority, &name));
	else if (cause->throttle == THROTTLE_CGROUP)
		text_format(text->text, sizeof(text->text), "the cgroup%s%s was throttled",
			    cause->detail ? " " : "", cause->detail ? cause->detail : "");
	else if (cause->kind == CAUSE_IRQ || cause->kind == CAUSE_SOFTIRQ)
		text_format(text->text, sizeof(text->text), "the %s %s%s%s%s ran",
			    cause->kind == CAUSE_IRQ ? "interrupt" : "softirq", cause->name,
			    cause->detail ? " (" : "", cause->detail ? cause->detail : "",
			    cause->detail ? ")" : "");
	else
		text_copy(text->text, sizeof(text->text),
			  cause->throttle	      ? "real-time threads were throttled"
			  : cause->kind == CAUSE_IDLE ? "the CPU was leaving idle"
						      : "the recording does not say what ran");
}

static void write_cause(const struct telling *telling, const struct cause *cause)
{
	uint64_t whole = telling->kept->item.duration;
	struct label_buffer text;
	char line[800], turns[40] = "";

	describe_cause(cause, &text);
	/* A thread's turns are mostly cut by interrupts, so their number would mislead. */
	if (cause->count > 1 && !cause->thread && cause->kind != CAUSE_IDLE)
		text_format(turns, sizeof(turns), ", in %" PRIu32 " turns", cause->count);
	text_format(line, sizeof(line), "%s for %s (%.0f%%)%s", text.text,
		    format_duration(cause->duration).text,
		    100 * (double)cause->duration / (double)max_u64(whole, 1), turns);
	write_step(telling, cause->first, line);
	if (cause->duration >= whole / LEAST_SHARE_FOR_STACK)
		write_stack(telling, cause->stack);
}

static int earliest_first(const void *a, const void *b)
{
	return compare_u64(((const struct cause *)a)->first, ((const struct cause *)b)->first);
}

static void write_causes(const struct telling *telling)
{
	const struct kept_delay *kept = telling->kept;
	const struct explanation *explanation = &kept->explanation;
	uint64_t woken = kept_delay_start(kept) + kept->delay.timer_late, rest = 0;
	uint64_t least = kept->item.duration / LEAST_TOLD_SHARE;
	bool tells_timer = kept->delay.timer_late > least;
	struct cause told[MOST_CAUSES];
	size_t count = 0;

	for (size_t i = 0; i < explanation->cause_count; i++) {
		if (count < MOST_CAUSES && explanation->causes[i].duration >= least)
			told[count++] = explanation->causes[i];
		else
			rest += explanation->causes[i].duration;
	}
	qsort(told, count, sizeof(*told), earliest_first);
	for (size_t i = 0; i <= count; i++) {
		if (tells_timer && (i == count || told[i].first >= woken)) {
			write_step(telling, woken, "only now the timer woke it");
			tells_timer = false;
		}
		if (i < count)
			write_cause(telling, &told[i]);
	}
	if (rest > least)
		story_line(telling->out, "  %10s  %zu others ran for %s in all", "",
			   explanation->cause_count - count, format_duration(rest).text);
}

void delay_write_text(struct story_lines *out, const struct kept_delay *kept, bool is_new)
{
	const struct telling telling = { out, kept, is_new };

	write_headline(&telling);
	write_beginning(&telling);
	write_holders(&telling);
	write_causes(&telling);
	write_step(&telling, kept->item.time,
		   kept->item.unfinished ? "the recording ended" : "it ran");
	if (is_new)
		delay_write_advice(out, kept);
}

static const struct function *innermost_function(const struct cause *cause)
{
	struct stack stack = stack_user_part(cause->stack);

	return stack.count ? stack.frames[0]->function : NULL;
}

bool delays_are_alike(const struct kept_delay *a, const struct kept_delay *b)
{
	const struct cause *first = a->explanation.causes, *second = b->explanation.causes;

	return a->item.thread == b->item.thread && a->item.type == b->item.type &&
	       a->item.lock_address == b->item.lock_address && first && second &&
	       first->kind == second->kind && text_equal(first->name, second->name) &&
	       (!second->stack.count ||
		(first->stack.count && innermost_function(first) == innermost_function(second)));
}
