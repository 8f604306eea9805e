/* Counts and sums under a pair of integers, to be shown with the largest sum first. */
#ifndef HOST_OUTPUT_TABLE_RANKING_H
#define HOST_OUTPUT_TABLE_RANKING_H

#include "base/string_pool.h"
#include "host/output/common/periods.h"
#include "host/output/table/table.h"

#define RANK_LABELS 4

/* A rank's figures, with each sample counted as often as its period says. */
struct weighed_figures {
	double count;
	double sum;
	double marked;
};

struct rank {
	uint64_t key[2];
	const char *labels[RANK_LABELS];
	uint64_t count; /* 0 while it is new, and has no labels yet */
	uint64_t sum;
	uint64_t largest;
	uint64_t marked; /* how many of `count` were special, such as calls that failed */
	struct weighed_figures weighed;
	/* Set by ranking_table(), and weighed by period if periods differ. */
	double sum_percent;
	double count_percent;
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
	struct weighed_figures weighed;
	struct periods periods;
};

/* The result is good until the next call. */
struct rank *ranking_find(struct ranking *ranking, uint64_t a, uint64_t b);

/* The same, where the key is the first label and a number. */
struct rank *ranking_find_label(struct ranking *ranking, const char *label, uint64_t b);

void ranking_label(struct ranking *ranking, struct rank *rank, size_t index, const char *text);
void ranking_count(struct ranking *ranking, struct rank *rank, uint64_t amount, bool marked);

/* The same for what a sample shows. If periods differ, they decide the order and the shares. */
void ranking_count_sampled(struct ranking *ranking, struct rank *rank, uint64_t amount, bool marked,
			   uint64_t period);

/* Sorts the ranking, after which it takes no more. Shares are of its sum. */
struct table ranking_table(struct ranking *ranking, const char *key, const struct column *columns);

/* The same for a ranking that has a part of what `whole` has. Shares are of that one's. */
struct table ranking_table_within(struct ranking *ranking, const struct ranking *whole,
				  const char *key, const struct column *columns);

/* Of all that was counted with ranking_count_sampled(). */
double ranking_marked_percent(const struct ranking *ranking);

void ranking_free(struct ranking *ranking);

#endif
