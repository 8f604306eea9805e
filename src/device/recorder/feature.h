/*
 * A part of the recorder that the core does not know. Any hook may be NULL.
 *
 * A hook's arguments say when it runs and what it may touch:
 *
 *   struct event_plan   before recording, on the main thread. It may use the heap.
 *   struct drain        on the drain thread, with `state`. It must not wait for storage.
 *   struct writer_turn  on the writer thread, with `writer_state`. It may wait, and read files.
 *
 * The two states are apart. What the writer thread must know, the drain thread sends it with
 * drain_post(). After start(), no hook may allocate or map memory.
 */
#ifndef DEVICE_RECORDER_FEATURE_H
#define DEVICE_RECORDER_FEATURE_H

#include "base/options.h"
#include "base/packed/packed.h"
#include "device/output/writer_turn.h"
#include "device/recorder/drain.h"

/* A feature as one recording uses it. */
struct feature_use {
	const struct feature *feature;
	const struct feature *gate; /* with PACKED_FEATURE, what led to the hooks in `feature` */
	void *settings; /* what its options were parsed into; it may keep its plans there too */
	/* From the arena, as zeros. NULL until the memory has been taken. */
	void *state;
	void *writer_state;
};

struct feature_memory {
	size_t state;
	size_t writer_state;
};

/* Records pass through the features stage by stage, and within one in the order they were given. */
enum feature_stage {
	STAGE_SELECT, /* chooses and completes samples */
	STAGE_STORE,  /* works on those that were chosen, and that thinning has kept */
};

/* What becomes of a record that describes a task from /proc. */
enum description_verdict {
	DESCRIPTION_KEEP,
	DESCRIPTION_LEAVE_OUT,
	DESCRIPTION_ENOUGH, /* leave it out, and read no more of this kind for the process */
};

struct feature {
	enum feature_stage stage : 8;
	bool sees_outer_stacks; /* it learns from a dump's words: see drain_show_outer_stack() */

	/* Planning, in this order. */

	/* Before the events are parsed. Every feature gets this call, wanted or not. */
	int (*prepare)(void *settings, struct event_plan *plan, struct error *err);

	/* Asked once the -e arguments are parsed. NULL means always. */
	bool (*wanted)(const void *settings, const struct event_plan *plan);

	/* Set by PACKED_FEATURE. Gives the table that has the hooks below, or NULL and an error. */
	const struct feature *(*unpack)(struct error *err);

	/* Add or change events, before and after the options are applied to them. */
	int (*add_events)(void *settings, struct event_plan *plan, struct error *err);
	int (*adjust_events)(void *settings, struct event_plan *plan, struct error *err);

	/* The sizes of the states are `memory`, plus what more_memory() gives. */
	struct feature_memory memory;
	struct feature_memory (*more_memory)(const void *settings, const struct event_plan *plan);

	/* An event has been opened for a thread or a CPU. This comes before start(), and after. */
	int (*attach)(const struct event_plan *plan, const struct counter *counter,
		      struct error *err);

	/* The events are open, and give no records yet. The writer thread does not exist yet. */
	int (*start)(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		     struct error *err);

	/* On the drain thread. */

	/* Puts what a reader must know: at the start, and again after each checkpoint. */
	void (*describe)(void *state, struct drain *drain);

	/* A process was found running, and its threads and mappings have been put. */
	void (*describe_process)(void *state, struct drain *drain, int pid);

	/* For a feature that sets `chooses_processes`: whether it has chosen this one. */
	bool (*follows)(void *state, uint32_t pid);

	/* Decides on a record of drain_put_description(), once all features have seen it. */
	enum description_verdict (*ration)(void *state, const struct perf_event_header *record);

	/* The target has been described, and all events have been enabled. */
	void (*begin)(void *state, struct drain *drain);

	/* Each of the kernel's other records, also those made from /proc. False drops it. */
	bool (*see_record)(void *state, struct drain *drain,
			   const struct perf_event_header *record);

	/* May point the sample at other memory, but not write to the ring. False drops it. */
	bool (*see_sample)(void *state, struct drain *drain, uint32_t event, struct sample *sample);

	/* See drain_name_kernel_address(). */
	void (*see_kernel_address)(void *state, struct drain *drain, uint64_t address);

	/* See drain_trigger(). A snapshot is pending until all of it is in the stream. */
	void (*begin_snapshot)(void *state, struct drain *drain,
			       const struct trigger_record *trigger);
	bool (*snapshot_is_pending)(const void *state);

	/* After each pass over the rings. `now` is clock_now(). */
	void (*after_drain)(void *state, struct drain *drain, uint64_t now);

	/* The events are disabled and the rings are empty, but records can still be put. */
	void (*stop)(void *state, struct drain *drain);

	/* On the writer thread. */

	/* A message from drain_post(). */
	void (*receive)(void *writer_state, struct writer_turn *turn, const void *message);

	/* A checkpoint comes, in its place among the messages: earlier supplements may get lost. */
	void (*forget)(void *writer_state, struct writer_turn *turn);

	/* Before each batch, and whenever the queue has been emptied. */
	void (*supplement)(void *writer_state, struct writer_turn *turn);

	/* Once, whatever went wrong before, when the writer thread and the events are gone. */
	void (*release)(const struct feature_use *use, const struct event_plan *plan);
};

/*
 * Defines NAME_feature so that a device build stores its code compressed until it is wanted. The
 * arguments give `stage`, `prepare` and `wanted`, which stay unpacked, and the table all the rest:
 *
 *   PACKED_FEATURE(name, .wanted = wanted) = { .start = start, .see_sample = see_sample };
 */
#define PACKED_FEATURE(name, ...)                                                                  \
	extern const struct feature name##_hooks, packed_##name##_hooks OPTIONAL;                  \
	PACKED_END(name##_hooks);                                                                  \
	static const struct feature *name##_unpack(struct error *err)                              \
	{                                                                                          \
		if (!packs_code)                                                                   \
			return &name##_hooks;                                                      \
		return packed_code_load(packed_end_##name##_hooks, err) ? NULL                     \
									: &packed_##name##_hooks;  \
	}                                                                                          \
	const struct feature name##_feature = { .unpack = name##_unpack, __VA_ARGS__ };            \
	__attribute__((used)) const struct feature name##_hooks

/*
 * A build without a feature links the left_out.c of its folder instead. A feature with flags has
 * this one line there, with a LEFT_OUT_OPTION for each, so that the flags get an answer.
 */
#define FEATURE_LEFT_OUT(name, ...)                                                                \
	static int refuse(void *field, const char *text, struct error *err)                        \
	{                                                                                          \
		(void)field, (void)text;                                                           \
		return fail_left_out(err, #name);                                                  \
	}                                                                                          \
	const struct option_spec name##_options[] = { __VA_ARGS__, { 0 } }

#define LEFT_OUT_OPTION(flag, letter)                                                              \
	{                                                                                          \
		flag, letter, "[]", refuse, 0, NULL                                                \
	}

#endif
