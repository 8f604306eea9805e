/* Threads that decode pieces of trace ahead of their use. */
#ifndef HOST_RESOLVE_STAGES_TRACE_PT_POOL_H
#define HOST_RESOLVE_STAGES_TRACE_PT_POOL_H

#include <pthread.h>

#include "host/resolve/stages/trace/pt/signals.h"

#define MAX_WORKERS 8

struct job {
	struct trace_piece piece;
	struct job *next_in_stream; /* the job's owner may link its jobs through this */
	struct job *next_in_queue;
	enum {
		JOB_QUEUED,
		JOB_RUNNING,
		JOB_DONE
	} state;
};

struct pool {
	const struct pt_setup *setup;
	pthread_mutex_t lock;
	pthread_cond_t queued;
	pthread_cond_t done;
	struct job *queue;
	pthread_t workers[MAX_WORKERS];
	size_t worker_count;
	bool stopping;
};

/* If no thread can be started, the pool still works, in the caller's thread. */
void pool_start(struct pool *pool, const struct pt_setup *setup);
void pool_stop(struct pool *pool);

void pool_submit(struct pool *pool, struct job *job);

/* Returns when the job is done. The caller works meanwhile, on it or on others. */
void pool_wait(struct pool *pool, struct job *job);

#endif
