/* Waits for the kernel's locks, and futex calls in which a thread slept. */
#include <linux/futex.h>

#include "base/text.h"
#include "host/resolve/stages/waits/lock_names.h"
#include "host/resolve/stages/waits/wait.h"

#define MOST_NESTED 4	 /* a sleeping lock, its spinlock, and those of interrupts */
#define JOINING_FRAMES 6 /* of the C library, above the system call */

struct lock_wait {
	struct wait wait;
	uint64_t address;
	uint32_t flags;
};

struct waiter {
	struct lock_wait futex;
	bool slept;
	size_t depth;
	struct lock_wait kernel[MOST_NESTED];
};

struct locks {
	struct pairing pairing;
	struct map waiters; /* by thread id, and by CPU for the idle tasks */
	struct map ids;
	struct lock_names names;
};

static void *create(struct stage_host *host)
{
	struct locks *state = HEAP_NEW(struct locks);

	state->pairing = (struct pairing){ .host = host, .role = ROLE_LOCKS };
	state->names.host = host;
	return state;
}

static void destroy(void *context)
{
	struct locks *state = context;

	pairing_free(&state->pairing);
	map_free_values(&state->waiters, free);
	map_free(&state->ids);
	lock_names_free(&state->names);
	free(state);
}

static struct waiter *waiter_of(struct locks *state, const struct resolved *resolved)
{
	uint32_t tid = resolved->thread->tid;
	union map_value *slot =
		map_slot(&state->waiters, tid, (int32_t)tid > 0 ? 0 : resolved->cpu);

	if (!slot->pointer)
		slot->pointer = HEAP_NEW(struct waiter);
	return slot->pointer;
}

static int emit(struct locks *state, const struct lock_wait *lock, bool kernel, bool unfinished,
		struct error *err)
{
	const struct wait *wait = &lock->wait;
	struct resolved resolved = wait_resolved(wait, &state->pairing, RESOLVED_LOCK, unfinished);

	if (!stage_wants(state->pairing.host, &resolved))
		return 0;
	resolved.lock_address = lock->address;
	resolved.text =
		kernel ? lock_name_in_kernel(&state->names, lock->address, lock->flags, wait->stack)
		       : lock_name_in_process(&state->names, wait->thread, lock->address);
	return stage_emit(state->pairing.host, &resolved, err);
}

/* Waiting for a thread's end uses a futex, but is no contention. glibc waits on the thread's id. */
static bool awaits_thread(struct locks *state, const struct paired_event *entry,
			  const struct resolved *resolved)
{
	uint32_t expected = (uint32_t)paired_number(entry, 3, resolved);
	uint64_t operation = paired_number(entry, 2, resolved);
	const struct thread *other = stage_find_thread(state->pairing.host, expected);

	return !(operation & FUTEX_PRIVATE_FLAG) && expected > 2 && other &&
	       other->pid == resolved->thread->pid;
}

static bool is_in_join(struct stack stack)
{
	for (size_t i = 0, user = 0; i < stack.count && user < JOINING_FRAMES; i++) {
		const char *name = stack.frames[i]->function->name;

		user += !stack.frames[i]->kernel;
		if (name && strstr(name, "pthread_") && strstr(name, "join"))
			return true;
	}
	return false;
}

static void enter_futex(struct locks *state, const struct paired_event *event,
			const struct resolved *resolved)
{
	struct waiter *waiter = waiter_of(state, resolved);

	if (pairing_was_found_asleep(resolved) && waiter->futex.wait.start)
		return;
	*waiter = (struct waiter){ .futex.address = paired_number(event, 1, resolved) };
	if (!awaits_thread(state, event, resolved))
		wait_begin(&waiter->futex.wait, &state->pairing, resolved);
}

static int leave_futex(struct locks *state, struct waiter *waiter, bool unfinished,
		       struct error *err)
{
	bool counts = waiter->slept && !is_in_join(waiter->futex.wait.stack);
	int status = counts ? emit(state, &waiter->futex, false, unfinished, err) : 0;

	waiter->futex.wait.start = 0;
	waiter->slept = false;
	return status;
}

