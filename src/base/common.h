/* The few types and macros that every layer uses. */
#ifndef BASE_COMMON_H
#define BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member)                                                        \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* Marks a table entry whose file some builds leave out of the link. Its address is then NULL. */
#define OPTIONAL __attribute__((weak))

#define KIB ((uint64_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define CACHE_LINE 64

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/* Memory that belongs to someone else. */
struct bytes {
	const uint8_t *data;
	size_t size;
};

/*
 * A function that a header defines for many files is `inline` without `static`, and is declared
 * `extern inline` in one file. A build for size then holds one copy, not one for each file.
 */
inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* For sizes in memory: on a 32-bit core, these take half the instructions. */
inline size_t min_size(size_t a, size_t b)
{
	return a < b ? a : b;
}

inline size_t max_size(size_t a, size_t b)
{
	return a > b ? a : b;
}

/* `alignment` is a power of two. */
inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

inline uint64_t bit(unsigned number)
{
	return (uint64_t)1 << number;
}

inline unsigned count_bits(uint64_t mask)
{
	return (unsigned)__builtin_popcountll(mask);
}

/* The largest power of two that is at most `value`, or 0. */
inline uint64_t floor_power_of_two(uint64_t value)
{
	return value ? bit(63 - (unsigned)__builtin_clzll(value)) : 0;
}

/*
 * Spreads the bits of a key over the whole word, for hash tables. It may change between versions: a
 * value that is stored and compared later comes from format/fingerprint.h.
 */
inline uint64_t hash_u64(uint64_t key)
{
	key = (key ^ key >> 32) * 0x9e3779b97f4a7c15;
	return key ^ key >> 29;
}

#endif
