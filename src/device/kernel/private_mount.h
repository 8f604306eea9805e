/* File systems that only this process sees. The system's mounts stay as they are. */
#ifndef DEVICE_KERNEL_PRIVATE_MOUNT_H
#define DEVICE_KERNEL_PRIVATE_MOUNT_H

/*
 * Mounts a file system of this type nowhere, and returns a descriptor of its root for openat(), or
 * -1 with errno. The mount goes away with its last descriptor.
 */
int private_mount(const char *type);

/* The same for kernels before 5.2, which lack fsopen(). private_mount() falls back to it. */
int private_mount_in_child(const char *type);

#endif
