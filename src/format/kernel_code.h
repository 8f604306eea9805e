/* What a stream says about kernel code that comes and goes. */
#ifndef FORMAT_KERNEL_CODE_H
#define FORMAT_KERNEL_CODE_H

#include "base/common.h"

#define RECORD_KSYMBOL 17 /* PERF_RECORD_KSYMBOL, which older headers lack */
#define KSYMBOL_UNREGISTER 1

/* At least so much lies unused between the pages of two modules or programs. */
#define KERNEL_GUARD_SIZE (4 * KIB)

/* A NAME_KERNEL_CHANGE has a bit for each group of such code. Modules share all but the last. */
#define KERNEL_GROUPS 64
#define KERNEL_GROUP_OTHER (KERNEL_GROUPS - 1) /* BPF programs, and what initializes modules */

/* The group of a module, whose name ends at a space, a ']' or the text's end. */
static inline unsigned kernel_module_group(const char *name)
{
	uint32_t hash = 0;

	while (*name && *name != ' ' && *name != ']')
		hash = hash * 31 + (uint8_t)*name++;
	return hash % KERNEL_GROUP_OTHER;
}

/* The values of PROPERTY_KERNEL_NAMES_NEED. */
#define KERNEL_NAMES_NEED_ROOT "root"
#define KERNEL_NAMES_NEED_SYSCTL "kernel.kptr_restrict below 2"
#define KERNEL_NAMES_NEED_CAPABILITY "CAP_SYSLOG"
#define KERNEL_NAMES_NEED_KALLSYMS "/proc/kallsyms (CONFIG_KALLSYMS)"

#endif
