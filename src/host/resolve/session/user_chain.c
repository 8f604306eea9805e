/* The user part of a sample's stack, where it comes from a call chain or from branch records. */
#include "base/text.h"
#include "host/resolve/model/chain_kinds.h"
#include "host/resolve/session/stack_job.h"
#include "host/unwind/walk/frame_chain.h"

#define DEFAULT_MAX_STACK 127 /* kernel.perf_event_max_stack */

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
	bool complete = unwinder_chain_is_complete(job->session->unwinder,
						   session_arch_of(job->session, job->task),
						   job->space, frames, sound);

	stack_job_add_user_frames(job, frames, complete ? sound : count);
	/* Other stacks of this thread have main()'s caller, so this one would not line up with
	 * them. */
	if (complete && job->sample->stack.size && text_equal(name_at(job, last), "main"))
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

/* The device has unwound it, so no file of the host's would lead further, and no limit is known. */
static enum stack_end add_call_addresses(struct stack_job *job, size_t count)
{
	/* Where Android's threads begin. Its unwinder gives no caller for them. */
	static const char *const roots[] = { "__start_thread", "__libc_init", "_start_main",
					     "_start" };

	for (size_t i = 0; i < count; i++)
		extend_chain(job, job->user.addresses[i], false);

	enum stack_end end = add_chain_frames(job, false);
	const char *name = name_at(job, &job->session->chain.items[count - 1]);

	for (size_t i = 0; i < COUNT_OF(roots) && end != STACK_BAD_FRAME; i++) {
		if (text_equal(name, roots[i]))
			return STACK_COMPLETE;
	}
	return end == STACK_MISSING_MODULE ? STACK_NO_UNWIND_INFO : end;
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

enum stack_end stack_job_add_user_chain(struct stack_job *job)
{
	unsigned limit = job->event->attr.sample_max_stack;
	bool full = job->kernel.count + job->user.count >= (limit ? limit : DEFAULT_MAX_STACK);
	enum stack_end end = STACK_END_NONE;
	/* After a call through a null pointer, the first address is 0 and ends nothing. */
	size_t count = job->user.count && job->sample->stack.size;

	while (count < job->user.count && job->user.addresses[count])
		count++;
	/* The kernel's own frames may have taken all the room. */
	if (!count)
		return full ? STACK_DEPTH_LIMIT : STACK_NO_REGISTERS;
	if (event_has_call_addresses(job->event))
		return add_call_addresses(job, count);
	if (event_has_unwound_chains(job->event)) {
		for (size_t i = 0; i < count; i++)
			extend_chain(job, job->user.addresses[i], i);
	} else {
		end = mend_chain(job, count);
	}
	if (end != STACK_END_NONE) {
		stack_job_add_user_frames(job, job->session->chain.items,
					  job->session->chain.count);
		return end;
	}
	return add_chain_frames(job, full);
}

/* In call stack mode the branch records are the calls that have not returned. */
enum stack_end stack_job_add_branch_calls(struct stack_job *job)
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
