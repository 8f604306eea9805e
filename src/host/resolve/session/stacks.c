/* Puts a sample's stack together from its kernel call chain and its dump, user chain or LBR. */
#include "host/resolve/model/chain_kinds.h"
#include "host/resolve/session/stack_job.h"

void frame_list_add(struct frame_list *list, const struct named_site *site)
{
	VECTOR_RESERVE(&list->frames, list->frames.count + site->count);
	for (uint32_t i = 0; i < site->count; i++)
		list->frames.items[list->frames.count++] = &site->frames[i];
}

const struct named_site *session_site_at(struct session *session, const struct thread *thread,
					 struct code_address address)
{
	struct unwound_frame frame = { address.address, NULL, address.after_call, false };

	if (address.kernel)
		return namer_kernel_site(&session->namer, address.address, address.after_call);
	if (thread)
		frame.mapping = address_space_find(
			task_of(session->tasks.store, thread)->process->space, address.address);
	return namer_user_site(&session->namer, thread ? thread->pid : KERNEL_PID, &frame);
}

static void count_if_missing(struct stack_job *job, const struct named_site *site)
{
	if (site->lacks_files)
		missing_tally_add(&job->session->resolver->missing, site->frames[0].mapping->module,
				  &job->session->names, job->task->process);
}

void stack_job_add_site(struct stack_job *job, const struct named_site *site)
{
	frame_list_add(&job->session->stack, site);
	count_if_missing(job, site);
}

void stack_job_add_own_address(struct stack_job *job)
{
	bool kernel = job->mode == PERF_RECORD_MISC_KERNEL;
	/* The mappings say nothing of a guest's or a hypervisor's addresses. */
	bool ours = job->mode == PERF_RECORD_MISC_USER || !job->mode;
	const struct unwind_target *target =
		unwind_target_of(ours ? job->session->catalog.arch : NULL);
	uint64_t address = job->sample->ip & ~(uint64_t)(target && target->samples_have_isa_bit);

	stack_job_add_site(job, session_site_at(job->session, ours ? &job->task->thread : NULL,
						(struct code_address){ address, kernel, false }));
}

static void split_chain(struct stack_job *job)
{
	const struct sample *sample = job->sample;
	struct chain_part ignored = { 0 };
	struct chain_part *part = job->mode == PERF_RECORD_MISC_KERNEL ? &job->kernel : &job->user;

	part->addresses = sample->callchain;
	for (size_t i = 0; i < sample->callchain_count; i++) {
		uint64_t entry = sample->callchain[i];

		if (entry < (uint64_t)PERF_CONTEXT_MAX) {
			part->count++;
			continue;
		}
		job->chain_is_lost |= entry == CHAIN_LOST;
		part = entry == (uint64_t)PERF_CONTEXT_KERNEL ? &job->kernel
		       : entry == (uint64_t)PERF_CONTEXT_USER ? &job->user
							      : &ignored;
		*part = (struct chain_part){ &sample->callchain[i + 1], 0 };
	}
}

static bool same_frame(const struct unwound_frame *a, const struct unwound_frame *b)
{
	return a->address == b->address && a->after_call == b->after_call &&
	       a->guessed == b->guessed;
}

/* Makes `frame` the last stack's step at `depth`. Those further out are done. */
static void name_step(struct stack_job *job, size_t depth, const struct unwound_frame *frame)
{
	struct namer *namer = &job->session->namer;
	struct last_stack *last = &job->task->last_stack;
	struct last_step *step = &last->steps.items[depth];
	bool may_change = namer_may_rename(namer, frame->mapping);

	if (depth == last->steps.count || may_change || !same_frame(&step->frame, frame)) {
		step->frame = *frame;
		step->site = namer_user_site(namer, job->task->thread.pid, frame);
	}
	last->steps.count += depth == last->steps.count;
	last->settled += depth == last->settled && !may_change && !step->site->lacks_files;
	count_if_missing(job, step->site);
	VECTOR_RESERVE(&last->frames, last->frames.count + step->site->count);
	for (uint32_t i = step->site->count; i-- > 0;)
		last->frames.items[last->frames.count++] = &step->site->frames[i];
	step->frames_so_far = last->frames.count;
}

