#include "device/kernel/tracepoints/trace_buffer.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/heap.h"
#include "base/text.h"
#include "device/kernel/cpu_set.h"
#include "device/kernel/tracefs.h"
#include "format/kept/trace_page.h"

#define MOST_PAGE_SIZE MIB

struct cpu_pages {
	int fd;
	bool is_dry; /* it has no more to give, up to `until` */
	uint64_t lost;
	uint8_t *memory;
	struct trace_page page;
	struct bytes next; /* empty when it is to be read */
};

struct trace_buffer {
	int instance;
	uint64_t until;
	uint64_t lost;
	size_t data_offset;
	size_t page_size;
	size_t cpu_count;
	struct cpu_pages cpus[];
};

/* Gives those since it was last asked. A page has room to tell their number only at times. */
static uint64_t count_new_losses(struct trace_buffer *buffer, unsigned cpu)
{
	uint64_t before = buffer->cpus[cpu].lost;
	char path[64];
	char text[512];

	text_format(path, sizeof(path), "per_cpu/cpu%u/stats", cpu);
	if (file_read_text(buffer->instance, path, text, sizeof(text)))
		buffer->cpus[cpu].lost = text_number_after(text, "\noverrun:") +
					 text_number_after(text, "commit overrun:") +
					 text_number_after(text, "dropped events:");
	return buffer->cpus[cpu].lost - before;
}

static void open_cpu(struct trace_buffer *buffer, int instance, unsigned cpu)
{
	char path[64];

	buffer->lost += count_new_losses(buffer, cpu);
	text_format(path, sizeof(path), "per_cpu/cpu%u/trace_pipe_raw", cpu);
	buffer->cpus[cpu].fd = openat(instance, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	buffer->cpus[cpu].memory = heap_zeroed(1, buffer->page_size);
}

struct trace_buffer *trace_buffer_open(int instance, uint64_t until)
{
	struct cpu_set present;

	cpu_set_present(&present);

	unsigned count = cpu_set_end(&present);
	struct trace_buffer *buffer =
		heap_zeroed(1, sizeof(*buffer) + count * sizeof(*buffer->cpus));
	struct tracefs_field data = tracefs_find_field(instance, "events/header_page", " data;");

	buffer->instance = instance;
	buffer->until = until;
	buffer->cpu_count = count;
	buffer->data_offset = data.offset;
	buffer->page_size = min_u64((uint64_t)data.offset + data.size, MOST_PAGE_SIZE);
	for (unsigned cpu = 0; cpu < count; cpu++)
		open_cpu(buffer, instance, cpu);
	return buffer;
}

void trace_buffer_close(struct trace_buffer *buffer)
{
	for (size_t i = 0; i < buffer->cpu_count; i++) {
		if (buffer->cpus[i].fd >= 0)
			close(buffer->cpus[i].fd);
		free(buffer->cpus[i].memory);
	}
	free(buffer);
}

static bool has_next(const struct trace_buffer *buffer, struct cpu_pages *cpu)
{
	while (!cpu->next.size && !cpu->is_dry) {
		cpu->next = trace_page_next(&cpu->page);
		if (cpu->next.size)
			break;

		ssize_t size = cpu->page.time > buffer->until
				       ? 0
				       : read(cpu->fd, cpu->memory, buffer->page_size);

		cpu->is_dry = size <= 0;
		if (size > 0)
			cpu->page = trace_page_over((struct bytes){ cpu->memory, (size_t)size },
						    buffer->data_offset);
	}
	return cpu->next.size;
}

void trace_buffer_extend(struct trace_buffer *buffer, uint64_t until)
{
	buffer->until = until;
	for (size_t i = 0; i < buffer->cpu_count; i++)
		buffer->cpus[i].is_dry = false;
}

bool trace_buffer_next(struct trace_buffer *buffer, uint64_t latest, struct trace_entry *entry)
{
	struct cpu_pages *oldest = NULL;
	unsigned gaps = 0;

	for (struct cpu_pages *cpu = buffer->cpus; cpu < buffer->cpus + buffer->cpu_count; cpu++) {
		if (!has_next(buffer, cpu))
			continue;
		gaps += cpu->page.follows_gap;
		if (!oldest || cpu->page.time < oldest->page.time)
			oldest = cpu;
	}
	if (!oldest || oldest->page.time > latest)
		return false;

	/* Every event starts with its id, flags, a preemption count and its thread. */
	struct cursor in = cursor_over(oldest->next.data, oldest->next.size);

	entry->tracepoint = cursor_u16(&in);
	entry->flags = cursor_u8(&in);
	cursor_u8(&in);
	entry->tid = cursor_u32(&in);
	entry->time = oldest->page.time;
	entry->cpu = (uint32_t)(oldest - buffer->cpus);
	entry->data = oldest->next;
	entry->missed = oldest->page.follows_gap
				? (uint32_t)max_u64(count_new_losses(buffer, entry->cpu), 1)
				: 0;
	entry->is_in_gap = gaps > (entry->missed != 0);
	oldest->next.size = 0;
	oldest->page.follows_gap = false;
	return true;
}

uint64_t trace_buffer_lost(const struct trace_buffer *buffer)
{
	return buffer->lost;
}

struct sample trace_entry_sample(const struct trace_entry *entry, uint64_t stream_id)
{
	return (struct sample){
		.type = TRACE_SAMPLE_TYPE,
		.misc = PERF_RECORD_MISC_KERNEL,
		.identifier = stream_id,
		.pid = entry->tid,
		.tid = entry->tid,
		.time = entry->time,
		.cpu = entry->cpu,
		.period = 1,
	};
}
