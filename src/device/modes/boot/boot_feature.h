/* What a boot capture adds to the recorder: its events, its markers, and what was before it. */
#ifndef DEVICE_MODES_BOOT_BOOT_FEATURE_H
#define DEVICE_MODES_BOOT_BOOT_FEATURE_H

#include "device/modes/boot/early_tasks.h"
#include "device/modes/boot/late_output.h"
#include "device/modes/boot/markers.h"

/* The `owner` in the recorder's options. */
struct boot {
	uint64_t began; /* when the kernel handed over */
	const char *until;
	bool has_trace;
	bool default_events;
	uint32_t pid;
	int watchdog;
	uint64_t next_promise;
	uint64_t handed_over; /* task records from before this time came from `early` */
	struct markers markers;
	struct keeper keeper;
	struct late_output output;
	struct early_tasks early;
	_Alignas(8)
		uint8_t spare[SNAPSHOT_BUFFER_SIZE]; /* touched only to save an earlier keep:boot */
};

extern const struct feature boot_feature;

#endif
