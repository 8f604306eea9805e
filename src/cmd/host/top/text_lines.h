/* What is printed to a view, kept in memory line by line, to be scrolled or compared. */
#ifndef CMD_HOST_TOP_TEXT_LINES_H
#define CMD_HOST_TOP_TEXT_LINES_H

#include "base/heap.h"
#include "host/output/table/view.h"

/* All zeros has no lines. */
struct text_lines {
	struct printer out;
	VECTOR(char) letters; /* each line ends with a zero byte */
	VECTOR(size_t) ends;
};

/* Forgets all lines. Gives a view with the size and colours of `like`, which prints to them. */
struct view text_lines_start(struct text_lines *lines, const struct view *like);

/* How many whole lines have been printed. */
size_t text_lines_count(struct text_lines *lines);

/* One of those that were counted, or "" past them. It lasts until more is printed. */
const char *text_lines_at(const struct text_lines *lines, size_t index);

void text_lines_free(struct text_lines *lines);

#endif
