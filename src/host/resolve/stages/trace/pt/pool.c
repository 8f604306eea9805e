#include "host/resolve/stages/trace/pt/pool.h"

#include <sched.h>

/* The caller holds the pool's lock. */
static void run_first(struct pool *pool)
{
	struct job *job = pool->queue;

	pool->queue = job->next_in_queue;
	job->state = JOB_RUNNING;
	pthread_mutex_unlock(&pool->lock);
	piece_decode(&job->piece, pool->setup);
	pthread_mutex_lock(&pool->lock);
	job->state = JOB_DONE;
	pthread_cond_signal(&pool->done);
}

static void *work(void *argument)
{
	struct pool *pool = argument;

	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping) {
		if (pool->queue)
			run_first(pool);
		else
			pthread_cond_wait(&pool->queued, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static size_t workers_wanted(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return 1;
	return min_u64((uint64_t)CPU_COUNT(&allowed) - 1, MAX_WORKERS);
}

void pool_start(struct pool *pool, const struct pt_setup *setup)
{
	*pool = (struct pool){ .setup = setup,
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .queued = PTHREAD_COND_INITIALIZER,
			       .done = PTHREAD_COND_INITIALIZER };
	for (size_t wanted = workers_wanted(); pool->worker_count < wanted; pool->worker_count++) {
		if (pthread_create(&pool->workers[pool->worker_count], NULL, work, pool))
			break;
	}
}

void pool_stop(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->queued);
	pthread_mutex_unlock(&pool->lock);
	while (pool->worker_count)
		pthread_join(pool->workers[--pool->worker_count], NULL);
}

void pool_submit(struct pool *pool, struct job *job)
{
	struct job **end = &pool->queue;

	job->state = JOB_QUEUED;
	job->next_in_queue = NULL;
	pthread_mutex_lock(&pool->lock);
	while (*end)
		end = &(*end)->next_in_queue;
	*end = job;
	pthread_cond_signal(&pool->queued);
	pthread_mutex_unlock(&pool->lock);
}

void pool_wait(struct pool *pool, struct job *job)
{
	pthread_mutex_lock(&pool->lock);
	while (job->state != JOB_DONE) {
		if (pool->queue)
			run_first(pool);
		else
			pthread_cond_wait(&pool->done, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
}
