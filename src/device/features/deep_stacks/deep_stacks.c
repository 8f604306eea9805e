/*
 * The recorder sees a sample some time after it was taken, and reads the stack as it is by then.
 * The reading starts inside the dump, so that the host can check whether the thread was still in
 * the sample's frames. One reading serves all of the thread's samples that are in the rings.
 *
 * The ptrace sampler copies all of a stack while it holds the thread, if its queue has the room.
 * What is beyond the dump then becomes a reading with no delay, which the host has no need to
 * check.
 */
#include "device/features/deep_stacks/deep_stacks.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "device/features/deep_stacks/long_dumps.h"
#include "device/features/deep_stacks/stack_top.h"
#include "device/kernel/other_thread.h"
#include "device/samplers/ptrace/tracer.h"
#include "format/outer_stack.h"

#define THREAD_SLOTS 64

/* The thread runs on while a piece is coded, so most stacks should take only one. */
#define PIECE_SIZE 57344

/*
 * A reading repeats the dump's outer end as far as no more than FEW_WORDS have changed, which costs
 * next to nothing to store, and at least LEAST_OVERLAP. If more have changed within that, the
 * thread has moved on.
 */
#define FEW_WORDS 24
#define LEAST_OVERLAP 4096

/*
 * A thread's first reading, and one in so many, repeats all of the dump, for the sake of large
 * frames whose data changes. It also brings on an early pass, since readings at a fixed beat could
 * miss every other turn of a periodic program.
 */
#define ODD_ONE_IN 8

/*
 * A thread that is new may not live long, and one that has moved on will do so again. So many
 * passes then follow at the pace of the samples. The numbers are all ones in binary, so that an OR
 * gives the larger.
 */
#define PASSES_FOR_NEW 15
#define PASSES_FOR_MOVED 255
#define LEAST_READINGS 24
#define MOST_UNREAD 32 /* samples in a row that need no reading end those passes */

/* Times here are 32-bit counts of 1,024 ns, which wrap. */
#define TICKS(nanoseconds) ((uint32_t)((nanoseconds) >> OUTER_STACK_DELAY_SHIFT))

/* What is known of a thread's stack is looked up again after this long. */
#define AREA_LIFE TICKS(SECOND)

/* A sample reaches its ring a little after its time, and may be late. */
#define NAP_MARGIN TICKS(40 * MICROSECOND)
#define MOST_LATENESS TICKS(150 * MICROSECOND)
#define LONGEST_NAP TICKS(1200 * MICROSECOND)

/*
 * The work takes at most one part in TIME_SHARE of the time, after a burst. One stall, such as a
 * wait for the CPU, counts for no more than LONGEST_CHARGE.
 */
#define TIME_SHARE 8
#define BURST TICKS(500 * MILLISECOND)
#define LONGEST_CHARGE TICKS(4 * MILLISECOND)

struct known_thread {
	uint32_t tid;
	uint32_t found_at;
	uint32_t read_at;
	uint32_t readings;
	uintptr_t read_from; /* 0 before the first reading */
	struct stack_area area;
};

struct deep_stacks {
	uint32_t paid_at; /* when the work so far will be within its share */
	uint32_t early_passes;
	bool has_read;	   /* since the last pass */
	uint64_t quiet_at; /* when to say that readings have stopped, or 0 */
	uint32_t unread;   /* samples since the last reading */
	/* The thread that was read last: when its latest sample was, and when the next is due. */
	uint32_t followed;
	uint32_t sampled_at;
	uint32_t due_at;
	struct long_dumps long_dumps;
	struct known_thread threads[THREAD_SLOTS];
};

/* Events that come at every hit are too frequent, and a dump size that the user gave is final. */
static bool reads_for(const struct event_plan *plan, uint32_t event)
{
	const struct event_spec *spec = &plan->events.events[event];

	return (spec->from_tracer || ((spec->roles & ROLE_SAMPLED) && !spec->every_hit)) &&
	       spec->call_graph == CALL_GRAPH_DWARF && !(spec->settings & SET_CALL_GRAPH) &&
	       !plan->options->call_graph.dump_size;
}

/* `now` is what the dump's place holds now. Returns how many of its bytes are not worth storing. */
static size_t changed_part(struct deep_stacks *deep, struct bytes dump, const uint8_t *now)
{
	size_t at = dump.size & ~(size_t)3;

	for (size_t changed = 0; at && changed <= FEW_WORDS;) {
		uint32_t old, new;

		at -= sizeof(old);
		__builtin_memcpy(&old, dump.data + at, sizeof(old));
		__builtin_memcpy(&new, now + at, sizeof(new));
		changed += old != new;
	}
	if (!at || at + LEAST_OVERLAP <= dump.size)
		return at;
	deep->early_passes |= PASSES_FOR_MOVED;
	deep->long_dumps.is_needed = true;
	return dump.size > LEAST_OVERLAP ? dump.size - LEAST_OVERLAP : 0;
}

