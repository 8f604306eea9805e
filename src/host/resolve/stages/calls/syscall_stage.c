/* Pairs the entries and exits of system calls. */
#include <inttypes.h>

#include "base/text.h"
#include "host/resolve/stages/calls/call_text.h"
#include "host/resolve/stages/tracepoints/pairing.h"

#define LARGEST_ERROR_NUMBER 4095

struct calling_thread {
	const struct thread *thread;
	bool seen; /* some entry or exit of this thread has come */
	/* When `call` began; while that has no kind, when the thread last executed a program. */
	uint64_t entered;
	struct system_call call; /* its kind is NULL outside a call */
	uint32_t number; /* of `call`, or before its entry of the call that its strings are for */
	uint32_t number_before; /* what `number` was until the entry of `call` */
	uint32_t cpu;
	const struct arch *arch;
	struct stack stack;
};

struct syscall_state {
	struct pairing pairing;
	struct map kinds;   /* by number and word size */
	struct map callers; /* by thread id */
	struct open_files files;
	struct constant_book books[2]; /* for 32-bit processes, and for 64-bit ones */
	struct call_text text;
};

static void *create(struct stage_host *host)
{
	struct syscall_state *state = HEAP_NEW(struct syscall_state);

	state->pairing = (struct pairing){ .host = host, .role = ROLE_SYSCALLS };
	return state;
}

static void free_caller(void *value)
{
	struct calling_thread *caller = value;

	if (caller)
		call_clear(&caller->call);
	free(caller);
}

static void destroy(void *context)
{
	struct syscall_state *state = context;

	pairing_free(&state->pairing);
	map_free_values(&state->kinds, free);
	map_free_values(&state->callers, free_caller);
	open_files_free(&state->files);
	for (size_t i = 0; i < COUNT_OF(state->books); i++)
		constants_free(&state->books[i]);
	free(state->text.letters.items);
	free(state);
}

/* The book has no ABI where the recording's architecture runs no processes of this size. */
static struct constant_book *book_of(struct syscall_state *state, unsigned word_size)
{
	const struct arch *arch = state->pairing.host->catalog->arch;
	struct constant_book *book = &state->books[word_size != 4];

	while (arch && arch->word_size != word_size)
		arch = arch->partner;
	if (arch)
		*book = (struct constant_book){ call_abi_of(arch), arch, book->sets };
	return book;
}

static struct call_kind *kind_of(struct syscall_state *state, uint32_t number, unsigned word_size)
{
	union map_value *slot = map_slot(&state->kinds, number, word_size);

	if (slot->pointer)
		return slot->pointer;

	struct call_kind *kind = slot->pointer = HEAP_NEW(struct call_kind);
	struct constant_book *book = book_of(state, word_size);
	const char *name = call_late_name(book->arch, number);

	if (name)
		text_copy(kind->name, sizeof(kind->name), name);
	else
		text_format(kind->name, sizeof(kind->name), "syscall_%" PRIu32, number);
	kind->word_size = word_size;
	kind->book = book;
	kind->facts = call_facts_of(kind->name, kind->book, word_size);
	return kind;
}

static void see_name(struct syscall_state *state, const struct name_record *name)
{
	if (name->kind == NAME_DESCRIPTOR)
		open_files_set(&state->files, name->pid, (uint32_t)name->key, name->text,
			       name->size);
	if (name->kind != NAME_SYSCALL)
		return;

	struct call_kind *kind = kind_of(state, (uint32_t)name->key, (unsigned)name->size);

	text_copy(kind->name, sizeof(kind->name), name->text);
	kind->hidden = name->pid;
	kind->facts = call_facts_of(kind->name, kind->book, kind->word_size);
	/* -e can add the tracepoints of calls whose strings --syscalls does not read. */
	state->pairing.also = "syscalls:sys_enter_";
}

static struct calling_thread *caller_of(struct syscall_state *state, const struct thread *thread)
{
	union map_value *slot = map_slot(&state->callers, thread->tid, 0);
	struct calling_thread *caller = slot->pointer;

	if (!caller)
		caller = slot->pointer = HEAP_NEW(struct calling_thread);
	caller->thread = thread;
	return caller;
}

/* `result` is NULL for a call that never returned. */
static int emit(struct syscall_state *state, struct calling_thread *caller, const int64_t *result,
		bool has_arguments, struct error *err)
{
	struct system_call *call = &caller->call;
	struct resolved resolved = {
		.type = RESOLVED_SYSCALL,
		.time = state->pairing.now,
		.duration = state->pairing.now - caller->entered,
		.cpu = caller->cpu,
		.thread = caller->thread,
		.arch = caller->arch,
		.stack = caller->stack,
		.text = call->kind->name,
		.unfinished = !result,
		.argument_count = has_arguments ? call->kind->facts.register_count : 0,
		.result = result ? *result : 0,
		.error_name = result ? call_error_name(call->kind->book, *result) : NULL,
		.path = call_path(call),
		.takes_path = !call->kind->facts.descriptor,
	};

	memcpy(resolved.arguments, call->arguments, sizeof(resolved.arguments));
	if (has_arguments && !call->kind->hidden &&
	    ((state->pairing.host->needs & (NEEDS_FIELDS | NEEDS_FIELDS_TEXT)) ||
	     state->pairing.host->has_story))
		resolved.arguments_text = call_text_write(&state->text, call);

	int status = call->kind->hidden ? 0 : stage_emit(state->pairing.host, &resolved, err);

	call_clear(call);
	return status;
}

