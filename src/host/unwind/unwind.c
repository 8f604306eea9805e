#include "host/unwind/unwind.h"

#include "host/unwind/outer/completion.h"
#include "host/unwind/walk/calls.h"
#include "host/unwind/walk/frame_chain.h"
#include "host/unwind/walk/roots.h"

struct thread_memory {
	struct stack_history history;
	struct stitcher stitcher;
	uint64_t last_shallow; /* when its stack last fitted the dump */
	bool runs_deep;	       /* its stacks are worth remembering */
};

/* Which of a sample's registers is which of DWARF's. */
struct register_plan {
	const struct arch *arch;
	uint64_t mask; /* the sample's */
	uint64_t known;
	size_t count;
	struct {
		uint8_t from, to;
	} moves[ARCH_MAX_REGISTERS];
};

struct unwinder {
	struct unwind_options options;
	bool reuses_frames;
	struct rule_book *book;
	struct call_memory calls;
	struct map threads;
	const struct arch *last_arch;
	const struct unwind_target *last_target;
	struct register_plan register_plan;  /* for the last sample */
	struct unwound_registers *registers; /* one for each frame of the trail, or NULL */
	struct position positions[2];	     /* of the trail's frames in turn */
	struct trail trail;
	struct completer completer;
};

struct unwinder *unwinder_create(const struct unwind_options *options)
{
	struct unwinder *unwinder = HEAP_NEW(struct unwinder);
	bool plain = getenv("PERFLET_PLAIN_UNWIND");

	unwinder->options = *options;
	unwinder->reuses_frames = !plain && !options->keep_registers;
	unwinder->completer.despite_doubt = options->stitching == STITCH_ALWAYS;
	unwinder->book = rule_book_create(plain);
	if (options->keep_registers)
		unwinder->registers = heap_zeroed(UNWIND_MAX_DEPTH, sizeof(*unwinder->registers));
	return unwinder;
}

static void free_thread(void *pointer)
{
	struct thread_memory *thread = pointer;

	history_free(&thread->history);
	stitcher_free(&thread->stitcher);
	free(thread);
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	map_free_values(&unwinder->threads, free_thread);
	completer_free(&unwinder->completer);
	call_memory_free(&unwinder->calls);
	rule_book_destroy(unwinder->book);
	free(unwinder->registers);
	free(unwinder);
}

void unwinder_forget_thread(struct unwinder *unwinder, uint32_t tid)
{
	struct thread_memory *thread = map_remove(&unwinder->threads, tid, 0).pointer;

	if (thread)
		free_thread(thread);
}

void unwinder_see_outer_stack(struct unwinder *unwinder, const struct outer_stack_record *piece)
{
	if (unwinder->options.stitching != STITCH_NEVER)
		readings_add(&unwinder->completer.readings, piece);
}

static struct thread_memory *thread_of(struct unwinder *unwinder, uint32_t tid)
{
	union map_value *thread = map_slot(&unwinder->threads, tid, 0);

	if (!thread->pointer)
		thread->pointer = HEAP_NEW(struct thread_memory);
	return thread->pointer;
}

static const struct unwind_target *target_of(struct unwinder *unwinder, const struct arch *arch)
{
	if (arch != unwinder->last_arch) {
		unwinder->last_arch = arch;
		unwinder->last_target = unwind_target_of(arch);
	}
	return unwinder->last_target;
}