/*
 * `dump_size` ends below the top of the stack. Returns false if the kernel refuses, or the stack is
 * gone. `held` is the size of the tracer's whole copy, or 0.
 */
static bool put_reading(struct deep_stacks *deep, struct drain *drain, const struct sample *sample,
			uintptr_t sp, size_t dump_size, size_t held, struct known_thread *thread)
{
	/* The features that see a piece may build small records at the start of the buffer. */
	uint8_t *words = drain_buffer(drain)->bytes + RECORD_MAX_SIZE - PIECE_SIZE;
	uintptr_t top =
		(held ? min_size(thread->area.end, sp + held) : thread->area.end) & ~(uintptr_t)7;
	const uintptr_t bottom = sp;
	struct sample copy = *sample;
	/* The clock's last bits are as good as dice. */
	bool is_whole = held || !thread->read_from || thread->read_at % ODD_ONE_IN == 0;
	/* Otherwise at most the outer part of a long dump is repeated. */
	size_t inner =
		is_whole ? 0 : (dump_size - min_size(dump_size, DEFAULT_DUMP_SIZE)) & ~(size_t)7;

	if (held)
		inner = -sp % 8; /* the copy has nothing below the stack pointer */
	sp += inner;
	copy.stack = (struct bytes){ copy.stack.data + inner, dump_size - inner };
	for (uintptr_t from = sp & ~(uintptr_t)7; from < top; from += PIECE_SIZE) {
		size_t size = top - from < PIECE_SIZE ? top - from : PIECE_SIZE, skipped = 0;

		if (held)
			memcpy(words, sample->stack.data + (from - bottom), size);
		else if (other_thread_read((int)copy.tid, from, words, size) < size)
			return false;
		if (from <= sp) {
			if (is_whole)
				deep->early_passes |= !held;
			else
				skipped =
					changed_part(deep, copy.stack, words + sp % 8) & ~(size_t)7;
			thread->read_from = from + skipped;
		}
		copy.stack = (struct bytes){ words + skipped, size - skipped };

		struct outer_stack_record *piece = (void *)(words + skipped - sizeof(*piece));

		*piece = (struct outer_stack_record){
			.header = { RECORD_OUTER_STACK, 0,
				    (uint16_t)(sizeof(*piece) + copy.stack.size) },
			.pid = copy.pid,
			.tid = copy.tid,
			.time = copy.time,
			.address = from + skipped,
			.word_size = sample_word_size(sample),
			.flags = (thread->read_at - TICKS(copy.time)) & OUTER_STACK_DELAY_MASK,
		};
		drain_show_outer_stack(drain, &copy);
		if (!drain_try_put(drain, &piece->header))
			break;
	}
	return true;
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	const struct event_plan *plan = drain_plan(drain);
	struct deep_stacks *deep = state;
	uint32_t time = TICKS(sample->time);
	uint64_t wide_sp = 0;
	size_t held = sample->stack.size > sample->stack_room ? sample->stack.size : 0;

	if (!event && long_dumps_is_double(&deep->long_dumps, plan, sample))
		return false;
	if (held)
		sample->stack.size = (size_t)sample->stack_room;
	sample_register(&sample->user, plan->arch->sp, &wide_sp);

	uintptr_t sp = (uintptr_t)wide_sp, dump_end = sp + sample->stack.size;
	/* A thread that runs on several stacks gets a slot for each. */
	struct known_thread *thread = &deep->threads[(sample->tid + (sp >> 24)) % THREAD_SLOTS];
	struct stack_area *area = &thread->area;

	/* The recorder's own samples have no dump. */
	if (!sample->stack.size || sp != wide_sp || !reads_for(plan, event))
		return true;
	/* The tracer copies up to the end of the stack's mapping, resident or not. */
	if (plan->ptrace && sample->stack.size < sample->stack_room)
		return true;
	if (sample->tid == deep->followed) {
		if (++deep->unread == MOST_UNREAD)
			deep->early_passes = 0;
		deep->due_at = time + (time - deep->sampled_at);
		deep->sampled_at = time;
	}

	/* A thread's first readings go on despite long dumps, to check the stacks cut before those.
	 */
	if (thread->tid == sample->tid && thread->read_from && thread->readings < LEAST_READINGS)
		dump_end = sp + min_size(sample->stack.size, DEFAULT_DUMP_SIZE);

	bool is_known = thread->tid == sample->tid && sp >= area->start && sp < area->end &&
			time - thread->found_at < AREA_LIFE;

	if (is_known && deep->long_dumps.is_on && area->is_stack &&
	    area->frames_end - sp > DEFAULT_DUMP_SIZE)
		deep->long_dumps.is_needed = true;
	if (is_known &&
	    (!area->is_stack || dump_end >= area->frames_end ||
	     (!held && thread->read_at - time < AREA_LIFE &&
	      (thread->read_from <= sp || thread->read_from + LEAST_OVERLAP <= dump_end))))
		return true;

	uint32_t now = TICKS(drain_now(drain));

	if (deep->paid_at - now > 2 * BURST)
		deep->paid_at = now;
	if (deep->paid_at - now > BURST)
		return true;
	if (!is_known) {
		*thread = (struct known_thread){ .tid = sample->tid, .found_at = time };
		/* Where one thread with a full dump has ended so soon, more may follow. */
		if (!stack_area_find(sample, sp, area) && sample->stack.size == sample->stack_room)
			deep->early_passes |= PASSES_FOR_NEW;
	}
	if (area->is_stack && area->end - sp <= DEEPEST_STACK && dump_end < area->frames_end) {
		if (!thread->read_from)
			deep->early_passes |= PASSES_FOR_NEW;
		deep->followed = sample->tid;
		deep->unread = 0;
		deep->has_read = true;
		deep->long_dumps.is_needed |= sample->stack.size == sample->stack_room &&
					      area->frames_end - sp <= LONG_DUMP_SIZE;
		thread->read_at = held ? time : now;
		thread->readings++;
		area->is_stack = put_reading(deep, drain, sample, sp, dump_end - sp, held, thread);
	}

	uint32_t spent = TICKS(drain_now(drain)) - now;

	deep->paid_at += (spent < LONGEST_CHARGE ? spent : LONGEST_CHARGE) * TIME_SHARE;
	return true;
}

