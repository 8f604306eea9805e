/*
 * Takes the recorder out of the system's way. It gets a root of its own in memory, with /proc,
 * /sys and /dev, and holds no mount, file or terminal that init knows.
 */
#ifndef DEVICE_MODES_BOOT_SECLUSION_H
#define DEVICE_MODES_BOOT_SECLUSION_H

/* Standard error goes to this file afterwards. */
#define SECLUSION_NOTICES "/notices"

/*
 * For a process with one thread. Closes the descriptors that it inherited. Where it may not mount,
 * it stays in the system's root.
 */
void seclusion_enter(void);

/* Makes the calling thread's root that of process 1 as it is now, and then its own again. */
void seclusion_visit_system(void);
void seclusion_come_back(void);

#endif