static bool is_in_kernel(const struct sample *sample)
{
	return (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static void plan_registers(struct register_plan *plan, const struct arch *arch,
			   const struct unwind_target *target, uint64_t mask)
{
	*plan = (struct register_plan){ .arch = arch, .mask = mask };
	for (size_t i = 0; i < arch->register_count; i++) {
		const struct arch_register *known = &arch->registers[i];

		if (known->dwarf >= target->pc || !(mask & bit(known->perf)))
			continue;
		plan->known |= bit(known->dwarf);
		plan->moves[plan->count].from = (uint8_t)count_bits(mask & (bit(known->perf) - 1));
		plan->moves[plan->count++].to = known->dwarf;
	}
}

static bool read_registers(struct register_plan *plan, const struct arch *arch,
			   const struct unwind_target *target, const struct sample *sample,
			   struct frame_state *frame)
{
	const uint64_t all_ones = target_word(target, UINT64_MAX);
	uint64_t doubtful = is_in_kernel(sample) ? target->unsaved_by_kernel : 0;

	if (plan->arch != arch || plan->mask != sample->user.mask)
		plan_registers(plan, arch, target, sample->user.mask);
	*frame = (struct frame_state){ .known = plan->known };
	for (size_t i = 0; i < plan->count; i++)
		frame->values[plan->moves[i].to] =
			sample->user.values[plan->moves[i].from] & all_ones;
	for (unsigned number = 0; doubtful >> number; number++) {
		if ((doubtful & bit(number)) && frame->values[number] == all_ones)
			frame->known &= ~bit(number);
	}
	if (!sample_register(&sample->user, arch->pc, &frame->pc))
		return false;
	frame->pc &= all_ones;
	return frame_knows(frame, target->sp);
}

static struct dump dump_of(const struct unwind_target *target, const struct sample *sample,
			   const struct frame_state *frame)
{
	return (struct dump){ .bytes = sample->stack,
			      .start = frame->values[target->sp],
			      .word_size = target->word_size,
			      .is_short = sample->stack.size < sample->stack_room,
			      .big_endian = target->big_endian };
}

static void keep_registers(struct unwound_registers *kept, const struct unwind_target *target,
			   const struct frame_state *frame, const struct frame_state *caller)
{
	kept->cfa = caller ? caller->values[REGISTER_CFA] : 0;
	kept->known = frame->known & (bit(UNWIND_REGISTERS) - 1);
	if (frame->after_call)
		kept->known &= target->preserved | bit(target->pc);
	memcpy(kept->values, frame->values, sizeof(kept->values));
}

/* Fills the trail from `positions[0]`, up to where it joins the thread's last stack. */
static enum stack_end follow_frames(struct unwinder *unwinder, const struct stack_walk *walk,
				    struct stack_history *history, struct position positions[2],
				    size_t *reused)
{
	struct trail *trail = &unwinder->trail;
	enum stack_end end = STEPPED;

	if (unwinder->reuses_frames)
		history_begin(history, walk);
	while (end == STEPPED) {
		const struct position *from = &positions[trail->count % 2];
		struct position *to = &positions[1 - trail->count % 2];
		size_t outer = unwinder->reuses_frames ? history_match(history, walk, from) : 0;

		if (outer && trail->count + outer <= UNWIND_MAX_DEPTH) {
			*reused = outer;
			return STACK_COMPLETE;
		}
		if (trail->count == UNWIND_MAX_DEPTH)
			return STACK_DEPTH_LIMIT;
		end = step_to_caller(walk, from, to);
		if (unwinder->registers)
			keep_registers(&unwinder->registers[trail->count], walk->process.target,
				       &from->frame, end == STEPPED ? &to->frame : NULL);
		trail_add(trail, walk, from, end == STEPPED ? to : NULL);
	}
	return end;
}

/* In a MIPS system call, a sample has the preserved registers of the thread's last exception. */
static void forget_stale_registers(const struct stack_walk *walk, struct position *position)
{
	const struct unwind_target *target = walk->process.target;
	struct module_place place;

	if (!position_place(walk, position, &place) || !place.module->has_code ||
	    instruction_at(place.module, place.address - sizeof(uint32_t)).is_system_call)
		position->frame.known &= ~(target->preserved & ~bit(target->sp));
}

static enum stack_end walk_sample(struct unwinder *unwinder, const struct arch *arch,
				  const struct sample *sample, struct stack_walk *walk,
				  struct stack_history *history, size_t *reused)
{
	const struct unwind_target *target = walk->process.target;
	struct position *positions = unwinder->positions;

	if (!target ||
	    !read_registers(&unwinder->register_plan, arch, target, sample, &positions[0].frame))
		return STACK_NO_REGISTERS;
	/* A 64-bit kernel may run a 32-bit recorder whose architecture has no 64-bit descriptor. */
	if (sample->user.abi == PERF_SAMPLE_REGS_ABI_64 && target->word_size < 8)
		return STACK_NO_UNWIND_INFO;

	walk->dump = dump_of(target, sample, &positions[0].frame);
	/* In the middle of exec, the registers are still those of the program that is gone. */
	if (!step_arrive(walk, false, &positions[0]) && is_in_kernel(sample) && !sample->stack.size)
		return STACK_NO_REGISTERS;
	if (target->has_light_system_calls && is_in_kernel(sample))
		forget_stale_registers(walk, &positions[0]);
	walk->has_few_registers = !frame_knows(&positions[0].frame, target->frame_pointer);
	return follow_frames(unwinder, walk, history, positions, reused);
}

static struct stack_walk walk_in(struct unwinder *unwinder, const struct arch *arch,
				 struct address_space *space)
{
	return (struct stack_walk){
		.book = unwinder->book,
		.calls = &unwinder->calls,
		.process = { target_of(unwinder, arch), space, address_space_version(space) },
		.code_address_mask = arch ? arch->code_address_mask : 0,
	};
}

bool unwinder_mend_chain(struct unwinder *unwinder, const struct arch *arch,
			 struct address_space *space, const struct sample *sample,
			 struct frame_chain *chain, enum stack_end *end)
{
	struct stack_walk walk = walk_in(unwinder, arch, space);
	const struct unwind_target *target = walk.process.target;
	struct frame_state registers;

	if (!target)
		return false;

	bool has_registers =
		read_registers(&unwinder->register_plan, arch, target, sample, &registers);

	walk.dump = dump_of(target, sample, &registers);
	*end = frame_chain_mend(&walk, has_registers ? &registers : NULL, chain);
	return true;
}

bool unwinder_chain_is_complete(struct unwinder *unwinder, const struct arch *arch,
				struct address_space *space, const struct unwound_frame *frames,
				size_t count)
{
	const struct stack_walk walk = walk_in(unwinder, arch, space);

	return walk.process.target && roots_end_chain(&walk, frames, count);
}

bool unwinder_call_leads_to(struct unwinder *unwinder, const struct arch *arch,
			    struct address_space *space, uint64_t return_address, uint64_t pc)
{
	const struct stack_walk walk = walk_in(unwinder, arch, space);
	struct position callee = { .frame.pc = pc }, caller = { .frame.pc = return_address };
	const struct rule *rule;

	return walk.process.target && step_arrive(&walk, false, &callee) &&
	       step_arrive(&walk, true, &caller) &&
	       judge_caller(&walk, &callee, &caller, &rule) == FIT_PROVEN;
}

/* Only a thread that comes near the end of its dump pays for having its stacks remembered. */
static bool runs_deep(const struct unwinder *unwinder, const struct stack_history *history,
		      const struct sample *sample)
{
	return unwinder->options.stitching == STITCH_ALWAYS ||
	       (unwinder->options.stitching == STITCH_IF_SURE &&
		history->footprints[history->capacity - 1].sp -
				history->footprints[history->first].sp >
			sample->stack_room / 2);
}

void unwinder_walk(struct unwinder *unwinder, const struct arch *kernel_arch,
		   struct address_space *space, const struct sample *sample,
		   struct unwound_stack *stack)
{
	const struct arch *arch = kernel_arch ? arch_for_abi(kernel_arch, sample->user.abi) : NULL;
	struct thread_memory *thread = thread_of(unwinder, sample->tid);
	struct trail *trail = &unwinder->trail;
	struct stack_walk walk = walk_in(unwinder, arch, space);
	struct cut_stack cut = {
		.sample = sample, .walk = &walk, .stitcher = &thread->stitcher, .trail = trail
	};
	size_t reused = 0, walked;

	trail->count = 0;
	cut.end = walk_sample(unwinder, arch, sample, &walk, &thread->history, &reused);
	walked = trail->count;
	readings_expire(&unwinder->completer.readings, sample->time);
	if (is_cut(cut.end) && unwinder->options.stitching != STITCH_NEVER) {
		cut.last = &unwinder->positions[(walked - 1) % 2];
		cut.last_shallow = thread->last_shallow;
		thread->runs_deep = true;
		completer_extend(&unwinder->completer, &cut);
	} else if (cut.end == STACK_COMPLETE) {
		thread->last_shallow = sample->time;
	}
	if (unwinder->registers)
		memset(unwinder->registers + walked, 0,
		       (trail->count - walked) * sizeof(*unwinder->registers));
	history_commit(&thread->history, &walk, trail, reused, stack);
	stack->end = cut.end;
	stack->registers = unwinder->registers;
	if (!stack->count || is_cut(cut.end))
		return;
	thread->runs_deep |= runs_deep(unwinder, &thread->history, sample);
	if (thread->runs_deep)
		stitcher_learn(&thread->stitcher, &thread->history, cut.end, sample->time,
			       cut.stitched_to);
}