static int abandon(struct syscall_state *state, struct calling_thread *caller, struct error *err)
{
	if (!caller || !caller->call.kind || caller->entered <= state->pairing.last_loss)
		return 0;
	return emit(state, caller, NULL, true, err);
}

/* Some kernels put no registers into samples, as on MIPS before Linux 5.13. */
static unsigned word_size_of(const struct resolved *resolved)
{
	if (resolved->sample->user.abi == PERF_SAMPLE_REGS_ABI_NONE && resolved->arch)
		return resolved->arch->word_size;
	return sample_word_size(resolved->sample);
}

static bool is_indirect(const struct calling_thread *caller)
{
	const struct constant_book *book = caller->call.kind ? caller->call.kind->book : NULL;

	return book && book->abi && book->abi->has_indirect_call &&
	       caller->number == book->arch->first_call;
}

/* An indirect call has the arguments of the call that it makes, and now learns which that is. */
static void settle_indirect(struct syscall_state *state, struct calling_thread *caller,
			    uint32_t number)
{
	if (!is_indirect(caller))
		return;
	/* Strings that came before the entry may be another call's. A probe's come after it. */
	if (caller->number_before != number && !caller->call.strings[0].probe)
		call_drop_strings(&caller->call);
	caller->number = number;
	caller->call.kind = kind_of(state, number, caller->call.kind->word_size);
	call_enter(&caller->call, &state->files);
}

static void begin(struct syscall_state *state, struct calling_thread *caller, uint32_t number,
		  const struct resolved *resolved)
{
	caller->seen = true;
	caller->number = number;
	caller->cpu = resolved->cpu;
	caller->arch = resolved->arch;
	caller->stack = pairing_keep_stack(&state->pairing, resolved);
	caller->call.kind = kind_of(state, number, word_size_of(resolved));
	caller->call.pid = resolved->thread->pid;
}

static void take_entry(struct syscall_state *state, const struct paired_event *event,
		       const struct resolved *resolved)
{
	struct calling_thread *caller = caller_of(state, resolved->thread);
	uint64_t mask = word_size_of(resolved) == 4 ? UINT32_MAX : UINT64_MAX;
	uint32_t number = (uint32_t)paired_number(event, 0, resolved);

	if (caller->call.kind && pairing_was_found_asleep(resolved))
		return;
	if (caller->call.kind)
		call_clear(&caller->call); /* its exit was lost */
	caller->number_before = caller->number;
	begin(state, caller, number, resolved);
	if (caller->number_before != number && !is_indirect(caller))
		call_drop_strings(&caller->call);
	caller->entered = resolved->time;
	for (size_t i = 0; i < COUNT_OF(caller->call.arguments); i++)
		caller->call.arguments[i] = paired_number(event, i + 1, resolved) & mask;
	call_enter(&caller->call, &state->files);
}

/*
 * The strings from a call's own tracepoint may come just before the call's entry. A path from a
 * probe comes during any call, recorded or not.
 */
static void take_strings(struct syscall_state *state, const struct paired_event *event,
			 const struct resolved *resolved)
{
	struct calling_thread *caller = caller_of(state, resolved->thread);
	struct system_call *call = &caller->call;
	bool from_probe = !event->fields[0];
	uint32_t number = (uint32_t)paired_number(event, 0, resolved);

	if (!from_probe)
		settle_indirect(state, caller, number);
	if (call->kind ? !from_probe && number != caller->number : from_probe)
		return;
	if (!call->kind && number != caller->number) {
		call_drop_strings(call);
		caller->number = number;
	}
	for (size_t i = 1; i < MOST_PAIRED_FIELDS && event->fields[i]; i += 2) {
		struct tracepoint_field field = *event->fields[i];

		/* As bytes, an empty string has its terminator, and one that was not read nothing.
		 */
		field.type = VALUE_BYTES;

		struct value text = tracepoint_value(&field, resolved->sample->raw);
		struct call_string string = {
			.address = paired_number(event, i + 1, resolved),
			.probe = from_probe ? resolved->event : NULL,
		};

		if (text.bytes.size)
			call_add_string(call, string, text.bytes);
	}
}

