/* What a stage may ask of the resolver. */
#include "host/resolve/naming/demangle.h"
#include "host/resolve/session/session.h"

static struct stage_link *link_of(struct stage_host *host)
{
	return CONTAINER_OF(host, struct stage_link, host);
}

static struct session *session_of(struct stage_host *host)
{
	return link_of(host)->session;
}

int stage_emit(struct stage_host *host, const struct resolved *resolved, struct error *err)
{
	struct session *session = session_of(host);

	return stages_pass(session, (size_t)(link_of(host) - session->stages) + 1, resolved, err);
}

void stage_hold_records(struct stage_host *host)
{
	order_ignore_rounds(&session_of(host)->order);
}

int stage_release_before(struct stage_host *host, uint64_t time, struct error *err)
{
	struct session *session = session_of(host);

	session->order.safe = time - 1;

	int status = session_release_due(session, err);

	session->order.safe = 0;
	return status;
}

bool stage_input_ended(struct stage_host *host)
{
	return session_of(host)->order.safe == UINT64_MAX;
}

bool stage_wants(struct stage_host *host, const struct resolved *resolved)
{
	struct session *session = session_of(host);

	return selection_accepts(&session->resolver->selection, resolved, session->start_time);
}

const struct thread *stage_find_thread(struct stage_host *host, uint32_t tid)
{
	struct task *task = tasks_find(&session_of(host)->tasks, tid);

	return task ? &task->thread : NULL;
}

const struct thread *stage_thread(struct stage_host *host, uint32_t pid, uint32_t tid)
{
	return &tasks_get(&session_of(host)->tasks, pid, tid)->thread;
}

static struct task *process_of(struct stage_host *host, const struct thread *thread)
{
	return task_of(session_of(host)->tasks.store, thread)->process;
}

struct address_space *stage_address_space(struct stage_host *host, const struct thread *thread)
{
	return thread ? process_of(host, thread)->space : session_of(host)->namer.kernel_space;
}

const struct arch *session_arch_of(const struct session *session, const struct task *task)
{
	const struct arch *kernel = session->catalog.arch;
	const struct task *process = task->process;

	if (process->arch)
		return process->arch;
	if (!kernel || !kernel->partner)
		return kernel;

	/* A 64-bit process has at least its vDSO above 4 GiB, but a stream may leave that out. */
	const struct mapping *highest = address_space_at_or_below(process->space, UINT64_MAX).value;

	if (!highest || highest->start > UINT32_MAX)
		return kernel;

	const struct elf_image *image =
		highest->module->kind == MODULE_FILE ? module_layout_image(highest->module) : NULL;

	return image && elf_image_arch(image) == kernel ? kernel : kernel->partner;
}

const struct arch *stage_arch(struct stage_host *host, const struct thread *thread)
{
	return session_arch_of(session_of(host), process_of(host, thread));
}

const struct frame *stage_frame(struct stage_host *host, const struct thread *thread,
				struct code_address address)
{
	return session_site_at(session_of(host), thread, address)->frames;
}

/* A trace that begins in the middle of a thread's life has not seen its outer calls. */
static bool reaches_root(struct session *session, const struct thread *thread,
			 struct code_address last)
{
	const struct task *task = task_of(session->tasks.store, thread);
	struct address_space *space = task->process->space;
	const struct unwound_frame frame = { last.address, address_space_find(space, last.address),
					     last.after_call, false };

	return unwinder_chain_is_complete(session->unwinder, session_arch_of(session, task), space,
					  &frame, 1);
}

struct stack stage_stack(struct stage_host *host, const struct thread *thread,
			 const struct code_address *addresses, size_t count, enum stack_end end)
{
	struct frame_list *list = &link_of(host)->named;

	if (end == STACK_COMPLETE && !reaches_root(session_of(host), thread, addresses[count - 1]))
		end = STACK_DUMP_EXHAUSTED;
	list->frames.count = 0;
	for (size_t i = 0; i < count; i++)
		frame_list_add(list, session_site_at(session_of(host), thread, addresses[i]));
	return (struct stack){ list->frames.items, list->frames.count, end };
}

