/*
 * Device builds store code that seldom runs compressed, and with it the constants that only it
 * uses. That is whatever can be reached only through an entry, which scripts/mk/packing.mk finds by
 * its macro at the start of a line: PACKED_ENTRY here, PACKED_RUN for a command, or PACKED_FEATURE.
 * Plain recording with perf events must pass through no entry, so that it needs no executable
 * memory.
 */
#ifndef BASE_PACKED_PACKED_H
#define BASE_PACKED_PACKED_H

#include "base/error.h"

extern const bool packs_code;

/* The linker's name for where that code must run. */
extern char packed_code_start[] OPTIONAL;

/*
 * Puts the packed code in its place, up to `end`. This maps memory, so it may be called only on the
 * main thread, and before recording starts.
 */
OPTIONAL int packed_code_load(const char *end, struct error *err);

/*
 * Where code is packed, only the linker refers to an entry. It gives it the name packed_NAME, which
 * the compiler cannot follow, and packed_end_NAME to the end of all that the entry leads to.
 */
#define PACKED_END(name) extern const char packed_end_##name[] OPTIONAL

/* Declares a function that returns an int and takes `err` last as an entry. */
#define PACKED_ENTRY(function, ...)                                                                \
	__attribute__((used)) int function(__VA_ARGS__);                                           \
	PACKED_END(function);                                                                      \
	OPTIONAL int packed_##function(__VA_ARGS__)

/* The only way in which an entry may be called. */
#define PACKED_CALL(function, ...)                                                                 \
	(!packs_code					? function(__VA_ARGS__)                    \
	 : packed_code_load(packed_end_##function, err) ? -1                                       \
							: packed_##function(__VA_ARGS__))

#endif
