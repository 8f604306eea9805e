#include "host/input/segments/segment_pool.h"

#include "base/heap.h"
#include "base/helper_thread.h"
#include "format/container/unpacker.h"
#include "host/input/segments/dump_changes.h"

#define MOST_HELPERS 7
#define BLOCK_SIZE (256 * KIB)
#define LEAST_TASK (8 * KIB)   /* of chunks; shorter segments are unpacked together */
#define MOST_QUEUED (16 * MIB) /* of chunks */

#define NEAR_BLOCKS 3 /* so many are kept ready for the reader */

/*
 * Later segments are unpacked ahead only as far as that pays, since their records take memory. The
 * allowance grows by a block each time that the reader finds none ready. It stays below a multiple
 * of a segment's coded size, which tells how much work that is, and below a fixed number.
 */
#define MOST_EXPANSION 24
#define MOST_ALLOWANCE 128

const bool decodes_bits_inline = true;

struct queued_chunk {
	struct queued_chunk *next;
	struct chunk chunk;
	uint8_t payload[];
};

/* Unpacked records. */
struct record_block {
	struct record_block *next;
	size_t size;
	uint64_t unreadable_bytes; /* that were met while it was filled */
	_Alignas(8) uint8_t bytes[BLOCK_SIZE];
};

/* What a task needs from its first block to its last. */
struct workshop {
	struct workshop *next;
	struct unpacker *unpacker;
	struct change_finder finder;
};

/* One or more segments. Any thread may fill its next block, but only one at a time. */
struct segment_task {
	struct segment_task *next;
	struct queued_chunk *chunks, **chunks_end;
	struct record_block *blocks, **blocks_end;
	size_t block_count;
	size_t fed;   /* bytes of chunks */
	bool closed;  /* it gets no more chunks */
	bool flushed; /* and the unpacker knows that */
	bool midway;  /* the unpacker may have more records */
	bool busy;    /* a thread is filling a block, and owns the workshop */
	struct workshop *workshop;
};

/* `lock` guards all that helpers use. */
struct segment_pool {
	pthread_mutex_t lock;
	pthread_cond_t work_waits;
	pthread_cond_t block_filled;
	struct segment_task *oldest, *newest;
	struct workshop *spare_workshops;
	size_t task_count;
	size_t queued; /* bytes of chunks */
	struct record_block *given, *spare_blocks;
	size_t blocks_ahead; /* ready, or being filled */
	size_t allowance;
	uint64_t unreadable_bytes;
	bool stopping;
	size_t helper_count;
	pthread_t helpers[MOST_HELPERS];
};

static bool has_work(const struct segment_task *task)
{
	return task->midway || task->chunks || (task->closed && !task->flushed);
}

static bool is_unpacked(const struct segment_task *task)
{
	return !task->busy && task->closed && !has_work(task);
}

static struct segment_task *choose_task(const struct segment_pool *pool)
{
	struct segment_task *task = pool->oldest;
	size_t near = 0;

	for (; task && is_unpacked(task); task = task->next)
		near += task->block_count;
	if (task && !task->busy && has_work(task) && near + task->block_count < NEAR_BLOCKS)
		return task;
	for (; task && NEAR_BLOCKS + pool->blocks_ahead < pool->allowance; task = task->next) {
		if (!task->busy && has_work(task))
			return task;
	}
	return NULL;
}

static struct workshop *take_workshop(struct segment_pool *pool)
{
	struct workshop *workshop = pool->spare_workshops;

	if (workshop) {
		pool->spare_workshops = workshop->next;
		workshop->next = NULL;
		return workshop;
	}
	workshop = HEAP_NEW(struct workshop);
	change_finder_start(&workshop->finder);
	workshop->unpacker = unpacker_create(&workshop->finder.builder);
	return workshop;
}

static void leave_workshop(struct segment_pool *pool, struct segment_task *task)
{
	change_finder_clear(&task->workshop->finder);
	task->workshop->next = pool->spare_workshops;
	pool->spare_workshops = task->workshop;
	task->workshop = NULL;
}

