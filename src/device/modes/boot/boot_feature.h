/* What a boot capture adds to the recorder: its events, its markers, and what was before it. */
#ifndef DEVICE_MODES_BOOT_BOOT_FEATURE_H
#define DEVICE_MODES_BOOT_BOOT_FEATURE_H

#include "device/modes/boot/early_tasks.h"
#include "device/modes/boot/late_output.h"

/* The feature's settings. */
struct boot {
	/* These do not change while the recorder runs. */
	uint64_t began; /* when the kernel handed over */
	const char *until;
	bool has_trace;
	bool default_events;
	bool adds_sleeps; /* of the ptrace sampler, in place of the switches */
	bool *off_cpu;	  /* the option that gives those */
	int watchdog;

	struct early_tasks early; /* the drain thread's */

	/* The writer thread's while it runs. The drain thread reads only output.crowded. */
	struct keeper keeper;
	struct late_output output;

	_Alignas(8) _Alignas(8)
		uint8_t spare[SNAPSHOT_BUFFER_SIZE]; /* touched only to save an earlier keep:boot */
};

extern const struct feature boot_feature;

#endif
