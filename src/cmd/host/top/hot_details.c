#include "cmd/host/top/hot_details.h"

#include "host/output/annotate/listing.h"
#include "host/output/table/hot_table.h"

/* Of rows and calls together: some tens of megabytes. */
#define MOST_ENTRIES 250000

unsigned hot_details_start(struct hot_details *details, const struct sort_keys *table_keys)
{
	struct sort_keys *keys = &details->tally.keys;
	struct error unused;

	*details = (struct hot_details){ .tally = { .keys = *table_keys, .with_calls = true } };
	if (!sort_keys_find(keys, "symbol"))
		option_sort_keys(keys, keys->count + 1 < MAX_SORT_KEYS ? "module,symbol" : "symbol",
				 &unused);
	if (!sort_keys_find(keys, "symbol"))
		keys->count = 0;
	return LISTING_NEEDS;
}

void hot_details_free(struct hot_details *details)
{
	event_hits_free(&details->events);
	tally_free(&details->tally);
}

const struct code_hits *hot_details_hits(const struct hot_details *details, const char *event)
{
	const struct named_hits *found = event_hits_find(&details->events, event);

	return found ? &found->hits : NULL;
}

void hot_details_add(struct hot_details *details, const struct resolved *resolved)
{
	if (resolved->type != RESOLVED_SAMPLE || !details->tally.keys.count)
		return;
	event_hits_add(&details->events, resolved);
	tally_add(&details->tally, resolved);
}

void hot_details_fade(struct hot_details *details)
{
	hot_tally_fade(&details->tally);
	for (size_t i = 0; i < details->events.list.count; i++) {
		struct code_hits *hits = &details->events.list.items[i].hits;

		hits->all.weight = hot_weight_faded(hits->all.weight);
		for (size_t id = 0; id < hits->by_frame.count; id++) {
			struct code_hit *hit = &hits->by_frame.items[id];

			hit->own.weight = hot_weight_faded(hit->own.weight);
			hit->called.weight = hot_weight_faded(hit->called.weight);
		}
	}
}

void hot_details_trim(struct hot_details *details)
{
	struct sample_tally *tally = &details->tally;
	size_t entries = 0;

	for (size_t i = 0; i < tally->events.count; i++)
		entries += tally->events.items[i]->rows.count + tally->events.items[i]->calls.count;
	if (entries <= MOST_ENTRIES)
		return;

	struct sample_tally empty = { .keys = tally->keys, .with_calls = true };

	tally_free(tally);
	*tally = empty;
	details->restarted = true;
}

static bool has_labels(const struct sort_keys *keys, const struct frame *frame,
		       const char *const *labels)
{
	struct label_buffer buffer;

	for (size_t i = 0; i < keys->count; i++) {
		const struct sort_key *key = &keys->items[i];

		if ((text_equal(key->name, "symbol") || text_equal(key->name, "module")) &&
		    !hot_labels_equal(key->kind->of_frame(frame, &buffer), labels[i]))
			return false;
	}
	return true;
}

const struct function *hot_details_function(const struct hot_details *details, const char *event,
					    const char *const *labels)
{
	const struct code_hits *hits = hot_details_hits(details, event);
	const struct function *hottest = NULL;
	struct map sums = { 0 };
	uint64_t most = 0;

	for (size_t id = 0; hits && id < hits->by_frame.count; id++) {
		const struct code_hit *hit = &hits->by_frame.items[id];

		if (!hit->frame || !has_labels(&details->tally.keys, hit->frame, labels))
			continue;

		union map_value *sum = map_slot(&sums, hit->frame->function->id, 0);

		/* The count tells functions apart whose weights have all faded. */
		sum->number += hit->own.weight + hit->called.weight + 1;
		if (sum->number > most) {
			most = sum->number;
			hottest = hit->frame->function;
		}
	}
	map_free(&sums);
	return hottest;
}
