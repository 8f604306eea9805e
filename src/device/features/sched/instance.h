/* The tracefs instance that takes the scheduler's events, and where their fields lie. */
#ifndef DEVICE_FEATURES_SCHED_INSTANCE_H
#define DEVICE_FEATURES_SCHED_INSTANCE_H

#include "device/kernel/tracefs.h"
#include "device/kernel/tracepoints/padding.h"
#include "device/kernel/tracepoints/trace_buffer.h"
#include "device/recorder/event_plan.h"

/* Those below TRACED_FIRST_UNSTORED are events of the stream, where the kernel has them. */
enum traced_kind {
	TRACED_SWITCH,
	TRACED_WAKING,
	TRACED_NEW_THREAD,
	TRACED_MIGRATION,
	TRACED_NAMED_IRQ_ENTRY,
	TRACED_TIMER_EXPIRY,
	TRACED_IRQ_EXIT,
	TRACED_SOFTIRQ_EXIT,
	TRACED_FIRST_UNSTORED,
	TRACED_IRQ_ENTRY = TRACED_FIRST_UNSTORED,
	TRACED_SOFTIRQ_ENTRY,
	TRACED_TIMER_START,
	TRACED_FUTEX_ENTRY,
	TRACED_FUTEX_EXIT,
};

#define MOST_TRACED 20
#define MOST_TRACED_FIELDS 4

struct traced_event {
	uint16_t id;
	uint16_t event; /* in the plan, if it is stored */
	uint8_t kind;
	struct padding padding;
	struct tracefs_field fields[MOST_TRACED_FIELDS]; /* as instance.c lists them */
};

struct instance {
	int folder;
	int guard; /* when this is closed, however perflet ends, the kernel stops tracing */
	size_t count;
	struct trace_buffer *buffer;
	struct traced_event events[MOST_TRACED];
};

/* Adds the events that are stored, and plans for the memory of the kernel's buffer. */
int instance_plan(struct event_plan *plan, struct error *err);

/* It takes no events yet. Whatever this gives, call instance_close(). */
int instance_open(struct instance *instance, const struct event_plan *plan, struct error *err);
void instance_switch(const struct instance *instance, bool on);
void instance_close(struct instance *instance, const struct event_plan *plan);

#endif
