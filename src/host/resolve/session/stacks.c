/* Puts a sample's stack together from its kernel call chain and its dump, user chain or LBR. */
#include "base/text.h"
#include "host/resolve/model/chain_kinds.h"
#include "host/resolve/session/session.h"
#include "host/unwind/stack/thread_roots.h"
#include "host/unwind/walk/frame_chain.h"

#define DEFAULT_MAX_STACK 127 /* kernel.perf_event_max_stack */

/* One context's part of a call chain. */
struct chain_part {
	const uint64_t *addresses;
	size_t count;
};

struct stack_job {
	struct session *session;
	struct task *task;
	const struct stream_event *event;
	const struct sample *sample;
	struct address_space *space;
	unsigned mode; /* PERF_RECORD_MISC_USER and so on */
	struct chain_part kernel;
	struct chain_part user;
};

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

static void add_site(struct stack_job *job, const struct named_site *site)
{
	frame_list_add(&job->session->stack, site);
	if (site->lacks_files)
		missing_tally_add(&job->session->resolver->missing,
				  site->frames[0].mapping->module);
}

static void add_own_address(struct stack_job *job)
{
	bool kernel = job->mode == PERF_RECORD_MISC_KERNEL;
	/* The mappings say nothing of a guest's or a hypervisor's addresses. */
	bool ours = job->mode == PERF_RECORD_MISC_USER || !job->mode;

	add_site(job, session_site_at(job->session, ours ? &job->task->thread : NULL,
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

static void add_kernel_frames(struct stack_job *job)
{
	if (!job->kernel.count && job->mode != PERF_RECORD_MISC_USER && job->mode)
		add_own_address(job);
	for (size_t i = 0; i < job->kernel.count && job->kernel.addresses[i]; i++)
		add_site(job, namer_kernel_site(&job->session->namer, job->kernel.addresses[i], i));
}

static bool same_frame(const struct unwound_frame *a, const struct unwound_frame *b)
{
	return a->address == b->address && a->after_call == b->after_call &&
	       a->guessed == b->guessed;
}

/* A thread's stack changes little between samples, so most frames are as at that depth before. */
static void add_user_frames(struct stack_job *job, const struct unwound_frame *frames, size_t count)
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
		add_site(job, step->site);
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

	add_user_frames(job, session->chain.items, session->chain.count);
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
	add_user_frames(job, stack.frames, stack.count);
	return stack.end;
}

/* Appends to the session's chain. After an address that is in no code, nothing can be trusted. */
static void extend_chain(struct stack_job *job, uint64_t address, bool after_call)
{
	struct session *session = job->session;
	const struct arch *arch = job->task->process->arch;
	size_t count = session->chain.count;
	struct unwound_frame frame = { .address = address, .after_call = after_call };

	if (!arch)
		arch = session->catalog.arch;
	if (arch && arch->code_address_mask)
		frame.address &= arch->code_address_mask;
	frame.mapping = address_space_find(job->space, frame.address - after_call);
	frame.guessed = count && (!frame.mapping || session->chain.items[count - 1].guessed);
	*VECTOR_ADD(&session->chain) = frame;
}

static const char *name_at(struct stack_job *job, const struct unwound_frame *frame)
{
	const char *name = named_site_function(namer_user_site(&job->session->namer,
							       job->task->thread.pid, frame))
				   ->name;

	return name ? name : "";
}

/* The kernel does not say why a chain ended, so that is judged from the chain's last frames. */
static enum stack_end add_chain_frames(struct stack_job *job, bool full)
{
	const struct unwound_frame *frames = job->session->chain.items;
	size_t count = job->session->chain.count, sound = 1;

	while (sound < count && frames[sound].mapping)
		sound++;

	const struct unwound_frame *last = &frames[sound - 1];
	bool complete = function_completes_chain(name_at(job, last)) ||
			(sound > 1 && function_completes_chain(name_at(job, last - 1)));

	add_user_frames(job, frames, complete ? sound : count);
	/* Other stacks of this thread have main()'s caller, so this one would not line up with
	 * them. */
	if (job->sample->stack.size && text_equal(name_at(job, last), "main"))
		return full ? STACK_DEPTH_LIMIT : STACK_DUMP_EXHAUSTED;
	if (complete)
		return STACK_COMPLETE;
	if (sound < count)
		return STACK_BAD_FRAME;
	if (full)
		return STACK_DEPTH_LIMIT;
	return last->mapping && module_is_missing(last->mapping->module) ? STACK_MISSING_MODULE
									 : STACK_NO_UNWIND_INFO;
}

/* Fills the session's chain from `count` entries. Returns the stack's end if that is known. */
static enum stack_end mend_chain(struct stack_job *job, size_t count)
{
	struct session *session = job->session;
	const struct perf_event_attr *attr = &job->event->attr;
	bool is_probe = attr->type == PERF_TYPE_TRACEPOINT ||
			(attr->type >= PERF_TYPE_MAX && !attr->freq && attr->sample_period == 1);
	enum stack_end end = STACK_END_NONE;

	VECTOR_RESERVE(&session->chain, count + MOST_FRAMES_FROM_DUMP);

	struct frame_chain chain = { .addresses = job->user.addresses,
				     .count = count,
				     .may_have_caller = is_probe || !job->sample->stack.size,
				     .frames = session->chain.items };

	if (unwinder_mend_chain(session->unwinder, session_arch_of(session, job->task), job->space,
				job->sample, &chain, &end)) {
		session->chain.count = chain.frame_count;
		return end;
	}
	for (size_t i = 0; i < count; i++) {
		extend_chain(job, job->user.addresses[i], i);
		session->chain.items[i].guessed = i > 0;
	}
	return end;
}

static enum stack_end add_user_chain(struct stack_job *job)
{
	unsigned limit = job->event->attr.sample_max_stack;
	enum stack_end end = STACK_END_NONE;
	size_t count = 0;

	while (count < job->user.count && job->user.addresses[count])
		count++;
	if (!count)
		return STACK_NO_REGISTERS;
	if (event_has_unwound_chains(job->event)) {
		for (size_t i = 0; i < count; i++)
			extend_chain(job, job->user.addresses[i], i);
	} else {
		end = mend_chain(job, count);
	}
	if (end != STACK_END_NONE) {
		add_user_frames(job, job->session->chain.items, job->session->chain.count);
		return end;
	}
	return add_chain_frames(job, job->kernel.count + job->user.count >=
					     (limit ? limit : DEFAULT_MAX_STACK));
}

/* In call stack mode the branch records are the calls that have not returned. */
static enum stack_end add_branch_call_stack(struct stack_job *job)
{
	const struct sample *sample = job->sample;
	size_t count = sample->branch_count;

	if (job->user.count)
		extend_chain(job, job->user.addresses[0], false);
	else if (job->mode == PERF_RECORD_MISC_USER)
		extend_chain(job, sample->ip, false);
	for (size_t i = 0; i < count && sample->branches[i].from; i++)
		extend_chain(job, sample->branches[i].from, false);
	if (!job->session->chain.count)
		return STACK_NO_REGISTERS;
	return add_chain_frames(job, count == 16 || count == 32);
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
		add_kernel_frames(job);
	job->session->chain.count = 0;
	/* An event without call chains has a dump only for --fetch, and that one is not stored. */
	if (type & PERF_SAMPLE_STACK_USER &&
	    (job->sample->stack_room || (type & PERF_SAMPLE_CALLCHAIN && !job->user.count)))
		return add_unwound_frames(job);
	if (type & PERF_SAMPLE_BRANCH_STACK &&
	    job->event->layout.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		return add_branch_call_stack(job);
	if (type & PERF_SAMPLE_CALLCHAIN &&
	    (job->user.count || !job->event->attr.exclude_callchain_user))
		return add_user_chain(job);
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
		add_own_address(&job);
	return (struct stack){ session->stack.frames.items, session->stack.frames.count, end };
}
