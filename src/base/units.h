/* Numbers, sizes and durations as people type and read them. Bad text is a usage error. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include "base/error.h"

/* Decimal, or hexadecimal after 0x. */
int parse_number(const char *text, uint64_t *value, struct error *err);

/* 4096, 4k, 4M, 4MB, 4MiB, 1.5G. Every unit is a power of 1024. */
int parse_size(const char *text, uint64_t *bytes, struct error *err);

/* 10 (seconds), 1.5s, 500ms, 20us, 2min, 1h. */
int parse_duration(const char *text, uint64_t *nanoseconds, struct error *err);

#define MILLION 1000000

/* 5, 5%, 0.5: above 0, and at most 100. */
int parse_percent(const char *text, uint32_t *millionths, struct error *err);

struct unit_text {
	char text[24];
};

/* "512 B", "1.5 MiB". Use as format_size(n).text within one expression. */
struct unit_text format_size(uint64_t bytes);

/* "250 ns", "1.5 ms", "12.0 s". */
struct unit_text format_duration(uint64_t nanoseconds);

#endif
