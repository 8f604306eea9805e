/* A function's annotation as lines of text, with the places among them that have samples. */
#ifndef CMD_HOST_TOP_CODE_PAGE_H
#define CMD_HOST_TOP_CODE_PAGE_H

#include "cmd/host/top/text_lines.h"
#include "host/output/annotate/annotation.h"

struct code_mark {
	size_t line;
	enum annotation_row kind;
	struct annotated counts;
};

/* All zeros is an empty one. */
struct code_page {
	struct annotation *annotation;
	struct text_lines lines;
	VECTOR(struct code_mark) marks; /* in the order of their lines */
};

/* Takes over the annotation, in place of any earlier one. */
void code_page_set(struct code_page *page, struct annotation *annotation);
void code_page_free(struct code_page *page);

/* Makes the lines, for a view of this width and with these colours. Returns how many there are. */
size_t code_page_lay_out(struct code_page *page, const struct view *like);

/* The titles of the columns in the part that a line is in, or "". */
const char *code_page_titles(const struct code_page *page, size_t line);

/* These give a line, or `line` itself if there is no such. */

/* The hottest instruction; or, from a line among the instructions, the hottest of the source. */
size_t code_page_other_part(const struct code_page *page, size_t line);

/* The next in the order of heat within the same part, or the one before. It wraps around. */
size_t code_page_next_hot(const struct code_page *page, size_t line, bool backwards);

#endif