/* A thread's stack changes little between samples, so its outer part is taken as it was named. */
void stack_job_add_user_frames(struct stack_job *job, const struct unwound_frame *frames,
			       size_t count)
{
	struct last_stack *last = &job->task->last_stack;
	struct frame_list *list = &job->session->stack;
	uint64_t version = address_space_version(job->space);
	size_t depth = 0;

	if (version != last->version)
		last->steps.count = last->settled = 0;
	last->version = version;
	VECTOR_RESERVE(&last->steps, count);
	for (size_t most = min_size(last->settled, count); depth < most; depth++) {
		if (!same_frame(&last->steps.items[depth].frame, &frames[count - 1 - depth]))
			break;
	}
	last->settled = depth;
	last->frames.count = depth ? last->steps.items[depth - 1].frames_so_far : 0;
	for (; depth < count; depth++)
		name_step(job, depth, &frames[count - 1 - depth]);
	VECTOR_RESERVE(&list->frames, list->frames.count + last->frames.count);
	for (size_t i = last->frames.count; i-- > 0;)
		list->frames.items[list->frames.count++] = last->frames.items[i];
}

/* Its variables are left unread: the registers may not be those of its address. */
static enum stack_end add_precise_frames(struct stack_job *job)
{
	struct session *session = job->session;
	enum stack_end end = precise_unwind(session, job->task, job->sample,
					    job->user.count ? job->user.addresses[0] : 0);

	stack_job_add_user_frames(job, session->chain.items, session->chain.count);
	return end;
}

static enum stack_end add_unwound_frames(struct stack_job *job)
{
	struct unwound_stack stack = { 0 };

	if (!job->sample->user.mask || !job->session->catalog.arch)
		return STACK_NO_REGISTERS;
	if (precise_is_skewed(job->session, job->event, job->sample))
		return add_precise_frames(job);
	unwinder_walk(job->session->unwinder, job->session->catalog.arch, job->space, job->sample,
		      &stack);
	job->session->unwound = stack;
	stack_job_add_user_frames(job, stack.frames, stack.count);
	/* A module whose names the stream lists is missed only here. */
	if (stack.end == STACK_MISSING_MODULE && stack.count &&
	    stack.frames[stack.count - 1].mapping)
		missing_tally_add(&job->session->resolver->missing,
				  stack.frames[stack.count - 1].mapping->module,
				  &job->session->names, job->task->process);
	return stack.end;
}

static enum stack_end add_callers(struct stack_job *job)
{
	uint64_t type = job->sample->type;

	split_chain(job);
	/* A dump that goes with a chain only serves to mend that. */
	if (job->user.count && event_has_chain_dumps(job->event, job->session->catalog.arch))
		type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
	/* The interrupt may have found the thread in the kernel, where it went after the sample. */
	if (!(type & PERF_SAMPLE_STACK_USER) ||
	    !precise_is_skewed(job->session, job->event, job->sample))
		stack_job_add_kernel_frames(job);
	job->session->chain.count = 0;
	if (job->chain_is_lost)
		return STACK_CHAIN_LOST;
	/* An event without call chains has a dump only for --fetch, and that one is not stored. */
	if (type & PERF_SAMPLE_STACK_USER &&
	    (job->sample->stack_room || (type & PERF_SAMPLE_CALLCHAIN && !job->user.count)))
		return add_unwound_frames(job);
	if (type & PERF_SAMPLE_BRANCH_STACK &&
	    job->event->layout.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		return stack_job_add_branch_calls(job);
	if (type & PERF_SAMPLE_CALLCHAIN &&
	    (job->user.count || !job->event->attr.exclude_callchain_user))
		return stack_job_add_user_chain(job);
	return STACK_END_NONE;
}

struct stack session_stack_of(struct session *session, struct task *task,
			      const struct stream_event *event, const struct sample *sample)
{
	struct stack_job job = { .session = session,
				 .task = task,
				 .event = event,
				 .sample = sample,
				 .space = task->process->space,
				 .mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK };
	enum stack_end end = STACK_END_NONE;

	session->resolver->missing.samples++;
	session->stack.frames.count = session->unwound.count = 0;
	if (session->resolver->needs & NEEDS_STACKS)
		end = add_callers(&job);
	if (!session->stack.frames.count)
		stack_job_add_own_address(&job);
	return (struct stack){ session->stack.frames.items, session->stack.frames.count, end };
}
