/* Looks a set of addresses up in /proc/kallsyms, in fixed memory. */
#ifndef DEVICE_FEATURES_KERNEL_SYMBOLS_KALLSYMS_SCAN_H
#define DEVICE_FEATURES_KERNEL_SYMBOLS_KALLSYMS_SCAN_H

#include "format/own_records.h"

struct kallsyms_query {
	const uint64_t *addresses; /* sorted */
	size_t count;
	uint64_t *workspace; /* `count` words */
	/* Gets each symbol that holds an address, or the byte before it as a call would. */
	void (*found)(void *context, struct name_record *symbol);
	void *context;
};

/* `path` is relative to `directory`. It stops reading as soon as it can. */
void kallsyms_scan(int directory, const char *path, const struct kallsyms_query *query);

#endif
