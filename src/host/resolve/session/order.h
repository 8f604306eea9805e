/* Holds records back until they can be given out in time order. Equal times keep their order. */
#ifndef HOST_RESOLVE_SESSION_ORDER_H
#define HOST_RESOLVE_SESSION_ORDER_H

#include "base/heap.h"
#include "host/input/segments/dump_changes.h"
#include "read/catalog.h"

struct held_record {
	uint64_t time;
	uint64_t sequence;
	const struct perf_event_header *record;
	const struct stream_event *event; /* a sample's */
	uint64_t stack_room;		  /* of a sample's dump, before it was shortened */
	struct order_block *block;	  /* NULL for a record that was not copied */
	struct dump_image *image;	  /* of a RECORD_CHANGED_SAMPLE */
};

/* All zeros is an empty one. */
struct order {
	/* Most records come in order, and wait in `queue` from `first` on. The rest go to `heap`.
	 */
	VECTOR(struct held_record) queue;
	size_t first;
	VECTOR(struct held_record) heap;
	uint64_t sequence;
	uint64_t newest; /* the latest time of a record, as far as rounds take it into account */
	uint64_t newest_at_round; /* what `newest` was at the last RECORD_ROUND */
	uint64_t safe;		  /* nothing older than this will come */
	uint64_t lag;		  /* see order_lag() */
	uint64_t lag_until;
	bool has_rounds;
	bool ignores_rounds;

	bool takes_changes; /* the source `gives_changes` */
	struct dump_images images;
	struct bytes lasting; /* samples that lie in here need no copy */
	size_t lasting_read;  /* the offset of the last of them */
	/* How many bytes of those were given out from pages that had been released. */
	size_t revisited;
	struct order_block *filling;
	struct order_block *spare; /* a list */
	size_t blocks_in_use;
	struct held_record given; /* the last record given out, whose memory is still in use */
};

/* Each copies the record. Of a sample's dump only the valid part is kept. */
void order_hold(struct order *order, const struct perf_event_header *record, uint64_t time);
void order_hold_sample(struct order *order, const struct perf_event_header *record,
		       const struct stream_event *event, const struct sample *sample);
/* `event` may be NULL. Whoever is given the record must make its changes, even so. */
void order_hold_changes(struct order *order, const struct changed_sample *sample,
			const struct stream_event *event);

/* Holds records for `lag` longer than rounds demand, until the stream is that far past `time`. */
void order_lag(struct order *order, uint64_t time, uint64_t lag);

void order_end_round(struct order *order);
void order_ignore_rounds(struct order *order);

/* No more will come, so everything is due. */
void order_end(struct order *order);

/* The oldest record if it is due or too much is held, or NULL. It lasts until the next call. */
const struct held_record *order_next(struct order *order);

void order_free(struct order *order);

#endif
