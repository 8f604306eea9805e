/* The bpf() system call. Failures give -1 or false, and leave errno set. */
#ifndef DEVICE_KERNEL_BPF_BPF_H
#define DEVICE_KERNEL_BPF_BPF_H

#include <linux/bpf.h>

#include "base/common.h"

int bpf_call(int command, union bpf_attr *attr);

/* An initializer need not clear all of a union, and the kernel insists on that. */
union bpf_attr *bpf_cleared(union bpf_attr *attr);

int bpf_create_map(uint32_t type, uint32_t key_size, uint32_t value_size, uint32_t entries,
		   uint32_t flags);

/* Looks up, updates or deletes an element. `value` is NULL for the last. */
bool bpf_element(int command, int map, const void *key, const void *value);

#endif
