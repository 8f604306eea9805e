#include "host/resolve/stages/trace/pt/walker.h"

#include <inttypes.h>

#include "base/text.h"

#define MOST_LOOKAHEAD 256
#define LONGEST_UNTIMED (10 * MILLISECOND)

static const char mismatch[] = "the code does not match the trace";

/* The kind of branch that ends a block whose target only the trace knows. */
static const enum branch_kind indirect_kinds[] = {
	[END_RETURN] = BRANCH_RETURN,	   [END_INDIRECT_JUMP] = BRANCH_JUMP,
	[END_INDIRECT_CALL] = BRANCH_CALL, [END_SYSCALL] = BRANCH_SYSCALL,
	[END_SYSRET] = BRANCH_SYSRET,	   [END_IRET] = BRANCH_IRET,
};

static void push_return(struct walker *walker, uint64_t address)
{
	walker->returns[++walker->return_top % RETURN_STACK_SIZE] = address;
	walker->return_count += walker->return_count < RETURN_STACK_SIZE;
}

/* Gives 0 when the stack of return addresses is empty. */
static uint64_t pop_return(struct walker *walker)
{
	if (!walker->return_count)
		return 0;
	walker->return_count--;
	return walker->returns[walker->return_top-- % RETURN_STACK_SIZE];
}

static struct code_block *block_at(struct walker *walker, uint64_t address, uint8_t mode)
{
	return blocks_find(walker->blocks, walker->path.now.thread, address, mode);
}

static void lose_track(struct walker *walker)
{
	walker->block = NULL;
	walker->outcome_count = walker->return_count = 0;
	path_break(&walker->path);
}

static int report(struct walker *walker, const char *reason, struct error *err)
{
	const struct resolved *now = &walker->path.now;

	lose_track(walker);
	if (walker->path.muted)
		return 0;
	return trace_error(walker->trace, now->time, now->cpu, now->thread, reason, err);
}

/* Where much code is missing, not every attempt to find the path again is worth another error. */
static int complain(struct walker *walker, const char *reason, struct error *err)
{
	const struct code_block *block = walker->block;
	const char *path = block->mapping ? block->mapping->module->path : "no mapping";
	char text[MESSAGE_SIZE];

	union map_value *named =
		map_slot(&walker->path.paths->faulty_mappings, (uintptr_t)block->mapping, 0);

	if (named->number++ && walker->complained) {
		lose_track(walker);
		return 0;
	}
	walker->complained = true;
	text_format(text, sizeof(text), "%s at 0x%" PRIx64 " in %s%s", reason, block->last.address,
		    path,
		    block->has_code	  ? ""
		    : block->first.kernel ? "; record with --kcore"
		    : block->mapping	  ? "; give its file with --sysroot"
					  : "");
	return report(walker, text, err);
}

static uint64_t latest_true_time(const struct walker *walker)
{
	uint64_t time = walker->trace_time;

	return time && time < TRACE_NEVER - LONGEST_UNTIMED ? time + LONGEST_UNTIMED
							    : TRACE_NEVER - 1;
}

/*
 * A signal's time is that of the last timing packet, which can be well before it. So a mapping
 * that is not there yet may still be made before the signal: any that is older than the next time.
 */
static bool awaits_mapping(const struct walker *walker, const struct code_block *block)
{
	uint64_t time = walker->trace_time;

	if (block->mapping || block->first.kernel || !walker->stream)
		return false;
	for (const struct signal *signal = walker->next;
	     time && signal < walker->end && signal - walker->next < MOST_LOOKAHEAD; signal++) {
		if (signal->time > time)
			return walker->trace->upcoming <= signal->time;
	}
	return walker->trace->upcoming <= latest_true_time(walker);
}

static void spend_signal(struct walker *walker)
{
	walker->next++;
	walker->unguided_steps = 0;
}

