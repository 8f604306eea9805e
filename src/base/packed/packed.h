/*
 * Some device builds store code that seldom runs as they store their constants: compressed. That is
 * whatever can be reached only through an entry, which scripts/mk/compile.mk finds by its macro at
 * the start of a line. Plain recording asks for executable memory only in the smallest build, and
 * only for the ptrace sampler.
 */
#ifndef BASE_PACKED_PACKED_H
#define BASE_PACKED_PACKED_H

#include "base/error.h"

extern const bool packs_code;

/* Puts that code in its place, if `entry` is in it. Only the main thread may call this. */
OPTIONAL int packed_code_load(uintptr_t entry, struct error *err);

/*
 * Declares a function that returns an int and takes `err` last as an entry. Where code is packed,
 * only the linker refers to it, under a name that the compiler cannot follow.
 */
#define PACKED_ENTRY(function, ...)                                                                \
	__attribute__((used)) int function(__VA_ARGS__);                                           \
	OPTIONAL int packed_##function(__VA_ARGS__)

/* The only way in which an entry may be called. */
#define PACKED_CALL(function, ...)                                                                 \
	(!packs_code					       ? function(__VA_ARGS__)             \
	 : packed_code_load((uintptr_t)packed_##function, err) ? -1                                \
							       : packed_##function(__VA_ARGS__))

#endif
