#include "host/resolve/stages/waits/wait.h"

void wait_begin(struct wait *wait, struct pairing *pairing, const struct resolved *resolved)
{
	*wait = (struct wait){ .start = resolved->time,
			       .cpu = resolved->cpu,
			       .thread = resolved->thread,
			       .stack = pairing_keep_stack(pairing, resolved) };
}

void wait_note_switch(struct map *ids, const struct paired_event *event,
		      const struct resolved *resolved)
{
	uint32_t id = (uint32_t)paired_number(event, 0, resolved);

	if (!id || id == resolved->thread->tid || !resolved->thread->tid)
		map_remove(ids, id, 0);
	else
		map_slot(ids, id, 0)->number = resolved->thread->tid;
}

uint32_t wait_woken_thread(const struct map *ids, const struct paired_event *event,
			   const struct resolved *resolved)
{
	uint32_t id = (uint32_t)paired_number(event, 0, resolved);
	uint32_t tid = (uint32_t)map_get(ids, id, 0).number;

	return tid ? tid : id;
}

void wait_note_waker(struct wait *wait, struct pairing *pairing, const struct resolved *waking)
{
	if (!wait->start || waking->thread == wait->thread)
		return;
	wait->waker = waking->thread;
	wait->waker_stack = pairing_keep_stack(pairing, waking);
}

struct resolved wait_resolved(const struct wait *wait, const struct pairing *pairing,
			      enum resolved_type type, bool unfinished)
{
	return (struct resolved){
		.type = type,
		.time = pairing->now,
		.duration = pairing->now - wait->start,
		.cpu = wait->cpu,
		.thread = wait->thread,
		.stack = wait->stack,
		.unfinished = unfinished,
		.waker = wait->waker,
		.waker_stack = wait->waker_stack,
	};
}
