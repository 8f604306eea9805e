/*
 * The triggers that wait for a snapshot. One of a kind that has just had a snapshot waits a while,
 * and shares the next with all of its kind that come meanwhile.
 */
#ifndef DEVICE_MODES_KEEP_TRIGGER_QUEUE_H
#define DEVICE_MODES_KEEP_TRIGGER_QUEUE_H

#include "format/own_records.h"

#define MOST_WAITING_TRIGGERS 8

/* All zeros is an empty one. Times are those of clock_now(). */
struct trigger_queue {
	struct trigger_record waiting[MOST_WAITING_TRIGGERS]; /* one of each kind, oldest first */
	size_t count;
	uint64_t recent_kinds; /* a bit for the hash of each kind that has to wait */
	uint64_t pause_end;    /* until then; the owner may clear it */
	unsigned doublings;    /* of the pause */
};

/* Returns whether a snapshot is now to lead with this one. Of delays, that is the longest. */
bool trigger_queue_add(struct trigger_queue *queue, const struct trigger_record *trigger);

/* A trigger that need not wait any longer, or NULL. */
struct trigger_record *trigger_queue_due(struct trigger_queue *queue, uint64_t now);

/* The writer thread has got that trigger. */
void trigger_queue_remove(struct trigger_queue *queue, struct trigger_record *due, uint64_t now);

#endif
