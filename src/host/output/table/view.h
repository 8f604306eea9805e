/* Where a report goes: text that suits the terminal, if there is one, or else one JSON object. */
#ifndef HOST_OUTPUT_TABLE_VIEW_H
#define HOST_OUTPUT_TABLE_VIEW_H

#include "base/json.h"
#include "base/options.h"

enum color_choice {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER
};

struct view_options {
	bool json;
	bool quiet; /* text has only the rows of tables */
	enum color_choice color;
	const char
		*separator;   /* of columns, which are then not aligned; other lines are comments */
	double least_percent; /* rows with a smaller share are left out */
	uint64_t limit; /* rows of a table; 0 for a screenful on a terminal, and elsewhere all */
};

option_parser option_percent_limit; /* double */
option_parser option_color;	    /* enum color_choice */

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_YELLOW,
	STYLE_GREEN
};

struct view {
	struct printer *out;
	struct view_options options;
	bool as_json;
	struct json json;
	bool color;
	size_t width;  /* of a line; SIZE_MAX where it is no terminal */
	size_t height; /* likewise */
	size_t limit;
	bool started; /* a line has been printed */
};

void view_start(struct view *view, struct printer *out, const struct view_options *options);
void view_finish(struct view *view);

/* These print only text, and take untrusted arguments. A heading has an empty line before it. */
void view_heading(struct view *view, const char *format, ...) PRINTF_LIKE(2, 3);
void view_line(struct view *view, const char *format, ...) PRINTF_LIKE(2, 3);
void view_gap(struct view *view);
void view_style(struct view *view, enum style style);

/* Prints untrusted text, cut to `room` characters. Returns how many it printed. */
size_t view_print_cut(struct view *view, const char *text, size_t room);

/* These print only JSON. */
void view_begin_list(struct view *view, const char *key);
void view_end_list(struct view *view);

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

#endif