static bool take_outcome(struct walker *walker)
{
	bool taken = walker->outcomes & 1;

	walker->outcomes >>= 1;
	walker->outcome_count--;
	walker->unguided_steps = 0;
	return taken;
}

/* Executes the whole block and its branch. */
static int branch_to(struct walker *walker, enum branch_kind kind, struct code_block *to,
		     struct error *err)
{
	struct code_block *block = walker->block;
	/* A call to the next instruction only reads the program counter. */
	bool calls = block->end == END_INDIRECT_CALL ||
		     (block->end == END_CALL && block->target != block->next);
	const struct branch branch = {
		.kind = kind,
		.from = &block->last,
		.to = to ? &to->first : NULL,
		.back = calls || (kind == BRANCH_SYSCALL && to) ? block->next : 0,
		.indirect = block->end == END_INDIRECT_JUMP,
	};

	if (calls)
		push_return(walker, block->next);
	walker->block = kind == BRANCH_TRACE_END ? NULL : to;
	walker->complained = false;
	if (path_run(&walker->path, block, block->count, err))
		return -1;
	return path_branch(&walker->path, &branch, err);
}

static struct code_block *successor(struct walker *walker, bool taken)
{
	return blocks_follow(walker->blocks, walker->path.now.thread, walker->block, taken);
}

static int fall_through(struct walker *walker, struct error *err)
{
	const struct code_block *block = walker->block;

	walker->block = successor(walker, false);
	return path_run(&walker->path, block, block->count, err);
}

static int disable(struct walker *walker, struct error *err)
{
	const struct signal *signal = walker->next;
	struct code_block *to = signal->has_to ? block_at(walker, signal->to, signal->mode) : NULL;

	spend_signal(walker);
	if (walker->block->end == END_RETURN)
		pop_return(walker);
	if (walker->block->end == END_SYSCALL)
		return branch_to(walker, BRANCH_SYSCALL, NULL, err);
	return branch_to(walker, BRANCH_TRACE_END, to, err);
}

static int interrupt(struct walker *walker, struct error *err)
{
	const struct signal *signal = walker->next;
	const struct code_block *block = walker->block;
	struct code_point from = { .address = signal->from, .kernel = block->first.kernel };
	struct code_block *to = signal->kind == SIGNAL_INTERRUPT
					? block_at(walker, signal->to, signal->mode)
					: NULL;
	const struct branch branch = { .kind = to ? BRANCH_INTERRUPT : BRANCH_TRACE_END,
				       .from = &from,
				       .to = to ? &to->first : NULL,
				       .back = to ? signal->from : 0 };

	spend_signal(walker);
	walker->block = to;
	if (path_run(&walker->path, block, block_count_before(block, from.address), err))
		return -1;
	return path_branch(&walker->path, &branch, err);
}

/* The processor may hold a target back until the outcomes of later branches fill a packet. */
static struct signal *find_target(const struct walker *walker)
{
	for (struct signal *signal = walker->next;
	     signal < walker->end && signal - walker->next < MOST_LOOKAHEAD; signal++) {
		if (signal->kind == SIGNAL_TARGET)
			return signal->has_to ? signal : NULL;
		if (signal->kind > SIGNAL_OUTCOMES)
			break;
	}
	return NULL;
}

static int branch_indirectly(struct walker *walker, struct error *err)
{
	struct signal *target = find_target(walker);

	/* The trace has ended before the target that the processor was holding back. */
	if (!target && walker->next == walker->end) {
		lose_track(walker);
		return 0;
	}
	if (!target)
		return complain(walker, mismatch, err);

	struct code_block *to = block_at(walker, target->to, target->mode);

	if (awaits_mapping(walker, to))
		return TRACE_WAITS;
	target->kind = SIGNAL_SPENT;
	walker->unguided_steps = 0;
	if (walker->block->end == END_RETURN)
		pop_return(walker);
	return branch_to(walker, indirect_kinds[walker->block->end], to, err);
}

