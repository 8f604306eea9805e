#include "host/output/common/delay_words.h"

#include "base/text.h"
#include "base/units.h"
#include "host/output/common/labels.h"
#include "host/resolve/model/trigger_story.h"

#define KEPT_SHARE 10 /* a lock counts if its holder waited for one part in this many of it */
#define NAMED_FRAMES 3
#define LONGEST_FUNCTION 80 /* bytes */

static const char *const holder_names[] = { "holder1", "holder2", "holder3", "holder4" };
static const char *const cause_names[] = { "cause1", "cause2", "cause3", "cause4", "cause5" };

#define APPEND(line, ...)                                                                          \
	text_format(strchr((line)->text, 0), sizeof((line)->text) - strlen((line)->text),          \
		    __VA_ARGS__)

bool resolved_is_held_up(const struct resolved *item)
{
	return item->delay && (item->type == RESOLVED_DELAY ||
			       item->delay->holder_kept >= max_u64(item->duration / KEPT_SHARE, 1));
}

const char *delay_title(const struct resolved *item)
{
	static const char *const titles[] = { [DELAY_WAKEUP] = "ready after a wake-up",
					      [DELAY_TIMER] = "ready after a timer",
					      [DELAY_PREEMPTED] = "preempted",
					      [DELAY_INTERRUPTED] = "interrupted" };

	return titles[item->delay->reason];
}

void delay_words_add_stack(struct delay_line *line, struct stack stack)
{
	struct label_buffer label;

	if (stack_user_part(stack).count && !stack_user_part(stack).frames[0]->cut)
		stack = stack_user_part(stack);
	for (size_t i = 0; i < min_size(stack.count, NAMED_FRAMES); i++) {
		const char *name = function_label(stack.frames[i]->function, &label);

		APPEND(line, "%s%.*s%s", i ? " ← " : "", LONGEST_FUNCTION, name,
		       strlen(name) > LONGEST_FUNCTION ? "..." : "");
	}
}

static struct delay_line *add_line(struct delay_words *words, const char *name)
{
	struct delay_line *line = &words->lines[words->count++];

	line->name = name;
	line->text[0] = '\0';
	return line;
}

static void add_thread(struct delay_line *line, const struct thread *thread, int priority)
{
	struct label_buffer label;

	APPEND(line, "%s", party_label(thread->comm, thread, priority, &label));
}

static void add_place(struct delay_line *line, struct stack stack)
{
	if (stack.count)
		APPEND(line, ", in ");
	delay_words_add_stack(line, stack);
}

static void add_holder(struct delay_line *line, const struct holder *holder)
{
	APPEND(line, "%s", holder->depth > 1 ? "which waited for " : "held by ");
	add_thread(line, holder->thread, holder->priority);
	APPEND(line, ", ready for %s and running for %s", format_duration(holder->kept).text,
	       format_duration(holder->running).text);
	add_place(line, holder->stack);
}

static void add_cause(struct delay_line *line, const struct cause *cause)
{
	APPEND(line, "%s: ", format_duration(cause->duration).text);
	if (cause->thread)
		add_thread(line, cause->thread, cause->priority);
	else if (cause->kind == CAUSE_IRQ || cause->kind == CAUSE_SOFTIRQ)
		APPEND(line, "%s %s", cause_kind_name(cause->kind), cause->name);
	else
		APPEND(line, "%s", cause->name);
	if (cause->detail)
		APPEND(line, " (%s)", cause->detail);
	add_place(line, cause->stack);
}

static void add_causes(struct delay_words *words, const struct explanation *explanation)
{
	uint64_t rest = 0;

	for (size_t i = 0; i < explanation->cause_count; i++) {
		if (i < COUNT_OF(cause_names))
			add_cause(add_line(words, cause_names[i]), &explanation->causes[i]);
		else
			rest += explanation->causes[i].duration;
	}
	if (!rest)
		return;

	struct delay_line *line = add_line(words, "other_causes");

	APPEND(line, "%s: %zu more", format_duration(rest).text,
	       explanation->cause_count - COUNT_OF(cause_names));
}

const struct explanation *delay_words_collect(const struct resolved *item,
					      struct delay_words *words)
{
	const struct explanation *explanation = item->delay->explain(item->delay);
	struct delay_line *line;

	words->count = 0;
	if (item->delay->timer_late) {
		line = add_line(words, "late_timer");
		APPEND(line, "its timer fired %s late",
		       format_duration(item->delay->timer_late).text);
	}
	if (explanation->inverter) {
		line = add_line(words, "inversion");
		APPEND(line, "priority inversion by ");
		add_thread(line, explanation->inverter->thread, explanation->inverter->priority);
	}
	for (size_t i = 0; i < min_size(explanation->holder_count, COUNT_OF(holder_names)); i++)
		add_holder(add_line(words, holder_names[i]), &explanation->holders[i]);
	words->first_cause = words->count;
	add_causes(words, explanation);
	return explanation;
}