const struct unwound_stack *stage_unwound(struct stage_host *host, const struct stack *stack)
{
	const struct session *session = session_of(host);

	return stack->frames == session->stack.frames.items && session->unwound.count
		       ? &session->unwound
		       : NULL;
}

struct stack stage_keep_stack(struct stage_host *host, struct stack stack)
{
	return frame_store_keep(&session_of(host)->resolver->frames, stack);
}

struct stack stage_name_in_full(struct stage_host *host, const struct thread *thread,
				struct stack stack)
{
	struct session *session = session_of(host);
	struct namer *namer = &session->full_namer;
	struct frame_list *list = &link_of(host)->named;

	namer->now = session->namer.now;
	list->frames.count = 0;
	for (size_t i = 0; i < stack.count; i++) {
		const struct frame *frame = stack.frames[i];
		const struct unwound_frame place = { frame->address,
						     (struct mapping *)(uintptr_t)frame->mapping,
						     frame->after_call, frame->guessed };

		/* Inlined frames share their address with the next, which brings them back. */
		if (frame->inlined && i + 1 < stack.count)
			continue;
		frame_list_add(list, frame->kernel ? namer_kernel_site(namer, frame->address,
								       frame->after_call)
						   : namer_user_site(namer, thread->pid, &place));
	}
	return stage_keep_stack(
		host, (struct stack){ list->frames.items, list->frames.count, stack.end });
}

uint64_t stage_start_time(struct stage_host *host)
{
	return session_of(host)->start_time;
}

uint64_t stage_real_time(struct stage_host *host, uint64_t time)
{
	const struct session *session = session_of(host);
	struct real_time date = stream_clock_real_time(&session->clock, &session->catalog, time);

	return date.source == TIME_OF_RECORDER ? date.time : 0;
}

void stage_expect_story(struct stage_host *host)
{
	struct session *session = session_of(host);

	for (size_t i = 0; i < session->stage_count; i++)
		session->stages[i].host.has_story = true;
}

void stage_give_story(struct stage_host *host, struct trigger_story *story)
{
	*VECTOR_ADD(&session_of(host)->resolver->stories) = story;
}

const char *stage_keep_text(struct stage_host *host, const char *text)
{
	return string_pool_add(&session_of(host)->tasks.store->names, text);
}

void stage_name_thread(struct stage_host *host, const struct thread *thread, const char *name)
{
	task_of(session_of(host)->tasks.store, thread)->thread.comm = stage_keep_text(host, name);
}

static struct data_name name_in_module(struct session *session, struct mapping *mapping,
				       uint64_t address)
{
	struct frame_store *store = &session->resolver->frames;
	uint64_t linked;

	if (!mapping || !mapping_link_address(mapping, address, &linked))
		return (struct data_name){ .offset = address };

	const struct symbol *symbol = module_data_symbol_at(mapping->module, linked);

	if (!symbol)
		return (struct data_name){ mapping->module, NULL, linked };
	return (struct data_name){ mapping->module,
				   display_name(&store->strings, symbol->name, !store->no_demangle),
				   linked - symbol->address };
}

static struct data_name name_in_kernel(struct session *session, uint64_t address)
{
	struct mapping *kernel = mappings_kernel_fallback(&session->mappings);
	struct runtime_name found =
		kernel_name_recorded(&session->names, address, session->namer.now);

	if (!found.name) {
		struct data_name in_vmlinux = name_in_module(session, kernel, address);

		if (in_vmlinux.name)
			return in_vmlinux;
		found = kernel_name_from_host(&session->names, address);
	}
	return (struct data_name){ found.name ? kernel->module : NULL, found.name,
				   address - found.start };
}

struct data_name session_data_name(struct session *session, const struct thread *thread,
				   uint64_t address)
{
	if (!thread)
		return name_in_kernel(session, address);

	struct address_space *space = task_of(session->tasks.store, thread)->process->space;

	return name_in_module(session, address_space_find_data(space, address), address);
}

struct data_name stage_data_name(struct stage_host *host, const struct thread *thread,
				 uint64_t address)
{
	return session_data_name(session_of(host), thread, address);
}
