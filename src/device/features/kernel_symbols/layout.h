/* Where the kernel and its modules are, and their build ids. */
#ifndef DEVICE_FEATURES_KERNEL_SYMBOLS_LAYOUT_H
#define DEVICE_FEATURES_KERNEL_SYMBOLS_LAYOUT_H

#include "base/file.h"
#include "device/recorder/drain.h"

/* Puts their mappings. Returns false if the kernel hides its addresses. */
bool kernel_layout_describe(struct drain *drain);

struct listed_kernel_module {
	const char *name; /* it lasts as long as the reader's line */
	uint64_t start;
	uint64_t size;
	bool is_live; /* its initialization is over, and the code for that is freed */
};

/* Takes the next module from a reader of /proc/modules. False at the end. */
bool kernel_module_next(struct line_reader *reader, struct listed_kernel_module *module);

#endif
