#include "base/compact/digits.h"

char *fraction_before(char *end, double value, int decimals)
{
	uint64_t scale = 1;

	for (int i = 0; i < decimals; i++)
		scale *= 10;

	uint64_t whole = value < 0x1p63 ? (uint64_t)value : INT64_MAX;
	uint64_t part =
		value < 0x1p63 ? (uint64_t)((value - (double)whole) * (double)scale + 0.5) : 0;

	if (decimals) {
		end = digits_before(end, part % scale, 10, decimals);
		*--end = '.';
	}
	return digits_before(end, whole + part / scale, 10, 1);
}
