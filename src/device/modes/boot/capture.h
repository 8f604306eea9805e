/* Records a boot in a process of its own, so that nothing it does can keep init from running. */
#ifndef DEVICE_MODES_BOOT_CAPTURE_H
#define DEVICE_MODES_BOOT_CAPTURE_H

#include "device/modes/boot/command_line.h"
#include "device/modes/keep/keeper.h"
#include "device/modes/record/settings.h"

#define DEFAULT_BOOT_OUTPUT "/var/log/perflet-boot.data"

/* All zeros gives the defaults. */
struct capture_options {
	struct recording_settings record;
	const char *output;
	bool armor;
	const char *keep;  /* the name of a kept event, in place of `output` */
	const char *until; /* a program whose start ends the capture */
	uint64_t wait;	   /* the longest that init waits for sampling to begin */
};

/*
 * Forks the recorder, and returns once no new process can escape it. It changes nothing that an
 * exec passes on. Failures, now or later, are a line in the kernel's log.
 */
void capture_start(struct capture_options *options, const struct command_line *line,
		   const struct notifier *notifier);

#endif
