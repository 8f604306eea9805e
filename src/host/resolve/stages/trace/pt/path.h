/*
 * Turns the path of execution that the walker finds in one stream into branches and samples, as
 * --itrace asks.
 */
#ifndef HOST_RESOLVE_STAGES_TRACE_PT_PATH_H
#define HOST_RESOLVE_STAGES_TRACE_PT_PATH_H

#include "host/resolve/stages/trace/common/trace.h"
#include "host/resolve/stages/trace/pt/blocks.h"
#include "host/resolve/stages/trace/pt/call_stack.h"

enum branch_kind {
	BRANCH_CONDITIONAL,
	BRANCH_JUMP,
	BRANCH_CALL,
	BRANCH_RETURN,
	BRANCH_SYSCALL,
	BRANCH_SYSRET,
	BRANCH_INTERRUPT,
	BRANCH_IRET,
	BRANCH_TRACE_BEGIN,
	BRANCH_TRACE_END,
};

struct branch {
	enum branch_kind kind;
	struct code_point *from; /* either may be NULL */
	struct code_point *to;
	uint64_t back; /* where a call or the like will return to; or 0 */
	bool indirect;
};

/* What the paths of all streams share, since threads move between CPUs. */
struct pt_paths {
	struct trace *trace;
	struct map call_stacks;	    /* by thread id */
	struct map faulty_mappings; /* how often the path was lost in each */
	VECTOR(struct code_address) addresses;
	VECTOR(struct perf_branch_entry) branches;
};

struct pt_path {
	struct pt_paths *paths;
	struct resolved now; /* the time, the CPU and the thread, for all that is emitted */
	struct call_stack *stack;
	bool muted; /* this part of the trace has been seen before */

	uint64_t instructions; /* since the last sample */
	uint64_t last_interval;
	struct perf_branch_entry *history; /* a ring of itrace.last_branches */
	uint64_t history_count;
};

void path_start(struct pt_path *path, struct pt_paths *paths, uint32_t cpu);
void path_free(struct pt_path *path);
void paths_free(struct pt_paths *paths);

void path_set_thread(struct pt_path *path, const struct thread *thread);

/* The thread has begun another program. */
void paths_forget_thread(struct pt_paths *paths, const struct thread *thread);

/* Notes a gap: the next instructions do not follow on from the last ones. */
void path_break(struct pt_path *path);

/* The first `count` instructions of the block were executed. */
int path_run(struct pt_path *path, const struct code_block *block, unsigned count,
	     struct error *err);
int path_branch(struct pt_path *path, const struct branch *branch, struct error *err);
int path_ptwrite(struct pt_path *path, const struct code_point *place, uint64_t value,
		 struct error *err);

#endif
