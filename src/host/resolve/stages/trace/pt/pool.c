#include "host/resolve/stages/trace/pt/pool.h"

#include "base/helper_thread.h"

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

void pool_start(struct pool *pool, const struct pt_setup *setup)
{
	*pool = (struct pool){ .setup = setup,
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .queued = PTHREAD_COND_INITIALIZER,
			       .done = PTHREAD_COND_INITIALIZER };

	size_t wanted = min_size(spare_processors(), MAX_WORKERS);

	while (pool->worker_count < wanted &&
	       helper_thread_start(&pool->workers[pool->worker_count], work, pool))
		pool->worker_count++;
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
