/* Where the user is in `top`: the pages that are open, and what each key does to them. */
#ifndef CMD_HOST_TOP_PAGES_H
#define CMD_HOST_TOP_PAGES_H

#include "cmd/host/top/code_page.h"
#include "cmd/host/top/hot_details.h"
#include "cmd/host/top/row_list.h"
#include "host/output/table/hot_table.h"

/* Beyond so many, going back skips the earliest pages above the table. */
#define MOST_PAGES 64

/* Around the scrolling part of a page: the summary, a heading, the titles and the keys. */
#define LINES_AROUND_BODY 4

/* Before each line of that part, for the mark of the selection. */
#define GUTTER_WIDTH 2

enum page_kind {
	PAGE_TABLE,
	PAGE_FUNCTIONS, /* of a row of a table that has no symbols */
	PAGE_CALLS,
	PAGE_CODE,
	PAGE_HELP,
};

struct open_page {
	enum page_kind kind;
	struct row_name subject;	 /* the row that it is about */
	const struct function *function; /* of PAGE_CODE */
	size_t length;			 /* in rows or lines */
	size_t top;			 /* the first that is in view */
	size_t cursor;
	bool has_selection; /* until then, the cursor stays on the first row, whichever that is */
	struct row_name selection;
};

/* Start with zeros and the first three members. */
struct pages {
	const struct hot_table *table;
	const struct hot_details *details;
	struct source_files *sources;

	struct view terminal; /* for its size and colours */
	size_t event;	      /* an index of the table's */
	struct open_page open[MOST_PAGES];
	size_t depth;	    /* the index of the one in view */
	const char *notice; /* why the last key did nothing, or NULL */

	/* The content of the page in view. */
	struct row_list list;
	struct code_page code;
	uint64_t code_samples; /* how many the event had when that was made */
};

/* Call it first, and again when the terminal has a new size. */
void pages_resize(struct pages *pages, const struct view *terminal);

/* Takes the present figures. The labels in the earlier ones need no longer be there. */
void pages_refresh(struct pages *pages);

/* Takes a byte or an enum key. */
void pages_press(struct pages *pages, int key);

void pages_free(struct pages *pages);

/* The name of the event in view, or NULL before the first sample. */
const char *pages_event(const struct pages *pages);
size_t pages_body_height(const struct pages *pages);

/* The text of PAGE_HELP, ended by NULL. */
extern const char *const pages_help[];

#endif
