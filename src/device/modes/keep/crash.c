#include "device/modes/keep/crash.h"

#include <signal.h>

#include "base/byte_order.h"
#include "base/map.h"
#include "device/kernel/other_thread.h"

#define SMALLEST_PAGE 4096

/* Enough to get from abort() to whoever has called it, also by way of assert() or free(). */
#define HASHED_STACK 1024

size_t crash_read_stack(int tid, uint64_t sp, uint8_t *out, size_t size)
{
	for (size_t gap = 0; gap < size; gap += SMALLEST_PAGE - (sp + gap) % SMALLEST_PAGE) {
		size_t got = other_thread_read(tid, sp + gap, out + gap, size - gap);

		if (got) {
			memset(out, 0, gap);
			return gap + got;
		}
	}
	return 0;
}

/*
 * Address space randomization moves code by whole pages, so only the place in a page counts. A
 * stack also holds leftovers that vary. So where the instruction tells much, as at a fault, this
 * takes only the return address that a leaf such as memcpy() would have.
 */
static uint32_t hash_callers(const struct event_plan *plan, const struct sample *sample,
			     bool is_raised)
{
	size_t word_size = sample_word_size(sample);
	size_t end = min_size(sample->stack.size, is_raised ? HASHED_STACK : word_size);
	uint64_t hash = 0, word = 0;

	if (sample_register(&sample->user, arch_for_abi(plan->arch, sample->user.abi)->link,
			    &word) &&
	    !is_raised)
		end = 0;
	for (size_t at = 0; plan->sieve; at += word_size) {
		if (sieve_is_code(plan->sieve, word))
			hash = hash_u64(hash + word % SMALLEST_PAGE);
		if (at + word_size > end)
			break;
		word = number_load(sample->stack.data + at, word_size, NATIVE_BIG_ENDIAN);
	}
	return (uint32_t)hash;
}

void crash_fire(struct drain *drain, uint32_t event, const struct sample *sample,
		const struct crash_cause *cause)
{
	const struct event_plan *plan = drain_plan(drain);
	struct trigger_record trigger = {
		.time = sample->time,
		.address = cause->address,
		.duration = cause->handler_time,
		.pid = sample->pid,
		.tid = sample->tid,
		.signal = cause->signal == SIGBUS   ? TRIGGER_SIGBUS
			  : cause->signal == SIGSYS ? TRIGGER_SIGSYS
						    : (uint32_t)cause->signal,
		.code = cause->code,
		.flags = cause->flags,
		.event = TRIGGER_CRASH,
	};
	struct sample stored = *sample;
	uint64_t pc = 0;

	stored.identifier = stream_id_of(event);
	stored.type = plan->events.events[event].attr.sample_type;
	drain_store_sample(drain, event, &stored); /* the sieve is now set for this process */
	/* A wild pointer may be made of any data. */
	if (plan->scrubbed)
		trigger.flags &= ~(uint32_t)TRIGGER_HAS_ADDRESS;
	if (!(trigger.flags & TRIGGER_HAS_ADDRESS))
		trigger.address = 0;
	sample_register(&sample->user, plan->arch->pc, &pc);
	trigger.kind = ((uint32_t)(pc % SMALLEST_PAGE) << 4 ^ trigger.signal) << 16 |
		       (hash_callers(plan, sample, cause->code <= 0) & TRIGGER_KIND_CALLERS);
	drain_trigger(drain, &trigger);
}
