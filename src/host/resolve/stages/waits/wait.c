#include "host/resolve/stages/waits/wait.h"

void wait_begin(struct wait *wait, struct traced *traced, const struct resolved *resolved)
{
	*wait = (struct wait){ .start = resolved->time,
			       .cpu = resolved->cpu,
			       .thread = resolved->thread,
			       .stack = traced_keep_stack(traced, resolved) };
}

void wait_note_switch(struct map *ids, const struct traced_event *event,
		      const struct resolved *resolved)
{
	uint32_t id = (uint32_t)traced_number(event, 0, resolved);

	if (!id || id == resolved->thread->tid || !resolved->thread->tid)
		map_remove(ids, id, 0);
	else
		map_slot(ids, id, 0)->number = resolved->thread->tid;
}

uint32_t wait_woken_thread(const struct map *ids, const struct traced_event *event,
			   const struct resolved *resolved)
{
	uint32_t id = (uint32_t)traced_number(event, 0, resolved);
	uint32_t tid = (uint32_t)map_get(ids, id, 0).number;

	return tid ? tid : id;
}

void wait_note_waker(struct wait *wait, struct traced *traced, const struct resolved *waking)
{
	if (!wait->start || waking->thread == wait->thread)
		return;
	wait->waker = waking->thread;
	wait->waker_stack = traced_keep_stack(traced, waking);
}

struct resolved wait_resolved(const struct wait *wait, const struct traced *traced,
			      enum resolved_type type, bool unfinished)
{
	return (struct resolved){
		.type = type,
		.time = traced->now,
		.duration = traced->now - wait->start,
		.cpu = wait->cpu,
		.thread = wait->thread,
		.stack = wait->stack,
		.unfinished = unfinished,
		.waker = wait->waker,
		.waker_stack = wait->waker_stack,
	};
}
