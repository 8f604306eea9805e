/* The lines in which `report` and the HTML page tell of a trigger or a delay. Their text is
 * untrusted. */
#ifndef HOST_OUTPUT_TRIGGER_STORY_LINES_H
#define HOST_OUTPUT_TRIGGER_STORY_LINES_H

#include "base/heap.h"
#include "host/output/table/view.h"

struct story_line {
	char *text;
	bool is_heading; /* the first line is one */
};

/* All zeros is empty. */
struct story_lines {
	VECTOR(struct story_line) lines;
	bool whole_paths; /* of source files */
};

void story_heading(struct story_lines *out, const char *format, ...) PRINTF_LIKE(2, 3);
void story_line(struct story_lines *out, const char *format, ...) PRINTF_LIKE(2, 3);
void story_lines_show(const struct story_lines *lines, struct view *view);
void story_lines_free(struct story_lines *lines);

#endif
