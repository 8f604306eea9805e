/*
 * The recorder sees a sample some milliseconds after it was taken, and reads the stack as it is by
 * then. The reading starts inside the dump, so that the host can check whether the thread was still
 * in the sample's frames. One reading serves all of the thread's samples that are in the rings.
 */
#include "device/features/deep_stacks/deep_stacks.h"

#include "device/features/deep_stacks/stack_top.h"
#include "format/outer_stack.h"

#define THREAD_SLOTS 64

/* The thread runs on while a piece is coded, so most stacks should take only one. */
#define PIECE_SIZE 57344

/*
 * How much of the dump a reading repeats. One in ODD_ONE_IN repeats all, for the sake of frames
 * that are larger. It also brings on an early pass, since readings at a fixed beat could miss every
 * other turn of a periodic program.
 */
#define OVERLAP 12288
#define ODD_ONE_IN 8

/* Times here are 32-bit counts of 1,024 ns, which wrap. */
#define TICKS(nanoseconds) ((uint32_t)((nanoseconds) >> OUTER_STACK_DELAY_SHIFT))

/* What is known of a thread's stack is looked up again after this long. */
#define AREA_LIFE TICKS(SECOND)

/*
 * A thread that is new may not live long, and one that has moved on will do so again. This many
 * passes then follow a millisecond apart, so that a reading comes soon after each sample. The
 * numbers are all ones in binary, so that an OR gives the larger.
 */
#define PASSES_FOR_NEW 15
#define PASSES_FOR_MOVED 255
#define CHECKED_WORDS 256
#define FEW_WORDS 4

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
	uintptr_t read_from; /* 0 before the first reading */
	struct stack_area area;
};

struct deep_stacks {
	uint32_t paid_at; /* when the work so far will be within its share */
	uint32_t early_wakes; /* how many passes are still to come a millisecond apart */
	struct known_thread threads[THREAD_SLOTS];
};

/* Events that come at every hit are too frequent, and a dump size that the user gave is final. */
static bool reads_for(const struct event_plan *plan, uint32_t event)
{
	const struct event_spec *spec = &plan->events.events[event];

	return (spec->roles & ROLE_SAMPLED) && !spec->every_hit &&
	       !(spec->settings & SET_CALL_GRAPH) && !plan->options->call_graph.dump_size;
}

/* Returns false if the kernel refuses, or the stack is gone. */
static bool put_reading(struct drain *drain, const struct sample *sample,
			const struct known_thread *thread)
{
	/* The features that see a piece may build small records at the start of the buffer. */
	struct outer_stack_record *piece = (void *)(drain_buffer(drain)->bytes + RECORD_MAX_SIZE -
						    PIECE_SIZE - sizeof(*piece));
	struct sample copy = *sample;
	uintptr_t from = thread->read_from, top = thread->area.end & ~(uintptr_t)7;

	piece->header = (struct perf_event_header){ .type = RECORD_OUTER_STACK };
	piece->pid = copy.pid;
	piece->tid = copy.tid;
	piece->time = copy.time;
	piece->word_size = copy.user.abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
	piece->flags = (thread->read_at - TICKS(copy.time)) & OUTER_STACK_DELAY_MASK;
	for (size_t size; from < top; from += size) {
		size = top - from < PIECE_SIZE ? top - from : PIECE_SIZE;
		piece->header.size = (uint16_t)(sizeof(*piece) + size);
		piece->address = from;
		if (!stack_read(copy.tid, from, piece->words, size))
			return false;
		copy.stack = (struct bytes){ piece->words, size };
		drain_show_outer_stack(drain, &copy);
		if (!drain_try_put(drain, &piece->header))
			break;
	}
	return true;
}

/*
 * Whether the outer end of the dump has been overwritten since the sample. A few words may be
 * variables of frames that are still there.
 */
static bool has_moved_on(const struct sample *sample, uintptr_t dump_end)
{
	uint32_t words[CHECKED_WORDS], word;
	const uint8_t *dumped = sample->stack.data + sample->stack.size;
	size_t changed = 0;

	if (sample->stack.size < sizeof(words) ||
	    !stack_read(sample->tid, dump_end - sizeof(words), words, sizeof(words)))
		return false;
	for (size_t i = CHECKED_WORDS; i-- > 0;) {
		dumped -= sizeof(word);
		__builtin_memcpy(&word, dumped, sizeof(word));
		changed += word != words[i];
	}
	return changed > FEW_WORDS;
}

static void read_stack(struct deep_stacks *deep, struct drain *drain, const struct sample *sample,
		       uintptr_t sp, struct known_thread *thread)
{
	uintptr_t dump_end = sp + sample->stack.size;

	if (!thread->read_from)
		deep->early_wakes |= PASSES_FOR_NEW;
	if (has_moved_on(sample, dump_end))
		deep->early_wakes |= PASSES_FOR_MOVED;
	/* The clock's last bits are as good as dice. */
	if (!thread->read_from || thread->read_at % ODD_ONE_IN == 0)
		deep->early_wakes |= 1;
	else if (sample->stack.size > OVERLAP)
		sp = dump_end - OVERLAP;
	thread->read_from = sp & ~(uintptr_t)7;
	thread->area.is_stack = put_reading(drain, sample, thread);
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	const struct event_plan *plan = drain_plan(drain);
	struct deep_stacks *deep = state;
	uint32_t time = TICKS(sample->time);
	uint64_t wide_sp = 0;

	sample_register(&sample->user, plan->arch->sp, &wide_sp);

	uintptr_t sp = (uintptr_t)wide_sp, dump_end = sp + sample->stack.size;
	/* A thread that runs on several stacks gets a slot for each. */
	struct known_thread *thread = &deep->threads[(sample->tid + (sp >> 24)) % THREAD_SLOTS];
	struct stack_area *area = &thread->area;

	/* The recorder's own samples have no dump. */
	if (!sample->stack.size || sp != wide_sp || !reads_for(plan, event))
		return true;

	bool is_known = thread->tid == sample->tid && sp >= area->start && sp < area->end &&
			time - thread->found_at < AREA_LIFE;

	if (is_known && (!area->is_stack || dump_end >= area->end ||
			 (thread->read_at - time < AREA_LIFE &&
			  (thread->read_from <= sp || thread->read_from + OVERLAP / 2 < dump_end))))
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
			deep->early_wakes |= PASSES_FOR_NEW;
	}
	if (area->is_stack && area->end - sp <= DEEPEST_STACK && dump_end < area->end) {
		thread->read_at = now;
		read_stack(deep, drain, sample, sp, thread);
	}

	uint32_t spent = TICKS(drain_now(drain)) - now;

	deep->paid_at += (spent < LONGEST_CHARGE ? spent : LONGEST_CHARGE) * TIME_SHARE;
	return true;
}

static void after_drain(void *state, struct drain *drain, uint64_t now)
{
	struct deep_stacks *deep = state;

	if (!deep->early_wakes)
		return;
	deep->early_wakes--;
	drain_wake_by(drain, now + MILLISECOND);
}

const struct feature deep_stacks_feature = {
	.stage = STAGE_STORE,
	.memory.state = sizeof(struct deep_stacks),
	.see_sample = see_sample,
	.after_drain = after_drain,
};
