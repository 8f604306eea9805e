/*
 * The data of an HTML page: named columns of numbers or texts, which explorer/data/columns.js
 * reads. A reader asks for columns by name and finds one that was not written empty.
 */
#ifndef HOST_OUTPUT_HTML_COLUMNS_H
#define HOST_OUTPUT_HTML_COLUMNS_H

#include "base/heap.h"
#include "base/printer.h"

/* All zeros is an empty column. It is filled by one of the functions below. */
struct data_column {
	VECTOR(uint8_t) bytes;
	uint64_t last; /* for column_add_step() */
	char kind;
};

void column_add_number(struct data_column *column, uint64_t number);

/* For signed numbers, and those that are near the one before: the difference is stored. */
void column_add_step(struct data_column *column, uint64_t number);

/* Takes untrusted text, and stores it as safe_text() spells it. NULL is stored as empty. */
void column_add_text(struct data_column *column, const char *text);

/* The same, but tabs stay as they are. */
void column_add_source(struct data_column *column, const char *text);

/* All zeros is the start. */
struct page_data {
	struct data_column all;
};

/* Moves a column into the data, as "TABLE.NAME", and leaves it empty. */
void page_data_take(struct page_data *data, const char *table, const char *name,
		    struct data_column *column);

/* Prints the data, compressed and in base64, and frees it. */
int page_data_finish(struct page_data *data, struct printer *out, struct error *err);

#endif