static void take_switch(struct locks *state, const struct paired_event *event,
			const struct resolved *resolved)
{
	struct waiter *waiter = waiter_of(state, resolved);

	wait_note_switch(&state->ids, event, resolved);
	if (!waiter->futex.wait.start || waiter->depth ||
	    (pairing_was_found_asleep(resolved) && waiter->slept))
		return;
	waiter->slept = true;
	waiter->futex.wait.stack = pairing_keep_stack(&state->pairing, resolved);
}

static void take_waking(struct locks *state, const struct paired_event *event,
			const struct resolved *resolved)
{
	struct waiter *waiter =
		map_get(&state->waiters, wait_woken_thread(&state->ids, event, resolved), 0)
			.pointer;

	if (waiter)
		wait_note_waker(waiter->depth ? &waiter->kernel[0].wait : &waiter->futex.wait,
				&state->pairing, resolved);
}

static struct lock_wait *find_contention(struct waiter *waiter, uint64_t address)
{
	for (size_t i = 0; i < waiter->depth; i++) {
		if (waiter->kernel[i].address == address)
			return &waiter->kernel[i];
	}
	return NULL;
}

static void begin_contention(struct locks *state, const struct paired_event *event,
			     const struct resolved *resolved)
{
	struct waiter *waiter = waiter_of(state, resolved);
	uint64_t address = paired_number(event, 0, resolved);

	if (waiter->depth && waiter->kernel[0].wait.start <= state->pairing.last_loss)
		waiter->depth = 0;
	/* A mutex begins again each time that it turns from spinning to sleeping or back. */
	if (find_contention(waiter, address) || waiter->depth == MOST_NESTED)
		return;

	struct lock_wait *lock = &waiter->kernel[waiter->depth++];

	lock->address = address;
	lock->flags = (uint32_t)paired_number(event, 1, resolved);
	wait_begin(&lock->wait, &state->pairing, resolved);
}

static int end_contention(struct locks *state, const struct paired_event *event,
			  const struct resolved *resolved, struct error *err)
{
	struct waiter *waiter = waiter_of(state, resolved);
	struct lock_wait *lock = find_contention(waiter, paired_number(event, 0, resolved));

	if (!lock)
		return 0;
	waiter->depth = (size_t)(lock - waiter->kernel);
	return emit(state, lock, true, false, err);
}

static int take(void *context, const struct resolved *resolved, struct error *err)
{
	struct locks *state = context;
	const struct paired_event *event = pairing_take(&state->pairing, resolved);
	int status = 0;

	switch (event->kind) {
	case PAIRED_CALL_ENTRY:
		enter_futex(state, event, resolved);
		break;
	case PAIRED_CALL_EXIT:
		status = leave_futex(state, waiter_of(state, resolved), false, err);
		break;
	case PAIRED_SWITCH:
		take_switch(state, event, resolved);
		break;
	case PAIRED_WAKING:
		take_waking(state, event, resolved);
		break;
	case PAIRED_CONTENTION_BEGIN:
		begin_contention(state, event, resolved);
		break;
	case PAIRED_CONTENTION_END:
		status = end_contention(state, event, resolved, err);
		break;
	default:
		break;
	}
	return status ? status : stage_emit(state->pairing.host, resolved, err);
}

static int see(void *context, const struct perf_event_header *record,
	       const struct record_origin *origin, struct error *err)
{
	struct locks *state = context;
	struct task_record task;

	(void)err;
	pairing_see(&state->pairing, record, origin);
	if (record->type == PERF_RECORD_EXIT && task_record_parse(record, &task))
		free(map_remove(&state->waiters, task.tid, 0).pointer);
	return 0;
}

/* Emits the waits that never ended, since that is how a deadlock shows. */
static int finish(void *context, struct error *err)
{
	struct locks *state = context;

	for (size_t i = 0; i < state->waiters.capacity; i++) {
		struct waiter *waiter = state->waiters.entries[i].value.pointer;

		if (waiter && waiter->depth &&
		    wait_goes_on(&waiter->kernel[0].wait, &state->pairing) &&
		    emit(state, &waiter->kernel[0], true, true, err))
			return -1;
		if (waiter && wait_goes_on(&waiter->futex.wait, &state->pairing) &&
		    leave_futex(state, waiter, true, err))
			return -1;
	}
	return 0;
}

const struct stage lock_stage = {
	.create = create, .destroy = destroy, .see = see, .take = take, .finish = finish
};
