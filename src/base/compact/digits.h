/* Numbers as text, for vsnprintf(). Each writes backwards from `end`, and returns the start. */
#ifndef BASE_COMPACT_DIGITS_H
#define BASE_COMPACT_DIGITS_H

#include "base/common.h"

char *digits_before(char *end, uint64_t value, unsigned base, int least);

/* Only `stat` prints fractions, so only builds with it have this. `value` is not negative. */
char *fraction_before(char *end, double value, int decimals) OPTIONAL;

#endif