/* Returns false if there is nothing to feed it. */
static bool feed_unpacker(struct segment_pool *pool, struct segment_task *task)
{
	pthread_mutex_lock(&pool->lock);

	struct queued_chunk *queued = task->chunks;
	bool flushes = !queued && task->closed && !task->flushed;

	if (queued) {
		task->chunks = queued->next;
		pool->queued -= chunk_size(&queued->chunk);
	}
	if (!task->chunks)
		task->chunks_end = &task->chunks;
	task->flushed |= flushes;
	pthread_mutex_unlock(&pool->lock);
	if (queued || flushes)
		unpacker_feed(task->workshop->unpacker, queued ? &queued->chunk : NULL);
	free(queued);
	return queued || flushes;
}

/* Returns whether the block became full. */
static bool unpack_into(struct segment_pool *pool, struct segment_task *task,
			struct record_block *block)
{
	for (block->size = 0; block->size <= BLOCK_SIZE - sizeof(struct record_buffer);) {
		const struct perf_event_header *record = unpacker_next(task->workshop->unpacker);

		if (!record && !feed_unpacker(pool, task))
			return false;
		if (record && !change_finder_disowns(&task->workshop->finder, record)) {
			memcpy(block->bytes + block->size, record, record->size);
			block->size += align_up(record->size, 8);
		}
	}
	return true;
}

/* The caller holds the lock, which is released meanwhile. */
static void fill_block(struct segment_pool *pool, struct segment_task *task)
{
	struct record_block *block = pool->spare_blocks;

	if (block)
		pool->spare_blocks = block->next;
	if (!task->workshop)
		task->workshop = take_workshop(pool);
	task->busy = true;
	pool->blocks_ahead++;
	pthread_mutex_unlock(&pool->lock);

	uint64_t unreadable = unpacker_unreadable_bytes(task->workshop->unpacker);

	if (!block)
		block = heap_resize(NULL, 1, sizeof(*block));

	bool midway = unpack_into(pool, task, block);

	block->unreadable_bytes = unpacker_unreadable_bytes(task->workshop->unpacker) - unreadable;
	block->next = NULL;
	pthread_mutex_lock(&pool->lock);
	*task->blocks_end = block;
	task->blocks_end = &block->next;
	task->block_count++;
	task->midway = midway;
	task->busy = false;
	if (is_unpacked(task))
		leave_workshop(pool, task);
	pthread_cond_signal(&pool->block_filled);
}

