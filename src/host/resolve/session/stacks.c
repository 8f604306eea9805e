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

void stack_job_add_site(struct stack_job *job, const struct named_site *site)
{
	frame_list_add(&job->session->stack, site);
	if (site->lacks_files)
		missing_tally_add(&job->session->resolver->missing,
				  site->frames[0].mapping->module);
}

void stack_job_add_own_address(struct stack_job *job)
{
	bool kernel = job->mode == PERF_RECORD_MISC_KERNEL;
	/* The mappings say nothing of a guest's or a hypervisor's addresses. */
	bool ours = job->mode == PERF_RECORD_MISC_USER || !job->mode;

	stack_job_add_site(
		job, session_site_at(job->session, ours ? &job->task->thread : NULL,
				     (struct code_address){ job->sample->ip, kernel, false }));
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

/* A thread's stack changes little between samples, so most frames are as at that depth before. */
void stack_job_add_user_frames(struct stack_job *job, const struct unwound_frame *frames,
			       size_t count)
{
	struct namer *namer = &job->session->namer;
	struct task *task = job->task;
	uint64_t version = address_space_version(job->space);
	size_t known = version == task->last_version ? task->last_steps.count : 0;

	VECTOR_RESERVE(&task->last_steps, count);
	for (size_t i = 0, depth = count - 1; i < count; i++, depth--) {
		struct last_step *step = &task->last_steps.items[depth];

		if (depth >= known || !same_frame(&step->frame, &frames[i]) ||
		    namer_may_rename(namer, frames[i].mapping))
			*step = (struct last_step){
				frames[i], namer_user_site(namer, task->thread.pid, &frames[i])
			};
		stack_job_add_site(job, step->site);
	}
	task->last_steps.count = max_u64(known, count);
	task->last_version = version;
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
