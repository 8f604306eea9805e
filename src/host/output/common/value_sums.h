/*
 * Sums a field or a fetched value for each stack, and makes integer weights of the sums.
 *
 * A sample that stands for several counts as often. A share cannot be negative, so a value that is
 * no number from zero up weighs nothing, and is counted by its fault for the output to tell.
 */
#ifndef HOST_OUTPUT_COMMON_VALUE_SUMS_H
#define HOST_OUTPUT_COMMON_VALUE_SUMS_H

#include "host/output/common/sample_values.h"

enum value_fault {
	FAULT_ABSENT, /* the sample has no value of that name */
	FAULT_UNREAD,
	FAULT_NEGATIVE,
	FAULT_NOT_NUMBER, /* text, bytes, NaN or an infinity */
	VALUE_FAULT_COUNT
};

/* "negative", for JSON; and "a negative value", to follow "have". */
const char *value_fault_name(enum value_fault fault);
const char *value_fault_words(enum value_fault fault);

/* A sum in both forms, since only the last sample settles whether integers could hold them all. */
struct value_sum {
	uint64_t exact;
	double rounded;
};

/* All zeros is the start. */
struct value_sums {
	VECTOR(struct value_sum) stacks;
	struct value_sum whole;
	bool inexact;	   /* a value had a fraction, or the whole has passed 64 bits */
	uint64_t summed;   /* how many samples had no fault */
	uint64_t repeated; /* how many of those stood for several, which makes sums estimates */
	uint64_t faults[VALUE_FAULT_COUNT];
};

/* `key` is as for sample_value(), and `stack` is the caller's number, from 0 up. */
void value_sums_add(struct value_sums *sums, const char *key, const struct resolved *sample,
		    uint32_t stack);

/*
 * After the last sample: what a weight of 1 is worth. That is 1 where the sums are exact, and
 * otherwise the power of ten that gives the whole twelve digits.
 */
double value_sums_unit(const struct value_sums *sums);

/* `unit` is from value_sums_unit(). The weights of all stacks together fit 64 bits. */
uint64_t value_sums_weight(const struct value_sums *sums, uint32_t stack, double unit);

void value_sums_free(struct value_sums *sums);

/* The error for a `key` that gave no number at all. `faults` are those of all samples. */
int fail_without_numbers(const char *key, const uint64_t faults[VALUE_FAULT_COUNT],
			 const struct value_keys *known, struct error *err);

struct amount_text {
	char text[32];
};

/* A weight in the value's own terms, as a number that JSON takes too: "4096", "3.5e+19". */
struct amount_text format_weight(uint64_t weight, double unit);

#endif
