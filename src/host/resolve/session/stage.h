/*
 * A stage turns some of a stream's records into more than plain samples: system calls, waits,
 * decoded fields. Adding one is a `const struct stage` and a line in the table of resolver.c.
 *
 * Each stream gets its own state from every stage. What is resolved passes through the stages in
 * the order of that table, then through the filters, to the consumer. Samples of an event that
 * lacks ROLE_SAMPLED go through the stages and are then dropped. The filters are applied early,
 * before any stage, only to events that have no role but ROLE_SAMPLED and ROLE_TRACKING.
 */
#ifndef HOST_RESOLVE_SESSION_STAGE_H
#define HOST_RESOLVE_SESSION_STAGE_H

#include "host/resolve/model/resolver_options.h"
#include "host/resolve/model/trigger_story.h"

/*
 * What a stage knows of its stream, and its handle for the functions below. It lasts from create()
 * to destroy().
 */
struct stage_host {
	const struct catalog *catalog; /* has seen every record that has arrived */
	const struct resolver_options *options;
	const struct notifier *notifier;
	unsigned needs; /* enum needs */
	bool has_story; /* see stage_expect_story() */
};

/* Any hook but create() may be NULL. Those that return an int give 0, or -1 to end the command. */
struct stage {
	/* Once, before any input is read: refuses bad options. */
	int (*check_options)(const struct resolver_options *options, struct error *err);

	/*
	 * Before the stream's first record. Returns the state, or NULL to stay out of this stream.
	 */
	void *(*create)(struct stage_host *host);
	void (*destroy)(void *state);

	/* Every record but samples, as it is read, before it is put in order. */
	int (*arrive)(void *state, const struct perf_event_header *record, struct error *err);

	/*
	 * Before each record that has a time: threads and mappings are still as they were just
	 * before `time`, so this is where to emit what happened until then.
	 */
	int (*advance)(void *state, uint64_t time, struct error *err);

	/*
	 * Every record but samples, which come through take(). Those with a time come in order and
	 * the others at once. Threads and mappings already show the record's effect.
	 */
	int (*see)(void *state, const struct perf_event_header *record,
		   const struct record_origin *origin, struct error *err);

	/*
	 * What the resolver or an earlier stage has made. It goes no further unless this passes it,
	 * or a changed copy, to stage_emit(). NULL passes everything on.
	 */
	int (*take)(void *state, const struct resolved *resolved, struct error *err);

	/* After the last record, and after every earlier stage has finished. It may emit. */
	int (*finish)(void *state, struct error *err);
};

/* Passes `resolved` to the next stage. Any hook but create() and destroy() may call it. */
int stage_emit(struct stage_host *host, const struct resolved *resolved, struct error *err);

/*
 * From now on rounds do not let records go: only stage_release_before() does, or the end of the
 * input, or holding too many. For a stage whose input comes later than the rounds promise.
 */
void stage_hold_records(struct stage_host *host);

/* Applies the held records that are older than `time`. Only arrive() may call it. */
int stage_release_before(struct stage_host *host, uint64_t time, struct error *err);

/* Whether the last record has arrived. */
bool stage_input_ended(struct stage_host *host);

/*
 * Whether the filters would let `resolved` through, so that a stage can skip work. `resolved` needs
 * no stack for this.
 */
bool stage_wants(struct stage_host *host, const struct resolved *resolved);

/* The thread that has this id now, or had it last. NULL if the stream has not shown one. */
const struct thread *stage_find_thread(struct stage_host *host, uint32_t tid);

/* The same, but makes one if need be. */
const struct thread *stage_thread(struct stage_host *host, uint32_t pid, uint32_t tid);

/* A thread's executable mappings as they are now, or the kernel's for a NULL thread. */
struct address_space *stage_address_space(struct stage_host *host, const struct thread *thread);

/* The architecture of a thread's process as far as it is known, or else the kernel's, or NULL. */
const struct arch *stage_arch(struct stage_host *host, const struct thread *thread);

struct code_address {
	uint64_t address;
	bool kernel;
	bool after_call; /* a return address */
};

/* The innermost frame at an address. It lasts as long as the resolver. */
const struct frame *stage_frame(struct stage_host *host, const struct thread *thread,
				struct code_address address);

/* Names addresses, innermost first. The list lasts until this stage's next call. */
struct stack stage_stack(struct stage_host *host, const struct thread *thread,
			 const struct code_address *addresses, size_t count, enum stack_end end);

/* The walk that made a stack out of a dump, if the resolver has just done that; or else NULL. */
const struct unwound_stack *stage_unwound(struct stage_host *host, const struct stack *stack);

/* A copy that lasts as long as the resolver. Equal stacks share one. */
struct stack stage_keep_stack(struct stage_host *host, struct stack stack);

/* A lasting copy with symbols, lines and inlined frames, whatever the output needs of others. */
struct stack stage_name_in_full(struct stage_host *host, const struct thread *thread,
				struct stack stack);

/* The stream's first time so far, and one of its times as a date, or 0 if it does not tell that. */
uint64_t stage_start_time(struct stage_host *host);
uint64_t stage_real_time(struct stage_host *host, uint64_t time);

/* Tells all stages that the stream has a trigger, whose story needs the text of system calls. */
void stage_expect_story(struct stage_host *host);

/* Hands a story that is on the heap to the resolver, for resolver_story(). */
void stage_give_story(struct stage_host *host, struct trigger_story *story);

/* A copy of a text that lasts as long as the resolver. Equal texts are equal pointers. */
const char *stage_keep_text(struct stage_host *host, const char *text);

/* For a thread whose name only a tracepoint's fields have. */
void stage_name_thread(struct stage_host *host, const struct thread *thread, const char *name);

/* Names an address in a thread's data, or in the kernel's for a NULL thread. */
struct data_name stage_data_name(struct stage_host *host, const struct thread *thread,
				 uint64_t address);

#endif
