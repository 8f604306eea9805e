/* Counts and sums under a pair of integers, to be shown with the largest sum first. */
#ifndef HOST_OUTPUT_TABLE_RANKING_H
#define HOST_OUTPUT_TABLE_RANKING_H

#include "base/string_pool.h"
#include "host/output/table/table.h"

#define RANK_LABELS 4

struct rank {
	uint64_t key[2];
	const char *labels[RANK_LABELS];
	uint64_t count; /* 0 while it is new, and has no labels yet */
	uint64_t sum;
	uint64_t largest;
	uint64_t marked; /* how many of `count` were special, such as calls that failed */
	/* Set by ranking_table(). */
	uint64_t mean;
	double marked_percent;
};

#define RANK_FIELD(name) offsetof(struct rank, name)

/* All zeros is an empty ranking. */
struct ranking {
	VECTOR(struct rank) ranks;
	struct map by_key;
	struct string_pool labels;
	uint64_t count;
	uint64_t sum;
};

/* The result is good until the next call. */
struct rank *ranking_find(struct ranking *ranking, uint64_t a, uint64_t b);

/* The same, where the key is the first label and a number. */
struct rank *ranking_find_label(struct ranking *ranking, const char *label, uint64_t b);

void ranking_label(struct ranking *ranking, struct rank *rank, size_t index, const char *text);
void ranking_count(struct ranking *ranking, struct rank *rank, uint64_t amount, bool marked);

/* Sorts the ranking, after which it takes no more. Shares are of its sum. */
struct table ranking_table(struct ranking *ranking, const char *key, const struct column *columns);

void ranking_free(struct ranking *ranking);

#endif