static void end_readings(struct deep_stacks *deep, struct drain *drain, uint64_t now)
{
	if (deep->has_read)
		deep->quiet_at = now + OUTER_STACK_LOOKAHEAD;
	deep->has_read = false;
	if (deep->quiet_at && now >= deep->quiet_at) {
		const struct outer_stack_record none = { { RECORD_OUTER_STACK, 0, sizeof(none) },
							 .time = drain_newest_time(drain),
							 .word_size = sizeof(long) };

		if (drain_try_put(drain, &none.header))
			deep->quiet_at = 0;
	}
}

/*
 * The frames of a thread that moves on may last only microseconds, and the loop's waits are whole
 * milliseconds. So this naps until its next sample is due, in which time a ring gets one or so.
 */
static void after_drain(void *state, struct drain *drain, uint64_t now)
{
	struct deep_stacks *deep = state;

	end_readings(deep, drain, now);
	long_dumps_switch(&deep->long_dumps, drain, now);
	if (!deep->early_passes)
		return;

	int32_t left = (int32_t)(deep->due_at - TICKS(drain_now(drain)));
	/* The kernel's timespec for this call, whatever the C library's is. */
	const long nap[2] = { 0, ((left > 0 ? left : 0) + NAP_MARGIN) << OUTER_STACK_DELAY_SHIFT };

	if (--deep->early_passes > PASSES_FOR_NEW &&
	    (uint32_t)left + MOST_LATENESS < MOST_LATENESS + LONGEST_NAP)
		syscall(SYS_nanosleep, nap, NULL);
	else
		now += MILLISECOND;
	drain_wake_by(drain, now);
}

static bool copies_whole(const struct tracer *tracer, const struct traced_task *task, size_t size)
{
	const struct staging *queue = &tracer->channel->queue;

	return !task->is_urgent && size <= DEEPEST_STACK &&
	       staging_used(queue) + size < queue->size / 8 * 7 &&
	       staging_has_room(queue, size + queue->size / 16);
}

/* The tracer copies only what a stack holds, so long dumps cost shallow ones nothing. */
static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)err;
	for (uint32_t i = 0; plan->ptrace && i < plan->events.count; i++) {
		if (reads_for(plan, i))
			plan->events.events[i].attr.sample_stack_user = LONG_DUMP_SIZE;
	}
	if (plan->ptrace && reads_for(plan, 0))
		plan->tracer.copies_whole = copies_whole;
	return 0;
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	(void)err;
	if (reads_for(plan, 0))
		long_dumps_open(&((struct deep_stacks *)use->state)->long_dumps, plan, drain);
	return 0;
}

const struct feature deep_stacks_feature = {
	.stage = STAGE_STORE,
	.memory.state = sizeof(struct deep_stacks),
	.adjust_events = adjust_events,
	.start = start,
	.see_sample = see_sample,
	.after_drain = after_drain,
};
