/* How a timeline words a delay and its causes. The text is still untrusted. */
#ifndef HOST_OUTPUT_COMMON_DELAY_WORDS_H
#define HOST_OUTPUT_COMMON_DELAY_WORDS_H

#include "host/resolve/model/delay.h"

#define MOST_DELAY_LINES 12

/* A timeline shows a delay from this length on, unless it chooses the longest. */
#define LONG_DELAY (100 * MICROSECOND)

struct delay_line {
	const char *name; /* "late_timer", "inversion", "holder1", "cause1" and so on */
	char text[400];	  /* such as "19.8 ms: hog (107, priority 50), in burn ← hog" */
};

struct delay_words {
	struct delay_line lines[MOST_DELAY_LINES];
	size_t count;
	size_t first_cause; /* the line of the longest cause; `count` if there is none */
};

/* A delay, or a wait for a lock that the scheduler has lengthened by keeping its holder waiting. */
bool resolved_is_held_up(const struct resolved *item);

/* Such as "ready after a timer". `item` is a RESOLVED_DELAY. */
const char *delay_title(const struct resolved *item);

/* Works out the causes of an item that is held up. Gives them too; they last as the item's do. */
const struct explanation *delay_words_collect(const struct resolved *item,
					      struct delay_words *words);

/* Appends "burn ← hog": the innermost functions, in user code if the stack has any. */
void delay_words_add_stack(struct delay_line *line, struct stack stack);

#endif
