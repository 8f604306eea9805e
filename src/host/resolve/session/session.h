/*
 * The private state of a resolver, and of its session for each stream. Only this folder and
 * resolver.c include it.
 */
#ifndef HOST_RESOLVE_SESSION_SESSION_H
#define HOST_RESOLVE_SESSION_SESSION_H

#include "format/stream.h"
#include "host/resolve/naming/namer.h"
#include "host/resolve/session/cut_roots.h"
#include "host/resolve/session/logical_events.h"
#include "host/resolve/session/missing_tally.h"
#include "host/resolve/session/order.h"
#include "host/resolve/session/selection.h"
#include "host/resolve/session/stage.h"
#include "host/resolve/session/stream_clock.h"
#include "host/resolve/session/trigger_events.h"
#include "host/resolve/tasks/tasks.h"
#include "host/unwind/unwind.h"

#define MAX_STAGES 16

struct frame_list {
	VECTOR(const struct frame *) frames;
};

struct stage_link {
	struct stage_host host;
	const struct stage *stage;
	void *state;
	struct session *session;
	struct frame_list named; /* for stage_stack() */
};

/* The resolving of one stream. */
struct session {
	struct sink sink;
	struct resolver *resolver;
	struct catalog catalog;
	struct logical_events logical_events;
	struct order order;
	struct tasks tasks;
	struct mappings mappings;
	struct runtime_names names;
	struct namer namer;
	struct namer full_namer; /* for stage_name_in_full() */
	struct unwinder *unwinder;
	bool finished;
	bool failed;

	uint64_t start_time; /* the time of the first record that has one */
	struct stream_clock clock;
	uint64_t unreadable_samples;
	/* The last value that a group's sample showed, by event id and thread. */
	struct map counter_values;
	/* By event and 0, the greatest number that divides its periods so far; by 1, the shortest.
	 */
	struct map period_divisors;

	struct frame_list stack;	    /* of the sample at hand */
	struct unwound_stack unwound;	    /* its dump's frames; none if it has no dump */
	VECTOR(struct unwound_frame) chain; /* its user call chain */

	struct stage_link stages[MAX_STAGES];
	size_t stage_count;
};

struct resolver {
	const struct resolver_options *options;
	const struct notifier *notifier;
	struct consumer *consumer;
	const struct stage *const *stages; /* at most MAX_STAGES, ended by NULL */
	unsigned needs;
	struct selection selection;
	struct module_set *modules;
	struct task_store tasks;
	struct frame_store frames;
	struct missing_tally missing;
	struct cut_roots cut_roots;
	VECTOR(struct session *) sessions;
	VECTOR(struct trigger_story *) stories;
};

/* session.c */
struct session *session_create(struct resolver *resolver);
void session_destroy(struct session *session);
int session_release_due(struct session *session, struct error *err);

/* samples.c */

/* Whether the output is a profile that leaves this event's samples out. */
bool session_leaves_out(const struct session *session, const struct stream_event *event);
int session_resolve_sample(struct session *session, const struct stream_event *event,
			   const struct sample *sample, struct error *err);

/* stacks.c. The stack lasts until the next call. */
struct stack session_stack_of(struct session *session, struct task *task,
			      const struct stream_event *event, const struct sample *sample);
const struct named_site *session_site_at(struct session *session, const struct thread *thread,
					 struct code_address address);
void frame_list_add(struct frame_list *list, const struct named_site *site);

/* precise.c */

/* Whether a sample's address may be of an earlier moment than its registers and its dump. */
bool precise_is_skewed(const struct session *session, const struct stream_event *event,
		       const struct sample *sample);

/* Fills the session's chain. `interrupted` is the user address at the interrupt, or 0. */
enum stack_end precise_unwind(struct session *session, struct task *task,
			      const struct sample *sample, uint64_t interrupted);

/* The function that a site's code is part of, which any others are inlined into. */
static inline const struct function *named_site_function(const struct named_site *site)
{
	return site->frames[site->count - 1].function;
}

/* stage_services.c. See stage_data_name() and stage_arch(). */
struct data_name session_data_name(struct session *session, const struct thread *thread,
				   uint64_t address);
const struct arch *session_arch_of(const struct session *session, const struct task *task);

/* stages.c */
int stages_check_options(const struct resolver *resolver, struct error *err);
void stages_create(struct session *session);
void stages_destroy(struct session *session);
int stages_arrive(struct session *session, const struct perf_event_header *record,
		  struct error *err);
int stages_advance(struct session *session, uint64_t time, struct error *err);
int stages_see(struct session *session, const struct perf_event_header *record,
	       const struct record_origin *origin, struct error *err);
int stages_finish(struct session *session, struct error *err);

/*
 * Passes `resolved` through the stages from index `first` on, then through the filters, to the
 * consumer.
 */
int stages_pass(struct session *session, size_t first, const struct resolved *resolved,
		struct error *err);

#endif
