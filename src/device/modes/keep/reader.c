#include "device/modes/keep/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/heap.h"
#include "device/kernel/namespaces.h"
#include "device/kernel/signals.h"
#include "device/modes/keep/in_kernel.h"
#include "format/kept/window.h"
#include "read/recording.h"

#define KEEPER_PATIENCE (5 * SECOND)
#define FOLLOW_PERIOD (200 * MILLISECOND)

/* In a process of its own, so that a reader that is stopped or killed holds and loses nothing. */
static bool collect(struct kept *kept)
{
	int child = fork();
	int status = 1;
	struct error ignored;

	if (child == 0) {
		setsid();
		_exit(in_kernel_collect(kept, COLLECT_NEW, &ignored) < 0);
	}
	if (child > 0)
		waitpid(child, &status, 0);
	return status == 0;
}

/* Opening the ring has woken the keeper. Returns false if it did not answer. */
static bool wait_for_keeper(const struct kept *kept, uint64_t called)
{
	for (struct kept_holder holder;
	     (holder = kept_holder(kept)).exists && holder.written_to < called;) {
		if (namespace_kernel_now() - called > KEEPER_PATIENCE)
			return false;
		clock_sleep(2 * MILLISECOND);
	}
	return true;
}

/* A new start replaces the ring, and has a timeline of its own. */
static bool is_running(const struct kept *kept, bool in_kernel)
{
	char instance[KEPT_INSTANCE_SIZE];
	struct stat status;

	return (in_kernel ? kept_in_kernel(kept, instance) : kept_holder(kept).exists) &&
	       fstat(kept->ring.fd, &status) == 0 && status.st_nlink;
}

static int copy(struct kept *kept, struct kept_window *window, bool in_kernel, int signal_fd,
		struct error *err)
{
	bool running = is_running(kept, in_kernel);
	bool stopped = signal_fd < 0;

	if (!running || !stopped)
		window->named_to = 0;
	if (window_copy(window, err) < 0)
		return -1;
	while (running && !stopped && !window->ended) {
		clock_sleep(FOLLOW_PERIOD);
		stopped = signals_take(signal_fd, NULL) & SIGNAL_STOP;
		if (in_kernel)
			collect(kept);
		running = is_running(kept, in_kernel);
		if (window_follow(window, err) < 0)
			return -1;
	}
	return window_finish(window, running ? "the event goes on" : NULL, err);
}

int kept_read(struct kept *kept, struct chunk_sink *out, int signal_fd,
	      const struct notifier *notifier, struct error *err)
{
	char instance[KEPT_INSTANCE_SIZE];
	bool in_kernel = kept_in_kernel(kept, instance);
	uint64_t called = namespace_kernel_now();

	if (kept_open_ring(kept, O_RDONLY, err) < 0)
		return -1;

	bool is_fresh = in_kernel ? collect(kept) : wait_for_keeper(kept, called);

	if (!is_fresh)
		notify(notifier, "warning: the newest events of '%s' may be missing\n%s",
		       kept->name,
		       in_kernel ? "only a reader that is root takes them from the kernel"
				 : "its keeper is stopped, or waits for storage");

	struct kept_window window = { .ring = kept->ring,
				      .out = out,
				      .buffer = heap_zeroed(1, WINDOW_BUFFER_SIZE),
				      .buffer_size = WINDOW_BUFFER_SIZE,
				      .named_to = is_fresh ? kept_counter(kept, "named") : 0 };
	int status = copy(kept, &window, in_kernel, signal_fd, err);

	free(window.buffer);
	if (window.missed)
		notify(notifier,
		       "fell behind, and missed %" PRIu64 " samples that were overwritten\n"
		       "read faster, or give the event a larger --size",
		       window.missed);
	else if (status == 0 && !window.opened)
		notify(notifier, "warning: '%s' holds no whole window\ngive it a larger --size",
		       kept->name);
	return status;
}

struct held_window {
	struct chunk_sink chunks;
	VECTOR(uint8_t) bytes;
	size_t given;
};

static int hold(struct chunk_sink *sink, struct bytes chunk, struct error *err)
{
	struct held_window *held = CONTAINER_OF(sink, struct held_window, chunks);

	(void)err;
	VECTOR_RESERVE(&held->bytes, held->bytes.count + chunk.size);
	memcpy(held->bytes.items + held->bytes.count, chunk.data, chunk.size);
	held->bytes.count += chunk.size;
	return 0;
}

static long give(struct input *input, void *out, size_t size)
{
	struct held_window *held = input->context;

	size = min_u64(size, held->bytes.count - held->given);
	memcpy(out, held->bytes.items + held->given, size);
	held->given += size;
	return (long)size;
}

static void release(struct input *input)
{
	struct held_window *held = input->context;

	free(held->bytes.items);
	free(held);
}

struct source *keep_source_open(const char *name, const struct notifier *notifier,
				struct error *err)
{
	struct held_window *held = HEAP_NEW(struct held_window);
	struct input *input = input_create(name, give, release, held);
	struct kept kept;

	held->chunks.write = hold;

	bool read = kept_open(&kept, name, err) == 0 &&
		    kept_read(&kept, &held->chunks, -1, notifier, err) == 0;

	kept_close(&kept);
	if (read)
		return recording_source_open(input, NULL, notifier, err);
	input_close(input);
	return NULL;
}
