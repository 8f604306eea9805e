/* Judges whether a folder is the one that will be at its path when the boot is over. */
#ifndef DEVICE_MODES_BOOT_PLACE_H
#define DEVICE_MODES_BOOT_PLACE_H

#include <sys/stat.h>

#include "base/common.h"

/* From least to most urgent. */
enum urgency {
	URGENCY_NONE,
	URGENCY_SOON, /* memory is running out, or the capture is over */
	URGENCY_LAST, /* it is now or never */
};

struct place {
	/* Set by the owner. */
	bool root_is_passing; /* perflet started in an initramfs that has a root to switch to */
	dev_t first_root;
	bool eager; /* someone wants to read it while it is written */

	/* The folder, or the nearest above it that exists, as last seen. */
	dev_t device;
	ino_t inode;
	uint64_t since;
};

/*
 * Looks at `folder`, an absolute path in the current root. It is not ready while a switch of root
 * or a mount in /etc/fstab is still to come, nor, if there is no hurry, until it has stayed a
 * while.
 */
bool place_is_ready(struct place *place, const char *folder, enum urgency urgency);

/* Whether `path` leads to the open file or folder. */
bool path_leads_to(const char *path, int fd);

#endif
