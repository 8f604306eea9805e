/*
 * A kept ring forgets names, and a JIT's map may be larger than the ring. So there, a name is put
 * only if a sample holds one of its addresses. This is the table of those addresses, on the writer
 * thread. A line that is added to the map is put when it covers one, with the line's own time. For
 * the lines before that, the map is searched, and the name gets the time of the first sample.
 */
#ifndef DEVICE_FEATURES_JIT_NEEDED_NAMES_H
#define DEVICE_FEATURES_JIT_NEEDED_NAMES_H

#include "device/features/jit/perf_map.h"
#include "device/output/writer_turn.h"

#define NEEDED_NAMES 2048
#define REMEMBERED_NAMES 8192

struct needed_name {
	uint64_t key;	/* the process's slot in the top byte, and the address */
	uint64_t time;	/* of the first sample */
	uint32_t limit; /* lines from here on are newer than that sample */
	bool pending;	/* the name that held for that sample has not been put */
	bool in_doubt;	/* after SPAN_DOUBTFUL: two lines covered it */

	/* While a span is read: the last line that covers the address, and what is left of it. */
	uint32_t line; /* one more than its offset, or 0 */
	uint32_t below;
	uint32_t above;
};

/* Start with zeros. */
struct needed_names {
	size_t count;
	struct needed_name items[NEEDED_NAMES]; /* sorted */

	/* Hashes of the old lines that were put, and need not be again. A collision evicts. */
	uint32_t put[REMEMBERED_NAMES];
};

/* For when a reader may no longer have the names that were put, or their lines have changed. */
void needed_names_forget_put(struct needed_names *table);

/* An address that is in the table, or for which there is no room, changes nothing. */
void needed_names_add(struct needed_names *table, unsigned slot, uint64_t address, uint64_t time,
		      uint64_t limit);

enum span_use {
	SPAN_NEW,	/* unread lines: puts those that cover any address */
	SPAN_NEW_WHOLE, /* the same, but puts every line */
	SPAN_MISSED,	/* lines that were read before the pending addresses came, but are newer */
	SPAN_OLD,	/* all that was read: names the pending addresses */
	SPAN_INHERITED, /* the parent's map at the fork: names those that are still pending */
	/* The same, with lines from after the fork. An address that two lines cover stays pending.
	 */
	SPAN_DOUBTFUL,
};

struct name_search {
	unsigned slot;
	uint32_t pid;
	struct writer_turn *turn;
};

/* Returns where the span's last whole line ends, or 0 if it leaves an address in doubt. */
uint64_t needed_names_read(struct needed_names *table, const struct name_search *search,
			   const struct map_span *span, enum span_use use);

/* The time of a process's oldest sample, from `from` on, whose address is pending; or else 0. */
uint64_t needed_names_first_pending(const struct needed_names *table, unsigned slot, uint64_t from);

/* Gives up on the addresses of a process that are pending. Later lines still count for them. */
void needed_names_settle(struct needed_names *table, unsigned slot);

/* Removes the addresses that are not pending: those of one process, or of all for -1. */
void needed_names_drop(struct needed_names *table, int slot);

#endif
