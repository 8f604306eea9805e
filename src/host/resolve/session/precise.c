/*
 * Unwinds a precise sample. Its address was noted some instructions before the interrupt that
 * copied the stack. The registers are those of the interrupt with PEBS before Ice Lake and with
 * IBS, and otherwise may be those of the address; the sample does not say which. So the dump is
 * unwound from both places, and callers that nothing bears out are marked as guessed.
 */
#include "host/resolve/session/session.h"

/* How many calls deep the interrupt may have come below the sample's function. */
#define MOST_CALLS_IN_SKID 4

struct precise_job {
	struct session *session;
	struct task *task;
	const struct sample *sample;
	const struct arch *arch; /* the process's */
	struct unwound_frame exact;
};

bool precise_is_skewed(const struct session *session, const struct stream_event *event,
		       const struct sample *sample)
{
	return event->attr.precise_ip && (sample->type & PERF_SAMPLE_IP) &&
	       (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
	       session->catalog.arch && arch_samples_precisely(session->catalog.arch);
}

static struct unwound_stack walk_from(const struct precise_job *job, uint64_t pc)
{
	struct session *session = job->session;
	struct sample moved = *job->sample;
	struct unwound_stack stack = { 0 };
	uint64_t registers[ARCH_MAX_REGISTERS];

	sample_set_register(&moved.user, job->arch->pc, pc, registers);
	unwinder_walk(session->unwinder, session->catalog.arch, job->task->process->space, &moved,
		      &stack);
	return stack;
}

static const struct function *function_at(const struct precise_job *job,
					  const struct unwound_frame *frame)
{
	return named_site_function(
		namer_user_site(&job->session->namer, job->task->thread.pid, frame));
}

/* Where the callers of the sample's function start in a stack, looking from a frame on; or 0. */
static size_t find_callers(const struct precise_job *job, const struct unwound_stack *stack,
			   size_t from)
{
	const struct function *function = function_at(job, &job->exact);

	for (size_t i = from; function->label && i < stack->count && i <= MOST_CALLS_IN_SKID; i++) {
		if (function_at(job, &stack->frames[i]) == function)
			return i + 1;
	}
	return 0;
}

/* A walk that starts from the registers of two moments goes astray at its first step. */
enum support {
	SUPPORT_NONE,
	SUPPORT_FOUND,	/* a table led to a return address */
	SUPPORT_PROVEN, /* and that is of a call to this very function */
};

static enum support support_for(const struct precise_job *job, const struct unwound_stack *stack)
{
	if (stack->count < 2 || stack->frames[1].guessed)
		return SUPPORT_NONE;
	return unwinder_call_leads_to(job->session->unwinder, job->arch, job->task->process->space,
				      stack->frames[1].address, stack->frames[0].address)
		       ? SUPPORT_PROVEN
		       : SUPPORT_FOUND;
}

/* Makes the session's chain the sample's address, and then a stack's frames from `first` on. */
static void set_chain(const struct precise_job *job, const struct unwound_stack *stack,
		      size_t first)
{
	struct session *session = job->session;

	session->chain.count = 0;
	*VECTOR_ADD(&session->chain) = job->exact;
	for (size_t i = first; i < stack->count; i++)
		*VECTOR_ADD(&session->chain) = stack->frames[i];
}

static void mark_callers(struct session *session)
{
	for (size_t i = 1; i < session->chain.count; i++)
		session->chain.items[i].guessed = true;
}

static bool chain_has_same_callers(const struct session *session, const struct unwound_stack *stack)
{
	bool same = session->chain.count == stack->count;

	for (size_t i = 1; same && i < stack->count; i++)
		same = session->chain.items[i].address == stack->frames[i].address;
	return same;
}

enum stack_end precise_unwind(struct session *session, struct task *task,
			      const struct sample *sample, uint64_t interrupted)
{
	struct address_space *space = task->process->space;
	const struct precise_job job = { session,
					 task,
					 sample,
					 arch_for_abi(session->catalog.arch, sample->user.abi),
					 { .address = sample->ip,
					   .mapping = address_space_find(space, sample->ip) } };
	uint64_t pc = sample->ip;

	/* Registers with another address than the sample's can only be the interrupt's. */
	sample_register(&sample->user, job.arch->pc, &pc);
	if (pc != sample->ip)
		interrupted = pc;

	struct unwound_stack later = { 0 };
	enum support for_later = SUPPORT_NONE;
	size_t callers = 0;
	bool recurs = false;

	if (interrupted) {
		later = walk_from(&job, interrupted);
		callers = interrupted == sample->ip ? 1 : find_callers(&job, &later, 0);
		set_chain(&job, &later, callers);
		/* If the function is not there, it has returned, perhaps to the first frame. */
		if (!callers)
			mark_callers(session);
		if (interrupted == pc)
			return later.end;
		for_later = support_for(&job, &later);
		recurs = callers && find_callers(&job, &later, callers);
	}

	struct unwound_stack earlier = walk_from(&job, sample->ip);

	if (callers && chain_has_same_callers(session, &earlier))
		return later.end;

	enum support for_earlier = support_for(&job, &earlier);

	if (for_later > for_earlier) {
		/* In a recursion, the sample may be of either call. */
		if (recurs)
			mark_callers(session);
		return later.end;
	}
	set_chain(&job, &earlier, 1);
	if (for_earlier != SUPPORT_PROVEN || for_later == SUPPORT_PROVEN)
		mark_callers(session);
	/* A zero that a wrong stack pointer finds does not mean that the stack ends there. */
	return earlier.count < 2 && earlier.end == STACK_COMPLETE ? STACK_BAD_FRAME : earlier.end;
}
