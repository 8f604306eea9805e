/* The rows of one page of `top`, in order, with their figures as they were when it was made. */
#ifndef CMD_HOST_TOP_ROW_LIST_H
#define CMD_HOST_TOP_ROW_LIST_H

#include "host/output/table/tally.h"

/* In a list of calls they come in this order. */
enum relation {
	RELATION_NONE,
	RELATION_CALLER,
	RELATION_ITSELF,
	RELATION_CALLEE,
};

struct listed_row {
	/* Of a caller or a callee, `total` and `total_samples` count only the calls between the
	 * two. */
	struct tally_row figures;
	enum relation relation;
	const char *relation_name;
};

/* All zeros is an empty one. Its labels are the tally's, and last as long as that. */
struct row_list {
	VECTOR(struct listed_row) rows;
	const struct sort_keys *keys;
	uint64_t whole;
	uint64_t samples; /* of the event */
};

/* Which row it is, wherever that moves and whichever tally has it. All zeros is a valid one. */
struct row_name {
	char *labels[MAX_SORT_KEYS];
	enum relation relation;
};

void row_name_set(struct row_name *name, const struct listed_row *row);
void row_name_free(struct row_name *name);

/* Lists an event's rows whose first `key_count` labels are those of `within`, the hottest first. */
void row_list_of_rows(struct row_list *list, const struct sample_tally *tally, const char *event,
		      const struct row_name *within, size_t key_count);

/* Lists the callers of a row, the row itself, and its callees. The tally must have calls. */
void row_list_of_calls(struct row_list *list, const struct sample_tally *tally, const char *event,
		       const struct row_name *subject);

/* The index of a row, or SIZE_MAX. */
size_t row_list_find(const struct row_list *list, const struct row_name *name);

/* Prints a line of titles, and at most `count` rows from `first` on. Each starts with two spaces.
 */
void row_list_print(const struct row_list *list, struct view *view, size_t first, size_t count);

#endif
