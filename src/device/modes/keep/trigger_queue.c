#include "device/modes/keep/trigger_queue.h"

#include "base/text.h"

/* The pause doubles for as long as each snapshot is shared, up to 16 s. */
#define SHORTEST_PAUSE (250 * MILLISECOND)
#define MOST_DOUBLINGS 6

bool trigger_queue_add(struct trigger_queue *queue, const struct trigger_record *trigger)
{
	struct trigger_record *entry = queue->waiting, *end = entry + queue->count;

	while (entry < end && entry->kind != trigger->kind)
		entry++;
	if (entry == end && queue->count < MOST_WAITING_TRIGGERS) {
		*entry = *trigger;
		queue->count++;
		return true;
	}
	entry -= entry == end; /* without room, it shares the snapshot of another kind */

	uint32_t others = entry->others + 1;
	bool leads = !entry->signal && (trigger->signal || trigger->duration > entry->duration);

	if (leads)
		*entry = *trigger;
	entry->others = others;
	return leads;
}

/* Whoever sends SIGUSR2 waits for the file, so that kind never has to. */
static uint64_t bit_of_kind(const struct trigger_record *trigger)
{
	return text_equal(trigger->event, TRIGGER_SIGNAL) ? 0 : bit(trigger->kind % 61);
}

struct trigger_record *trigger_queue_due(struct trigger_queue *queue, uint64_t now)
{
	if (now >= queue->pause_end)
		queue->recent_kinds = 0;
	for (size_t i = 0; i < queue->count; i++) {
		if (!(queue->recent_kinds & bit_of_kind(&queue->waiting[i])))
			return &queue->waiting[i];
	}
	return NULL;
}

void trigger_queue_remove(struct trigger_queue *queue, struct trigger_record *due, uint64_t now)
{
	if (!queue->recent_kinds) {
		queue->doublings =
			due->others ? queue->doublings + (queue->doublings < MOST_DOUBLINGS) : 0;
		queue->pause_end = now + (SHORTEST_PAUSE << queue->doublings);
	}
	queue->recent_kinds |= bit_of_kind(due);
	queue->count--;
	memmove(due, due + 1, (size_t)(queue->waiting + queue->count - due) * sizeof(*due));
}
