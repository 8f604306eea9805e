#include "host/resolve/stages/trace/pt/path.h"

static const struct {
	const char *name;
	enum branch_class class; /* as perf's letters c and r class it */
} kinds[] = {
	[BRANCH_CONDITIONAL] = { "conditional", BRANCHES_OTHERS },
	[BRANCH_JUMP] = { "jump", BRANCHES_OTHERS },
	[BRANCH_CALL] = { "call", BRANCHES_CALLS },
	[BRANCH_RETURN] = { "return", BRANCHES_RETURNS },
	[BRANCH_SYSCALL] = { "syscall", BRANCHES_CALLS },
	[BRANCH_SYSRET] = { "sysret", BRANCHES_RETURNS },
	[BRANCH_INTERRUPT] = { "interrupt", BRANCHES_CALLS },
	[BRANCH_IRET] = { "iret", BRANCHES_RETURNS },
	[BRANCH_TRACE_BEGIN] = { "trace_begin", BRANCHES_RETURNS },
	[BRANCH_TRACE_END] = { "trace_end", BRANCHES_CALLS },
};

/*
 * The events of the samples that are made from a trace. Their indexes come from the top of the
 * range, which recordings leave free.
 */
static const struct stream_event instructions_event = {
	.index = MAX_EVENTS - 1,
	.leader = MAX_EVENTS - 1,
	.roles = ROLE_SAMPLED,
	.name = (char[]){ "instructions" },
	.attr = { .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS },
};

static const struct stream_event ptwrite_event = {
	.index = MAX_EVENTS - 2,
	.leader = MAX_EVENTS - 2,
	.roles = ROLE_SAMPLED,
	.name = (char[]){ "ptwrite" },
	.attr = { .type = PERF_TYPE_MAX },
};

void path_start(struct pt_path *path, struct pt_paths *paths, uint32_t cpu)
{
	uint64_t history = paths->trace->itrace.last_branches;

	*path = (struct pt_path){
		.paths = paths,
		.now = { .type = RESOLVED_BRANCH, .cpu = cpu, .event = paths->trace->event },
		.history = history ? heap_zeroed(history, sizeof(*path->history)) : NULL,
	};
}

void path_free(struct pt_path *path)
{
	free(path->history);
}

static void free_call_stack(void *stack)
{
	free(((struct call_stack *)stack)->calls.items);
	free(stack);
}

void paths_free(struct pt_paths *paths)
{
	map_free_values(&paths->call_stacks, free_call_stack);
	map_free(&paths->faulty_mappings);
	free(paths->addresses.items);
	free(paths->branches.items);
}

void path_set_thread(struct pt_path *path, const struct thread *thread)
{
	const struct trace *trace = path->paths->trace;

	if (thread == path->now.thread)
		return;
	path->now.thread = thread;
	path->now.arch = stage_arch(trace->host, thread);
	path->history_count = 0;
	if (!trace->itrace.stack_depth)
		return;

	union map_value *slot = map_slot(&path->paths->call_stacks, thread->id, 0);

	if (!slot->pointer)
		slot->pointer = HEAP_NEW(struct call_stack);
	path->stack = slot->pointer;
}

void paths_forget_thread(struct pt_paths *paths, const struct thread *thread)
{
	struct call_stack *stack = map_get(&paths->call_stacks, thread->id, 0).pointer;

	if (stack)
		call_stack_clear(stack, false);
}

void path_break(struct pt_path *path)
{
	path->history_count = 0;
	if (path->stack)
		call_stack_clear(path->stack, true);
}

static const struct frame *frame_at(const struct pt_path *path, struct code_point *place)
{
	if (place && !place->frame)
		place->frame =
			stage_frame(path->paths->trace->host, path->now.thread,
				    (struct code_address){ place->address, place->kernel, false });
	return place ? place->frame : NULL;
}

static int emit(const struct pt_path *path, const struct resolved *resolved, struct error *err)
{
	struct trace *trace = path->paths->trace;

	if (path->muted)
		return 0;
	if (!trace->itrace.skip)
		return stage_emit(trace->host, resolved, err);
	trace->itrace.skip--;
	return 0;
}

static struct stack stack_at(const struct pt_path *path, const struct code_point *place)
{
	struct pt_paths *paths = path->paths;
	const struct call_stack *stack = path->stack;
	size_t depth = stack ? stack->calls.count : 0;
	enum stack_end end = STACK_END_NONE;

	paths->addresses.count = 0;
	*VECTOR_ADD(&paths->addresses) =
		(struct code_address){ place->address, place->kernel, false };
	while (depth && paths->addresses.count < paths->trace->itrace.stack_depth)
		*VECTOR_ADD(&paths->addresses) = stack->calls.items[--depth].back;
	if (stack)
		end = stack->partial ? STACK_DUMP_EXHAUSTED : STACK_COMPLETE;
	return stage_stack(paths->trace->host, path->now.thread, paths->addresses.items,
			   paths->addresses.count, depth ? STACK_DEPTH_LIMIT : end);
}

