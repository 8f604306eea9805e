/* The keys of --sort: what makes two samples fall in the same row. */
#ifndef HOST_OUTPUT_TABLE_SORT_KEYS_H
#define HOST_OUTPUT_TABLE_SORT_KEYS_H

#include "base/options.h"
#include "host/output/common/labels.h"
#include "host/output/common/sample_values.h"
#include "host/output/table/table.h"

#define MAX_SORT_KEYS 8

struct sort_key;

/* A kind of key has one of the two functions. They give NULL where there is no value. */
struct sort_key_kind {
	const char *name;
	const char *alias; /* perf's spelling, or NULL */
	const char *title;
	enum column_type type;
	unsigned needs;
	const char *(*of_sample)(const struct sort_key *key, const struct resolved *resolved,
				 struct label_buffer *buffer);
	const char *(*of_frame)(const struct frame *frame, struct label_buffer *buffer);
};

struct sort_key {
	const struct sort_key_kind *kind;
	char name[80];
	const struct text_list *only; /* optional: labels that match none of these are NULL */
};

struct sort_keys {
	struct sort_key items[MAX_SORT_KEYS];
	size_t count;
};

option_parser option_sort_keys; /* struct sort_keys */

#define SORT_KEYS_HELP                                                                             \
	"comm, pid, tid, cpu, module, symbol, line, file, address, field.NAME or fetch.NAME, "     \
	"with commas"

/* Sets the keys to `usual` if none were asked for. Returns the enum needs of the keys. */
unsigned sort_keys_complete(struct sort_keys *keys, const char *usual);

/* Source files then go by their whole paths. Call it after sort_keys_complete(). */
void sort_keys_use_whole_paths(struct sort_keys *keys);

/* The key with this usual name, or NULL. */
const struct sort_key *sort_keys_find(const struct sort_keys *keys, const char *name);

/* Whether it contains any of `texts`. An address such as "app+0x1a40" matches only as a whole. */
bool label_matches_any(const char *label, const struct text_list *texts);

bool sort_keys_use_frames(const struct sort_keys *keys);
bool sort_keys_use_source(const struct sort_keys *keys); /* a line or a file */

/* Warns of each field.NAME and fetch.NAME that is not `known`, and lists those that are. */
void sort_keys_warn_of_unknown_values(const struct sort_keys *keys, const struct value_keys *known,
				      const struct notifier *notifier);

/* Fills `out` with `first` and a column for each key. A row has its labels at `labels_offset`. */
void sort_keys_columns(const struct sort_keys *keys, const struct column *first,
		       size_t labels_offset, struct column out[MAX_COLUMNS + 1]);

#endif
