/* Where sysfs is. */
#ifndef DEVICE_KERNEL_SYSFS_H
#define DEVICE_KERNEL_SYSFS_H

/* "/sys", or the folder that PERFLET_SYSFS names in its place. */
const char *sysfs_root(void);

#endif