static void add_history(const struct pt_path *path, struct sample *sample)
{
	struct pt_paths *paths = path->paths;
	uint64_t size = paths->trace->itrace.last_branches;

	paths->branches.count = 0;
	for (uint64_t age = 1; age <= min_u64(size, path->history_count); age++)
		*VECTOR_ADD(&paths->branches) = path->history[(path->history_count - age) % size];
	sample->type |= size ? PERF_SAMPLE_BRANCH_STACK : 0;
	sample->branches = paths->branches.items;
	sample->branch_count = paths->branches.count;
}

static int emit_sample(const struct pt_path *path, const struct code_point *place,
		       const struct resolved *what, struct error *err)
{
	struct resolved resolved = path->now;
	struct sample sample = {
		.type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD,
		.misc = PERF_RECORD_MISC_EXACT_IP |
			(place->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
		.ip = place->address,
		.pid = resolved.thread->pid,
		.tid = resolved.thread->tid,
		.time = resolved.time,
		.period = what->period,
	};

	add_history(path, &sample);
	resolved.type = RESOLVED_SAMPLE;
	resolved.event = what->event;
	resolved.period = what->period;
	resolved.fields = what->fields;
	resolved.sample = &sample;
	resolved.text = NULL;
	resolved.from = resolved.to = NULL;
	resolved.stack = stack_at(path, place);
	return emit(path, &resolved, err);
}

int path_ptwrite(struct pt_path *path, const struct code_point *place, uint64_t value,
		 struct error *err)
{
	const struct value payload = { .name = "payload", .type = VALUE_HEX, .number = value };
	const struct resolved what = { .event = &ptwrite_event,
				       .period = 1,
				       .fields = { &payload, 1 } };

	return path->paths->trace->itrace.ptwrites ? emit_sample(path, place, &what, err) : 0;
}

static int sample_instruction(struct pt_path *path, const struct code_block *block, unsigned index,
			      struct error *err)
{
	const struct code_point place = block_place(block, index);
	const struct resolved what = { .event = &instructions_event, .period = path->instructions };

	path->instructions = 0;
	return emit_sample(path, &place, &what, err);
}

/*
 * Samples the first instruction in each interval of time. That sample stands for all instructions
 * since the last one.
 */
static int run_by_time(struct pt_path *path, const struct code_block *block, unsigned count,
		       struct error *err)
{
	uint64_t interval = path->now.time / path->paths->trace->itrace.period + 1;
	bool due = count && interval != path->last_interval;

	path->instructions += due;
	if (due && sample_instruction(path, block, 0, err))
		return -1;
	if (due)
		path->last_interval = interval;
	path->instructions += count - due;
	return 0;
}

int path_run(struct pt_path *path, const struct code_block *block, unsigned count,
	     struct error *err)
{
	const struct itrace *itrace = &path->paths->trace->itrace;
	unsigned done = 0;

	if (!itrace->period)
		return 0;
	if (itrace->unit != PERIOD_INSTRUCTIONS)
		return run_by_time(path, block, count, err);
	while (path->instructions + (count - done) >= itrace->period) {
		done += (unsigned)(itrace->period - path->instructions);
		path->instructions = itrace->period;
		if (sample_instruction(path, block, done - 1, err))
			return -1;
	}
	path->instructions += count - done;
	return 0;
}

static void follow_calls(struct pt_path *path, const struct branch *branch)
{
	struct code_point *from = branch->from, *to = branch->to;

	if (from && branch->back) {
		const struct code_address back = { branch->back, from->kernel,
						   branch->kind != BRANCH_INTERRUPT };

		call_stack_push(path->stack, (struct open_call){ back, frame_at(path, from) });
	} else if (!from && to) {
		call_stack_resume(path->stack, to->address);
	} else if (to && kinds[branch->kind].class == BRANCHES_RETURNS) {
		call_stack_return(path->stack, from->address, to->address);
	} else if (to && branch->indirect) {
		call_stack_jump(path->stack, frame_at(path, from), frame_at(path, to));
	}
}

static bool is_wanted(const struct pt_path *path, const struct branch *branch)
{
	unsigned wanted = path->paths->trace->itrace.branches;

	return (wanted & kinds[branch->kind].class) ||
	       ((wanted & BRANCHES_TAIL_CALLS) && branch->kind == BRANCH_JUMP &&
		jump_is_tail_call(frame_at(path, branch->from), frame_at(path, branch->to)));
}

int path_branch(struct pt_path *path, const struct branch *branch, struct error *err)
{
	if (path->stack && branch->kind != BRANCH_CONDITIONAL)
		follow_calls(path, branch);
	if (path->history)
		path->history[path->history_count++ % path->paths->trace->itrace.last_branches] =
			(struct perf_branch_entry){ .from = branch->from ? branch->from->address
									 : 0,
						    .to = branch->to ? branch->to->address : 0 };
	if (!is_wanted(path, branch))
		return 0;
	path->now.text = kinds[branch->kind].name;
	path->now.from = frame_at(path, branch->from);
	path->now.to = frame_at(path, branch->to);
	return emit(path, &path->now, err);
}
