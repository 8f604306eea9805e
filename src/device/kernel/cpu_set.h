#ifndef DEVICE_KERNEL_CPU_SET_H
#define DEVICE_KERNEL_CPU_SET_H

#include "base/error.h"

#define MAX_CPUS 1024

#define CPU_WORD_BITS (8 * sizeof(long))

/* Laid out as the kernel's masks are. */
struct cpu_set {
	unsigned long words[MAX_CPUS / CPU_WORD_BITS];
};

inline bool cpu_set_has(const struct cpu_set *set, unsigned cpu)
{
	return cpu < MAX_CPUS && set->words[cpu / CPU_WORD_BITS] >> cpu % CPU_WORD_BITS & 1;
}

inline void cpu_set_add(struct cpu_set *set, unsigned cpu)
{
	set->words[cpu / CPU_WORD_BITS] |= 1UL << cpu % CPU_WORD_BITS;
}

unsigned cpu_set_count(const struct cpu_set *set);

/* One more than the highest member. */
unsigned cpu_set_end(const struct cpu_set *set);

/* Reads a list such as "0-3,6". */
int cpu_set_parse(struct cpu_set *set, const char *text, struct error *err);

/* These work without /sys and /proc, too. "Present" includes CPUs that are offline. */
void cpu_set_online(struct cpu_set *set);
void cpu_set_present(struct cpu_set *set);

#endif
