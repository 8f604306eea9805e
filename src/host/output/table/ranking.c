#include "host/output/table/ranking.h"

#include "base/sort.h"

struct rank *ranking_find(struct ranking *ranking, uint64_t a, uint64_t b)
{
	union map_value *slot = map_slot(&ranking->by_key, a, b);

	if (!slot->number) {
		*VECTOR_ADD(&ranking->ranks) = (struct rank){ .key = { a, b } };
		slot->number = ranking->ranks.count;
	}
	return &ranking->ranks.items[slot->number - 1];
}

struct rank *ranking_find_label(struct ranking *ranking, const char *label, uint64_t b)
{
	uint32_t number = string_pool_number(&ranking->labels, label);
	struct rank *rank = ranking_find(ranking, number, b);

	rank->labels[0] = ranking->labels.strings.items[number];
	return rank;
}

void ranking_label(struct ranking *ranking, struct rank *rank, size_t index, const char *text)
{
	rank->labels[index] = text ? string_pool_add(&ranking->labels, text) : NULL;
}

void ranking_count(struct ranking *ranking, struct rank *rank, uint64_t amount, bool marked)
{
	rank->count++;
	rank->sum += amount;
	rank->largest = max_u64(rank->largest, amount);
	rank->marked += marked;
	ranking->count++;
	ranking->sum += amount;
}

static void add_weighed(struct weighed_figures *figures, uint64_t amount, bool marked,
			double period)
{
	figures->count += period;
	figures->sum += period * (double)amount;
	figures->marked += marked ? period : 0;
}

void ranking_count_sampled(struct ranking *ranking, struct rank *rank, uint64_t amount, bool marked,
			   uint64_t period)
{
	ranking_count(ranking, rank, amount, marked);
	periods_add(&ranking->periods, period);
	add_weighed(&rank->weighed, amount, marked, (double)period);
	add_weighed(&ranking->weighed, amount, marked, (double)period);
}

static double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

double ranking_marked_percent(const struct ranking *ranking)
{
	return 100 * ratio(ranking->weighed.marked, ranking->weighed.count);
}

static void complete_rank(const struct ranking *ranking, struct rank *rank)
{
	const struct weighed_figures *weighed = &rank->weighed;

	if (!ranking->periods.differ) {
		rank->sum_percent = percent_of(rank->sum, ranking->sum);
		rank->count_percent = percent_of(rank->count, ranking->count);
		rank->mean = rank->sum / max_u64(rank->count, 1);
		rank->marked_percent = percent_of(rank->marked, rank->count);
		return;
	}

	double mean = ratio(weighed->sum, weighed->count);

	rank->sum_percent = 100 * ratio(weighed->sum, ranking->weighed.sum);
	rank->count_percent = 100 * ratio(weighed->count, ranking->weighed.count);
	rank->mean = mean < (double)rank->largest ? (uint64_t)mean : rank->largest;
	rank->marked_percent = 100 * ratio(weighed->marked, weighed->count);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	if (a->sum_percent != b->sum_percent)
		return a->sum_percent < b->sum_percent ? 1 : -1;
	if (a->count_percent != b->count_percent)
		return a->count_percent < b->count_percent ? 1 : -1;
	return a->key[0] != b->key[0] ? compare_u64(a->key[0], b->key[0])
				      : compare_u64(a->key[1], b->key[1]);
}

struct table ranking_table_within(struct ranking *ranking, const struct ranking *whole,
				  const char *key, const struct column *columns)
{
	for (size_t i = 0; i < ranking->ranks.count; i++)
		complete_rank(whole, &ranking->ranks.items[i]);
	if (ranking->ranks.count)
		qsort(ranking->ranks.items, ranking->ranks.count, sizeof(struct rank),
		      compare_ranks);
	return (struct table){
		.key = key,
		.columns = columns,
		.rows = ranking->ranks.items,
		.count = ranking->ranks.count,
		.row_size = sizeof(struct rank),
		.whole = whole->sum,
	};
}

struct table ranking_table(struct ranking *ranking, const char *key, const struct column *columns)
{
	return ranking_table_within(ranking, ranking, key, columns);
}

void ranking_free(struct ranking *ranking)
{
	free(ranking->ranks.items);
	map_free(&ranking->by_key);
	string_pool_free(&ranking->labels);
}
