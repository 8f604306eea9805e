/*
 * What the samples of a tracepoint with ROLE_SCHED hold beside its fields. A tracepoint that lacks
 * the role has none of this, and all its threads count as the target's.
 *
 *   sample of               weight                           address
 *   sched_switch            -                                the futex that the thread sleeps on
 *   sched_waking            how long ago its timer was due   -
 *   an interrupt's exit     how long ago it was entered      the hrtimer callback that ran most
 *   hrtimer_expire_entry    how long ago it was due          the thread that yielded until then
 *
 * Each is 0 where it does not apply. Softirqs count as interrupts. An hrtimer_expire_entry has 0
 * in its field `now`.
 */
#ifndef FORMAT_SCHED_MARKS_H
#define FORMAT_SCHED_MARKS_H

#include "base/common.h"

/* Bits of a sample's `cpu_reserved`. */
enum sched_mark {
	SCHED_FOR_OUTSIDER = 1 << 0,  /* the thread that is woken or gets the CPU is no target's */
	SCHED_FROM_OUTSIDER = 1 << 1, /* nor is the one that leaves it, or is interrupted */
	SCHED_AFTER_LOSS = 1 << 2,    /* scheduler events are missing before this one */
	SCHED_YIELDS = 1 << 3, /* the thread that leaves the CPU sleeps until its next period */
};

/* In a sched_switch's prev_state, the bits that say that the thread does not want to go on. */
#define STATE_NOT_READY 0xff

/* Where every tracepoint has its common_flags, and bits of those. */
#define FLAGS_OFFSET 2
#define IN_HARD_INTERRUPT 0x08
#define IN_INTERRUPT 0x18 /* hard or soft */

/* The kernel's priorities: a lower one goes first. Those below this are real-time ones. */
#define FIRST_NORMAL_PRIORITY 100

/* An interrupt that takes this long from a running thread is a delay of its own. */
#define LONG_INTERRUPTION MILLISECOND

#endif
