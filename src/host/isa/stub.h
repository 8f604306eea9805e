/* Where a decoder of PLT stubs looks, and what it finds. */
#ifndef HOST_ISA_STUB_H
#define HOST_ISA_STUB_H

#include "base/cursor.h"

/* Most stubs jump through a slot of the global offset table, whose relocation has their name. */
struct stub {
	struct cursor code;
	uint64_t address;
	uint64_t table; /* DT_PLTGOT */
	uint64_t slot;
	uint32_t symbol; /* in place of a slot: an index in .dynsym */
	bool is_compact; /* it is entered at an odd address */
};

/* Steps over `length` bytes if they start with the `prefix` first of `bytes`. */
static inline bool stub_skip_if(struct stub *stub, const char *bytes, size_t prefix, size_t length)
{
	return stub->code.left >= length && memcmp(stub->code.next, bytes, prefix) == 0 &&
	       cursor_take(&stub->code, length);
}

#endif
