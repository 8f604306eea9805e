#include "device/samplers/ptrace/ptrace_sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/packed/packed.h"
#include "device/kernel/procfs.h"
#include "device/samplers/ptrace/tracer.h"

/* A tracer that takes longer to end is seeing a system call through, and is left to it. */
#define END_PATIENCE_MS 200

/* A quarter of the memory is the queue's, half is for the tracer's tables, and the rest its own. */
static size_t channel_size(const struct ptrace_sampler *sampler)
{
	return align_up(sampler->setup.memory / 4, 8);
}

PACKED_ENTRY(ptrace_sampler_fork, struct ptrace_sampler *sampler, struct error *err);

int ptrace_sampler_fork(struct ptrace_sampler *sampler, struct error *err)
{
	size_t size = channel_size(sampler);
	struct tracer_channel *channel = mmap(NULL, size, PROT_READ | PROT_WRITE,
					      MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	int down[2], up[2];

	if (channel == MAP_FAILED || pipe2(down, O_CLOEXEC | O_NONBLOCK) < 0 ||
	    pipe2(up, O_CLOEXEC | O_NONBLOCK) < 0)
		return fail_errno(err, errno, "cannot make a pipe\nraise the limit: ulimit -n");
	channel->queue.memory = (uint8_t *)channel->queue_memory;
	channel->queue.size = size - sizeof(*channel);
	channel->stride = 1;
	/* If this fails, the pipe closes, and ptrace_sampler_attach() says so. */
	sampler->pid = fork();
	if (!sampler->pid)
		tracer_run(&sampler->setup, channel, down[0], up[1]);
	close(down[0]);
	close(up[1]);
	sampler->channel = channel;
	sampler->to_tracer = down[1];
	sampler->from_tracer = up[0];
	return 0;
}

int ptrace_sampler_start(struct ptrace_sampler *sampler, struct error *err)
{
	return PACKED_CALL(ptrace_sampler_fork, sampler, err);
}

/* Returns whether the tracer had written. Its end of the pipe closes only as it exits. */
static bool listen_to_tracer(struct ptrace_sampler *sampler, int milliseconds)
{
	char bytes[64];

	if (milliseconds)
		poll(&(struct pollfd){ .fd = sampler->from_tracer, .events = POLLIN }, 1,
		     milliseconds);

	ssize_t count = read(sampler->from_tracer, bytes, sizeof(bytes));

	sampler->has_ended = !count;
	return count > 0;
}

int ptrace_sampler_attach(struct ptrace_sampler *sampler, struct error *err)
{
	sampler->channel->dump_limit = sampler->setup.events->events[0].attr.sample_stack_user;
	while (!listen_to_tracer(sampler, -1)) {
		if (sampler->has_ended)
			return fail(err, "cannot start the process that samples with ptrace\n"
					 "raise the limits: ulimit -u and ulimit -v");
	}
	return 0;
}

void ptrace_sampler_enable(struct ptrace_sampler *sampler, bool tracking)
{
	if (has_sleep_hooks)
		sampler->channel->began = clock_now();
	sampler->channel->phase = tracking ? TRACER_TRACKS : TRACER_SAMPLES;
	(void)!write(sampler->to_tracer, "", 1);
}

void ptrace_sampler_slow_down(struct ptrace_sampler *sampler, uint32_t stride)
{
	sampler->channel->stride = stride;
}

static bool take_entry(const struct ptrace_setup *setup, const struct staged *entry)
{
	struct sampler_client *client = setup->client;
	const void *data = entry->data.data;

	if (entry->kind == ENTRY_NOTICE) {
		notify(setup->notifier, "%s", (const char *)data);
	} else if (entry->kind == ENTRY_SAMPLE) {
		struct sample sample = *(const struct sample *)data;

		*client->newest_time = max_u64(*client->newest_time, sample.time);
		client->take_sample(client, (uint32_t)sample.identifier, &sample);
	} else {
		/* Every trailer ends with the time, the CPU and the id. */
		uint64_t time = ((const uint64_t *)data)[entry->data.size / sizeof(time) - 3];

		*client->newest_time = max_u64(*client->newest_time, time);
		return client->take_record(client, data);
	}
	return true;
}

bool ptrace_sampler_drain(struct ptrace_sampler *sampler)
{
	struct sampler_client *client = sampler->setup.client;
	struct tracer_channel *channel = sampler->channel;
	struct staged entry;

	listen_to_tracer(sampler, 0);
	channel->is_woken = false;
	/* What comes meanwhile waits for the next pass, so that this one ends. */
	for (size_t left = channel->queue.count; left--; staging_pop(&channel->queue)) {
		staging_front(&channel->queue, &entry);
		if (!take_entry(&sampler->setup, &entry))
			return false;
	}
	for (enum loss_cause cause = LOSS_RING_FULL; cause < LOSS_CAUSE_COUNT; cause++) {
		if (channel->losses[cause])
			client->take_loss(client, cause,
					  atomic_exchange(&channel->losses[cause], 0));
	}
	return true;
}

uint64_t ptrace_sampler_cpu_time(struct ptrace_sampler *sampler)
{
	if (sampler->channel)
		sampler->cpu_time = max_u64(sampler->cpu_time, process_cpu_time(sampler->pid));
	return sampler->cpu_time;
}

void ptrace_sampler_disable(struct ptrace_sampler *sampler)
{
	close(sampler->to_tracer);
	sampler->to_tracer = -1;
	while (listen_to_tracer(sampler, END_PATIENCE_MS))
		continue;
	ptrace_sampler_cpu_time(sampler);
}

void ptrace_sampler_close(struct ptrace_sampler *sampler)
{
	if (!sampler->channel)
		return;
	if (sampler->to_tracer >= 0)
		ptrace_sampler_disable(sampler);
	if (sampler->pid > 0)
		waitpid(sampler->pid, NULL, sampler->has_ended ? 0 : WNOHANG);
	close(sampler->from_tracer);
	munmap(sampler->channel, channel_size(sampler));
}
