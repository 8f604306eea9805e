/* An array of structures, described once and shown as aligned text or as JSON objects. */
#ifndef HOST_OUTPUT_TABLE_TABLE_H
#define HOST_OUTPUT_TABLE_TABLE_H

#include "host/output/table/view.h"

#define MAX_COLUMNS 20
#define COLUMN_GAP 2 /* before each column of text */
#define NO_LINES_PREFIX "[no lines: "

enum column_type {
	COLUMN_COUNT,	 /* uint64_t */
	COLUMN_DURATION, /* uint64_t nanoseconds */
	COLUMN_SHARE,	 /* uint64_t, shown as a percentage of the table's `whole` */
	COLUMN_PERCENT,	 /* double */
	COLUMN_CHANGE,	 /* struct change_cell */
	COLUMN_TEXT,	 /* const char *, untrusted; NULL where it does not apply */
	COLUMN_NUMERAL,	 /* the same, and holds an integer */
	COLUMN_SOURCE, /* text: a source file or line, or else NO_LINES_PREFIX, a module and ']' */
	COLUMN_WEIGHT, /* uint64_t, in the table's `unit`s */
};

/* A percentage with its sign. Text colours it, unless it has a mark of doubt to go before it. */
struct change_cell {
	double percent;
	const char *doubt; /* or NULL */
};

struct column {
	const char *key;   /* in JSON; NULL ends a list */
	const char *title; /* NULL for a column that only JSON has */
	enum column_type type;
	size_t offset; /* within a row */
};

struct table {
	const char *key; /* of the array in JSON */
	const struct column *columns;
	const void *rows; /* in the order to show them */
	size_t count;
	size_t row_size;
	uint64_t whole;
	double unit;	   /* for COLUMN_WEIGHT; see value_sums_unit() */
	size_t ranked_by;  /* a column; if it is a share, the view's least percentage applies to it
			    */
	bool is_trimmed;   /* its maker has applied the view's limits, so all rows are shown */
	bool plain_shares; /* large shares get no colour */

	/* Optional: adds members to a row's JSON object. */
	void (*put_details)(struct view *view, const void *row, void *context);
	void *context;
};

/* How many of the rows are shown: those that the view's two limits allow. */
size_t table_shown_count(const struct view *view, const struct table *table);

/* How many characters the columns of a line of text take, where nothing is cut. */
size_t table_width(const struct view *view, const struct table *table);

/* Shows those rows. Text starts with an empty line. */
void table_show(struct view *view, const struct table *table);

#endif
