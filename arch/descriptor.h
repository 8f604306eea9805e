/* For the files that define a `struct arch`, and for the table of them. */
#ifndef ARCH_DESCRIPTOR_H
#define ARCH_DESCRIPTOR_H

#include "arch/arch.h"

#define ARCHITECTURE(name) extern const struct arch arch_##name;
#define OTHER_ORDER ARCHITECTURE
#include "arch/table.def"
#undef ARCHITECTURE

/* Two ways to expand a registers.def. */
#define REGISTER_CONSTANT(name, symbol, perf, dwarf, slot) REGISTER_##symbol = (perf),
#define REGISTER_ENTRY(name, symbol, perf, dwarf, slot) { #name, perf, dwarf, slot },

/* The mask of the registers from one to another. */
#define REGISTERS(from, to) (((uint64_t)2 << REGISTER_##to) - ((uint64_t)1 << REGISTER_##from))

#define ALIAS(text, symbol, bytes)                                                                 \
	{                                                                                          \
		.name = { text }, .perf = REGISTER_##symbol, .size = (bytes)                       \
	}
#define RANGE(text, from, to, symbol, bytes)                                                       \
	{                                                                                          \
		.name = { text }, .perf = REGISTER_##symbol, .size = (bytes), .first = (from),     \
		.last = (to)                                                                       \
	}

#define CHECK_NUMBER(constant, number)                                                             \
	_Static_assert((constant) == (number), "the kernel's headers disagree on " #constant)
#define CHECK_SLOT(symbol, type, member)                                                           \
	_Static_assert(offsetof(type, member) == SLOT_##symbol * sizeof(long),                     \
		       "the kernel's headers keep " #symbol " elsewhere")

#endif