static void *help(void *argument)
{
	struct segment_pool *pool = argument;

	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping) {
		struct segment_task *task = choose_task(pool);

		if (task)
			fill_block(pool, task);
		else
			pthread_cond_wait(&pool->work_waits, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

struct segment_pool *segment_pool_create(void)
{
	struct segment_pool *pool = HEAP_NEW(struct segment_pool);
	size_t wanted = min_size(spare_processors(), MOST_HELPERS);

	*pool = (struct segment_pool){ .lock = PTHREAD_MUTEX_INITIALIZER,
				       .work_waits = PTHREAD_COND_INITIALIZER,
				       .block_filled = PTHREAD_COND_INITIALIZER };
	while (pool->helper_count < wanted &&
	       helper_thread_start(&pool->helpers[pool->helper_count], help, pool))
		pool->helper_count++;
	return pool;
}

static void free_blocks(struct record_block *block)
{
	for (struct record_block *next; block; block = next) {
		next = block->next;
		free(block);
	}
}

static void drop_oldest(struct segment_pool *pool)
{
	struct segment_task *task = pool->oldest;

	pool->oldest = task->next;
	pool->task_count--;
	for (struct queued_chunk *queued; (queued = task->chunks); free(queued))
		task->chunks = queued->next;
	free_blocks(task->blocks);
	if (task->workshop)
		leave_workshop(pool, task);
	free(task);
}

void segment_pool_destroy(struct segment_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->work_waits);
	pthread_mutex_unlock(&pool->lock);
	while (pool->helper_count)
		pthread_join(pool->helpers[--pool->helper_count], NULL);
	while (pool->oldest)
		drop_oldest(pool);
	for (struct workshop *workshop; (workshop = pool->spare_workshops); free(workshop)) {
		pool->spare_workshops = workshop->next;
		unpacker_free(workshop->unpacker);
	}
	free_blocks(pool->spare_blocks);
	free(pool->given);
	free(pool);
}

bool segment_pool_wants_more(struct segment_pool *pool)
{
	pthread_mutex_lock(&pool->lock);

	bool wants = pool->queued < MOST_QUEUED && pool->task_count < pool->helper_count + 3;

	pthread_mutex_unlock(&pool->lock);
	return wants;
}

static void open_task(struct segment_pool *pool)
{
	struct segment_task *task = HEAP_NEW(struct segment_task);

	task->chunks_end = &task->chunks;
	task->blocks_end = &task->blocks;
	*(pool->oldest ? &pool->newest->next : &pool->oldest) = task;
	pool->newest = task;
	pool->task_count++;
}

static void queue_chunk(struct segment_pool *pool, const struct chunk *chunk)
{
	struct queued_chunk *queued = heap_resize(NULL, 1, sizeof(*queued) + chunk->payload_size);
	struct segment_task *task = pool->newest;

	queued->next = NULL;
	queued->chunk = *chunk;
	queued->chunk.payload = memcpy(queued->payload, chunk->payload, chunk->payload_size);
	*task->chunks_end = queued;
	task->chunks_end = &queued->next;
	task->fed += chunk_size(chunk);
	pool->queued += chunk_size(chunk);
}

void segment_pool_feed(struct segment_pool *pool, const struct chunk *chunk)
{
	pthread_mutex_lock(&pool->lock);
	if (pool->oldest &&
	    (!chunk || (chunk->flags & CHUNK_STARTS_SEGMENT && pool->newest->fed >= LEAST_TASK)))
		pool->newest->closed = true;
	if (chunk && (!pool->oldest || pool->newest->closed))
		open_task(pool);
	if (chunk)
		queue_chunk(pool, chunk);
	pthread_cond_signal(&pool->work_waits);
	pthread_mutex_unlock(&pool->lock);
}

/* Returns false if no block can come without another chunk. The caller holds the lock. */
static bool await_block(struct segment_pool *pool)
{
	while (pool->oldest && !pool->oldest->blocks) {
		if (is_unpacked(pool->oldest)) {
			drop_oldest(pool);
			continue;
		}
		if (!pool->oldest->busy && !has_work(pool->oldest))
			return false;

		size_t worthwhile = pool->oldest->fed / (BLOCK_SIZE / MOST_EXPANSION);

		if (pool->helper_count)
			pool->allowance =
				min_size(pool->allowance + 1, min_size(worthwhile, MOST_ALLOWANCE));

		struct segment_task *task = choose_task(pool);

		pthread_cond_broadcast(&pool->work_waits);
		if (task)
			fill_block(pool, task);
		else
			pthread_cond_wait(&pool->block_filled, &pool->lock);
	}
	return pool->oldest;
}

static void give_next_block(struct segment_pool *pool)
{
	if (pool->given) {
		pool->given->next = pool->spare_blocks;
		pool->spare_blocks = pool->given;
		pool->given = NULL;
	}
	if (!await_block(pool))
		return;

	struct segment_task *task = pool->oldest;

	pool->given = task->blocks;
	task->blocks = pool->given->next;
	if (!--task->block_count)
		task->blocks_end = &task->blocks;
	pool->given->next = NULL;
	pool->blocks_ahead--;
	pool->unreadable_bytes += pool->given->unreadable_bytes;
}

struct bytes segment_pool_next(struct segment_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	do
		give_next_block(pool);
	while (pool->given && !pool->given->size);
	pthread_cond_broadcast(&pool->work_waits);
	pthread_mutex_unlock(&pool->lock);
	return pool->given ? (struct bytes){ pool->given->bytes, pool->given->size }
			   : (struct bytes){ 0 };
}

uint64_t segment_pool_unreadable_bytes(const struct segment_pool *pool)
{
	return pool->unreadable_bytes;
}
