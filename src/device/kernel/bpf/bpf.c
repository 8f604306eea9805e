#include "device/kernel/bpf/bpf.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int bpf_call(int command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

union bpf_attr *bpf_cleared(union bpf_attr *attr)
{
	return memset(attr, 0, sizeof(*attr));
}

int bpf_create_map(uint32_t type, uint32_t key_size, uint32_t value_size, uint32_t entries,
		   uint32_t flags)
{
	union bpf_attr attr;

	bpf_cleared(&attr)->map_type = type;
	attr.key_size = key_size;
	attr.value_size = value_size;
	attr.max_entries = entries;
	attr.map_flags = flags;
	return bpf_call(BPF_MAP_CREATE, &attr);
}

bool bpf_element(int command, int map, const void *key, const void *value)
{
	union bpf_attr attr;

	bpf_cleared(&attr)->map_fd = (uint32_t)map;
	attr.key = (uintptr_t)key;
	attr.value = (uintptr_t)value;
	return bpf_call(command, &attr) == 0;
}
