/* Takes the events out of a tracefs instance, in time order, through each CPU's trace_pipe_raw. */
#ifndef DEVICE_KERNEL_TRACEPOINTS_TRACE_BUFFER_H
#define DEVICE_KERNEL_TRACEPOINTS_TRACE_BUFFER_H

#include "format/sample.h"

/* What trace_entry_sample() fills in. */
#define TRACE_SAMPLE_TYPE                                                                          \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |           \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW)

struct trace_entry {
	uint64_t time; /* on the instance's trace_clock */
	uint32_t cpu;
	uint32_t tracepoint; /* its id */
	uint32_t tid;
	uint32_t flags;	   /* its common_flags */
	uint32_t missed;   /* events of this CPU that were overwritten just before it */
	bool is_in_gap;	   /* another CPU's events of this time were overwritten */
	struct bytes data; /* as the tracepoint's format describes it */
};

struct trace_buffer;

/*
 * `instance` is a descriptor of tracefs's root or of an instance. This takes a page of heap for
 * each CPU, and nothing allocates after it. A CPU's events end with the page that passes `until`,
 * since reading may cause more of them.
 */
struct trace_buffer *trace_buffer_open(int instance, uint64_t until);
void trace_buffer_close(struct trace_buffer *buffer);

/* Lets reading go on, up to a later time. */
void trace_buffer_extend(struct trace_buffer *buffer, uint64_t until);

/*
 * The entry lasts until the next call, and is gone from the kernel. False at the end, or if the
 * next one is after `latest`.
 */
bool trace_buffer_next(struct trace_buffer *buffer, uint64_t latest, struct trace_entry *entry);

/* Events that the kernel had overwritten or dropped, before the buffer was opened. */
uint64_t trace_buffer_lost(const struct trace_buffer *buffer);

/*
 * The buffer does not tell a thread's process, so `pid` is the thread's id too. The raw data is
 * left to padding_clear().
 */
struct sample trace_entry_sample(const struct trace_entry *entry, uint64_t stream_id);

#endif