static int return_to_caller(struct walker *walker, struct error *err)
{
	uint64_t address = pop_return(walker);

	if (!take_outcome(walker))
		return complain(walker, mismatch, err);
	if (!address)
		return complain(walker, "a return whose call is not in the trace", err);
	return branch_to(walker, BRANCH_RETURN, block_at(walker, address, walker->block->mode),
			 err);
}

static int write_value(struct walker *walker, struct error *err)
{
	const struct code_block *block = walker->block;
	uint64_t value = walker->next->value;

	spend_signal(walker);
	if (fall_through(walker, err))
		return -1;
	return path_ptwrite(&walker->path, &block->last, value, err);
}

/* Brent's way to find a cycle: remember the block at every power of two. */
static bool runs_in_circles(struct walker *walker)
{
	uint64_t steps = ++walker->unguided_steps;

	if (steps > 1 && walker->block == walker->landmark)
		return true;
	if (!(steps & (steps - 1)))
		walker->landmark = walker->block;
	return false;
}

static int step_unguided(struct walker *walker, enum signal_kind due, struct error *err)
{
	const struct code_block *block = walker->block;
	bool branches = block->end == END_JUMP || block->end == END_CALL;

	if (due == SIGNAL_PTWRITE && block->end == END_PTWRITE)
		return write_value(walker, err);
	if (due == SIGNAL_DISABLE && branches && walker->next->to == block->target)
		return disable(walker, err);
	if (runs_in_circles(walker))
		return complain(walker, mismatch, err);
	if (!branches)
		return fall_through(walker, err);
	return branch_to(walker, block->end == END_JUMP ? BRANCH_JUMP : BRANCH_CALL,
			 successor(walker, true), err);
}

/* Executes one block, or the part of it that ran before an interruption. */
static int step(struct walker *walker, struct error *err)
{
	const struct code_block *block = walker->block;
	enum signal_kind due = walker->outcome_count ? SIGNAL_OUTCOMES : walker->next->kind;

	if ((due == SIGNAL_INTERRUPT || due == SIGNAL_SUSPEND) &&
	    walker->next->from - block->first.address <= block->last.address - block->first.address)
		return interrupt(walker, err);
	if (block->end == END_UNREADABLE)
		return complain(walker, block->has_code ? "no instruction" : "no code", err);
	if (block->end < END_CONDITIONAL)
		return step_unguided(walker, due, err);
	if (due == SIGNAL_DISABLE)
		return disable(walker, err);
	if (block->end == END_RETURN && due == SIGNAL_OUTCOMES)
		return return_to_caller(walker, err);
	if (block->end != END_CONDITIONAL)
		return branch_indirectly(walker, err);
	if (due != SIGNAL_OUTCOMES)
		return complain(walker, mismatch, err);
	if (!take_outcome(walker))
		return fall_through(walker, err);
	return branch_to(walker, BRANCH_CONDITIONAL, successor(walker, true), err);
}

/* Takes up the path where the next signal says that it is. */
static int resume(struct walker *walker, struct error *err)
{
	const struct signal *signal = walker->next;
	struct trace_stream *stream = walker->stream;
	struct pt_path *path = &walker->path;

	if (stream && stream->cpu != UNKNOWN_CPU) {
		const struct thread *thread = occupancy_from(&stream->occupancy, path->now.time);

		if (!thread && walker->trace->upcoming <= latest_true_time(walker))
			return TRACE_WAITS;
		if (thread)
			path_set_thread(path, thread);
	}

	struct code_block *block = block_at(walker, signal->to, signal->mode);

	if (awaits_mapping(walker, block))
		return TRACE_WAITS;
	spend_signal(walker);
	walker->block = block;
	if (signal->kind != SIGNAL_ENABLE) {
		path_break(path);
		return 0;
	}
	/* The call that left an address filter's range has returned. */
	if (walker->return_count &&
	    walker->returns[walker->return_top % RETURN_STACK_SIZE] == signal->to)
		pop_return(walker);
	return path_branch(path, &(struct branch){ BRANCH_TRACE_BEGIN, .to = &block->first }, err);
}

