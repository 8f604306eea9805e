/* A stack as a debugger lists it, with each recursion folded. */
#ifndef HOST_OUTPUT_TRIGGER_BACKTRACE_H
#define HOST_OUTPUT_TRIGGER_BACKTRACE_H

#include "host/output/trigger/story_lines.h"
#include "host/resolve/model/trigger_story.h"

/* Lists about `most` frames of one of the story's stacks. A longer one loses its middle. */
void backtrace_write(struct story_lines *out, const struct trigger_story *story,
		     const struct stack *stack, size_t most);

#endif
