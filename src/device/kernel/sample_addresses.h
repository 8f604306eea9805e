/*
 * The device does not unwind, so to know which code a sample needs, it takes every word that might
 * be a return address: the registers, the call chain, the branches and all of the stack dump.
 */
#ifndef DEVICE_KERNEL_SAMPLE_ADDRESSES_H
#define DEVICE_KERNEL_SAMPLE_ADDRESSES_H

#include "arch/arch.h"
#include "format/sample.h"

struct address_visitor {
	void (*visit)(struct address_visitor *visitor, uint64_t address);
	/* Words outside this range are passed over. */
	uint64_t lowest;
	uint64_t end;
};

/* Addresses come without their signatures. `arch` is the kernel's. */
void sample_visit_addresses(const struct sample *sample, const struct arch *arch,
			    struct address_visitor *visitor);

/* No user address is as high on any architecture. */
#define USER_ADDRESS_END ((uint64_t)1 << 56)

#endif
