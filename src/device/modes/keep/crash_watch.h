/*
 * Tells a crash from a fault that the program survives, with perf events. docs/flight-recorder.md
 * has the rules. Of the events that it adds, none gives samples to the stream:
 *
 *   address   at a fault, where the kernel can tell it: a kprobe, or x86's page faults near 0
 *   logged    x86's line in the kernel's log: it has the address too, and is the earliest sign
 *   brief     at each signal that goes to a handler, with the innermost frames
 *   full      the same with a whole dump; it is off while such signals come in floods
 *   exit      when a thread ends its process, with the registers that tell if a handler does
 *
 * The sample of a handled fault is held in memory. If the handler ends the process, it enters the
 * stream as that of the crash, with the time of that end.
 */
#ifndef DEVICE_MODES_KEEP_CRASH_WATCH_H
#define DEVICE_MODES_KEEP_CRASH_WATCH_H

#include "device/kernel/tracefs.h"
#include "device/modes/keep/crash.h"

/* All zeros is a keeper without --trigger crash, or one with the ptrace sampler. */
struct crash_events {
	uint32_t fatal;	    /* the trigger's own event */
	uint32_t brief;	    /* `full` and `exit` follow it */
	uint32_t addresses; /* the first event after those of `exit` */
	uint32_t logged;    /* or 0 */
	uint32_t end;
	struct tracefs_field signal, code, action, address;
};

/* After the options have been applied to the events, call crash_events_adjust(). */
void crash_events_add(struct crash_events *events, struct event_plan *plan, uint32_t fatal);
void crash_events_adjust(const struct crash_events *events, struct event_plan *plan);

/* The drain thread's state. It starts as so many zeros. */
struct crash_watch;
extern const size_t crash_watch_size;

/*
 * For every sample. Returns false for one that is not to be stored as it is. At a crash it sets
 * `cause`, and makes the sample that of the fault, which lasts until the next call.
 */
bool crash_watch_see(struct crash_watch *watch, const struct crash_events *events,
		     struct drain *drain, uint32_t event, struct sample *sample,
		     struct crash_cause *cause);

/* After each pass. `now` is clock_now(). */
void crash_watch_look(struct crash_watch *watch, const struct crash_events *events,
		      struct drain *drain, uint64_t now);

#endif