static int64_t result_of(const struct paired_event *event, const struct resolved *resolved)
{
	int64_t result = (int64_t)paired_number(event, 1, resolved);

	if (word_size_of(resolved) == 8)
		return result;
	return (int32_t)result >= -LARGEST_ERROR_NUMBER ? (int64_t)(int32_t)result
							: (int64_t)(uint32_t)result;
}

/* These calls load other registers, so their exit shows another call number than their entry. */
static bool changes_number(const struct call_kind *kind)
{
	return text_after(kind->name, "execve") || text_ends_with(kind->name, "sigreturn");
}

/*
 * Takes an exit that had no entry. The call began before the recording did, unless this is a
 * child's return from a fork.
 */
static int take_lone_exit(struct syscall_state *state, struct calling_thread *caller,
			  int64_t result, struct error *err)
{
	struct system_call *call = &caller->call;
	uint64_t since = max_u64(state->pairing.start_time, caller->thread->start_time);

	caller->entered = max_u64(caller->entered, since);
	if (caller->entered > state->pairing.last_loss && caller->entered <= state->pairing.now &&
	    caller->number != UINT32_MAX && (result || call->kind->facts.effect != EFFECT_FORK))
		return emit(state, caller, &result, false, err);
	call_clear(call);
	return 0;
}

static int take_exit(struct syscall_state *state, const struct paired_event *event,
		     const struct resolved *resolved, struct error *err)
{
	struct calling_thread *caller = caller_of(state, resolved->thread);
	struct system_call *call = &caller->call;
	uint32_t number = (uint32_t)paired_number(event, 0, resolved);
	int64_t result = result_of(event, resolved);

	if (!caller->seen) {
		begin(state, caller, number, resolved);
		return take_lone_exit(state, caller, result, err);
	}
	settle_indirect(state, caller, number);
	if (!call->kind || (number != caller->number && !changes_number(call->kind))) {
		call_clear(call);
		return 0;
	}
	caller->cpu = resolved->cpu;
	call_exit(call, &state->files, result);
	return emit(state, caller, &result, true, err);
}

static int take(void *context, const struct resolved *resolved, struct error *err)
{
	struct syscall_state *state = context;
	const struct paired_event *event = pairing_take(&state->pairing, resolved);

	/* A close may be among what was lost, and no path is better than a wrong one. */
	if (resolved->type == RESOLVED_LOST)
		open_files_free(&state->files);
	if (event->kind == PAIRED_CALL_ENTRY)
		take_entry(state, event, resolved);
	if (event->kind == PAIRED_STRINGS)
		take_strings(state, event, resolved);
	if (event->kind == PAIRED_CALL_EXIT && take_exit(state, event, resolved, err))
		return -1;
	return stage_emit(state->pairing.host, resolved, err);
}

static int see_exit(struct syscall_state *state, const struct task_record *task, struct error *err)
{
	struct calling_thread *caller = map_remove(&state->callers, task->tid, 0).pointer;
	const struct call_kind *kind = caller ? caller->call.kind : NULL;

	/* After pthread_exit() in the main thread, the others still need its descriptors. */
	if (task->pid == task->tid && !(kind && text_equal(kind->name, "exit")))
		open_files_exit(&state->files, task->pid);

	int status = abandon(state, caller, err);

	free_caller(caller);
	return status;
}

static void see_exec(struct syscall_state *state, const struct comm_record *comm)
{
	open_files_exec(&state->files, comm->pid);
	if (!state->kinds.count && !state->files.processes.count)
		return; /* no calls are being recorded */

	struct calling_thread *caller =
		caller_of(state, stage_thread(state->pairing.host, comm->pid, comm->tid));

	if (!caller->seen)
		caller->entered = state->pairing.now;
}

static int see(void *context, const struct perf_event_header *record,
	       const struct record_origin *origin, struct error *err)
{
	struct syscall_state *state = context;
	struct name_record name;
	struct comm_record comm;
	struct task_record task;

	pairing_see(&state->pairing, record, origin);
	if (record->type == RECORD_NAME && name_record_parse(record, &name))
		see_name(state, &name);
	if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) && comm.exec)
		see_exec(state, &comm);
	if (record->type == PERF_RECORD_FORK && task_record_parse(record, &task) &&
	    !task.existing && task.pid == task.tid)
		open_files_fork(&state->files, task.parent_pid, task.pid);
	if (record->type == PERF_RECORD_EXIT && task_record_parse(record, &task))
		return see_exit(state, &task, err);
	return 0;
}

static int finish(void *context, struct error *err)
{
	struct syscall_state *state = context;

	for (size_t i = 0; i < state->callers.capacity; i++) {
		if (abandon(state, state->callers.entries[i].value.pointer, err))
			return -1;
	}
	return 0;
}

const struct stage syscall_stage = {
	.create = create, .destroy = destroy, .see = see, .take = take, .finish = finish
};