static int start_again(struct walker *walker, const struct signal *signal, struct error *err)
{
	if (signal->value == BREAK_MISSING)
		return report(walker, TRACE_BYTES_MISSING, err);
	if (walker->trace_time || walker->block)
		lose_track(walker);
	return 0;
}

/*
 * Applies a signal without following any code: the walker does not know where control is, or the
 * signal itself tells that.
 */
static int act(struct walker *walker, struct error *err)
{
	struct signal *signal = walker->next;
	char text[128];

	switch (signal->kind) {
	case SIGNAL_OVERFLOW:
		signal->kind = SIGNAL_POSITION;
		return report(walker, "overflow: the processor dropped packets", err);
	case SIGNAL_DAMAGE:
		spend_signal(walker);
		text_format(text, sizeof(text), "the trace is damaged: %s",
			    pt_errstr((enum pt_error_code)signal->value));
		return report(walker, text, err);
	case SIGNAL_BREAK:
		spend_signal(walker);
		return start_again(walker, signal, err);
	case SIGNAL_PTWRITE:
		spend_signal(walker);
		return path_ptwrite(&walker->path,
				    &(struct code_point){ signal->to, NULL, signal->to >> 63 },
				    signal->value, err);
	case SIGNAL_POSITION:
		if (!signal->has_to)
			walker->block = NULL;
		if (walker->block)
			break;
		/* fallthrough */
	case SIGNAL_ENABLE:
	case SIGNAL_TARGET:
	case SIGNAL_INTERRUPT:
		if (signal->has_to)
			return resume(walker, err);
		break;
	default:
		break;
	}
	spend_signal(walker);
	return 0;
}

static void set_time(struct walker *walker, const struct signal *signal)
{
	struct trace_stream *stream = walker->stream;
	struct pt_path *path = &walker->path;

	if (signal->kind == SIGNAL_BREAK && signal->time && signal->time <= walker->trace_time)
		walker->seen_until = max_u64(walker->seen_until, walker->trace_time);
	path->muted = signal->time && signal->time <= walker->seen_until;
	if (!stream)
		return;
	path->now.time = max_u64(max_u64(path->now.time, signal->time), stream->not_before);
	if (!path->now.thread || stream->occupancy.passed < stream->occupancy.changes.count)
		path_set_thread(path, trace_thread(walker->trace, stream, path->now.time));
}

static int take_signal(struct walker *walker, struct error *err)
{
	const struct signal *signal = walker->next;

	set_time(walker, signal);
	if (signal->kind != SIGNAL_BREAK)
		walker->trace_time = max_u64(walker->trace_time, signal->time);
	if (!walker->block || signal->kind >= SIGNAL_ENABLE || signal->kind == SIGNAL_SPENT)
		return act(walker, err);
	if (signal->kind != SIGNAL_OUTCOMES)
		return step(walker, err);
	walker->outcomes = signal->value;
	walker->outcome_count = signal->count;
	spend_signal(walker);
	return 0;
}

int walker_run(struct walker *walker, uint64_t until, struct error *err)
{
	int status = 0;

	/* Mappings may have changed since the last run, so no block is kept from it. */
	blocks_tidy(walker->blocks);
	walker->block = walker->following ? block_at(walker, walker->address, walker->mode) : NULL;
	walker->unguided_steps = 0;
	while (!status && !walker_needs_signals(walker) && walker_next_time(walker) <= until)
		status = walker->outcome_count ? step(walker, err) : take_signal(walker, err);
	walker->following = walker->block;
	if (walker->block) {
		walker->address = walker->block->first.address;
		walker->mode = walker->block->mode;
	}
	return status;
}
