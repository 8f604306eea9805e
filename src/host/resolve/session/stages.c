/* Calls the hooks of a stream's stages, in the order of the resolver's table. */
#include "host/resolve/session/session.h"

int stages_check_options(const struct resolver *resolver, struct error *err)
{
	for (const struct stage *const *stage = resolver->stages; *stage; stage++) {
		if ((*stage)->check_options && (*stage)->check_options(resolver->options, err))
			return -1;
	}
	return 0;
}

void stages_create(struct session *session)
{
	const struct resolver *resolver = session->resolver;

	for (const struct stage *const *stage = resolver->stages; *stage; stage++) {
		struct stage_link *link = &session->stages[session->stage_count];

		*link = (struct stage_link){
			.host = { &session->catalog, resolver->options, resolver->notifier,
				  resolver->needs },
			.stage = *stage,
			.session = session,
		};
		link->state = (*stage)->create(&link->host);
		session->stage_count += link->state != NULL;
	}
}

void stages_destroy(struct session *session)
{
	while (session->stage_count) {
		struct stage_link *link = &session->stages[--session->stage_count];

		if (link->stage->destroy)
			link->stage->destroy(link->state);
		free(link->named.frames.items);
	}
}

int stages_arrive(struct session *session, const struct perf_event_header *record,
		  struct error *err)
{
	for (size_t i = 0; i < session->stage_count; i++) {
		const struct stage_link *link = &session->stages[i];

		if (link->stage->arrive && link->stage->arrive(link->state, record, err))
			return -1;
	}
	return 0;
}

int stages_advance(struct session *session, uint64_t time, struct error *err)
{
	for (size_t i = 0; i < session->stage_count; i++) {
		const struct stage_link *link = &session->stages[i];

		if (link->stage->advance && link->stage->advance(link->state, time, err))
			return -1;
	}
	return 0;
}

int stages_see(struct session *session, const struct perf_event_header *record,
	       const struct record_origin *origin, struct error *err)
{
	for (size_t i = 0; i < session->stage_count; i++) {
		const struct stage_link *link = &session->stages[i];

		if (link->stage->see && link->stage->see(link->state, record, origin, err))
			return -1;
	}
	return 0;
}

int stages_finish(struct session *session, struct error *err)
{
	for (size_t i = 0; i < session->stage_count; i++) {
		const struct stage_link *link = &session->stages[i];

		if (link->stage->finish && link->stage->finish(link->state, err))
			return -1;
	}
	return 0;
}

/* A sample that a trace decoder makes has the trace's event. */
static bool is_for_stages_only(const struct session *session, const struct resolved *resolved)
{
	return resolved->type == RESOLVED_SAMPLE && resolved->event &&
	       (!event_is_given_out(resolved->event, session->resolver->needs) ||
		session_leaves_out(session, resolved->event));
}

/* Inlined frames do not count. */
static void limit_stack(struct stack *stack, uint64_t most)
{
	for (size_t i = 0; i + 1 < stack->count; i++) {
		if (!stack->frames[i]->inlined && !--most) {
			stack->count = i + 1;
			stack->end = STACK_DEPTH_LIMIT;
		}
	}
}

int stages_pass(struct session *session, size_t first, const struct resolved *resolved,
		struct error *err)
{
	struct resolver *resolver = session->resolver;

	for (size_t i = first; i < session->stage_count; i++) {
		const struct stage_link *link = &session->stages[i];

		if (link->stage->take)
			return link->stage->take(link->state, resolved, err);
	}
	if (is_for_stages_only(session, resolved))
		return 0;

	enum selection_verdict verdict =
		selection_judge(&resolver->selection, resolved, session->start_time, err);

	if (verdict == SELECTION_FAILED || verdict == SELECTION_DROPPED)
		return verdict == SELECTION_FAILED ? -1 : 0;

	bool roots = resolver->needs & NEEDS_CUT_ROOTS;

	if (verdict == SELECTION_KEPT && !resolver->options->max_stack &&
	    !(roots && stack_is_cut(&resolved->stack)))
		return resolver->consumer->take(resolver->consumer, resolved, err);

	struct resolved changed = *resolved;

	changed.left_out = verdict == SELECTION_LEFT_OUT;
	if (resolver->options->max_stack)
		limit_stack(&changed.stack, resolver->options->max_stack);
	if (roots && stack_is_cut(&changed.stack))
		changed.stack =
			cut_roots_add(&resolver->cut_roots, &resolver->frames, &changed.stack);
	return resolver->consumer->take(resolver->consumer, &changed, err);
}
