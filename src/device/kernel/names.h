/* Matching names against patterns, and against tables that cost no more than their text. */
#ifndef DEVICE_KERNEL_NAMES_H
#define DEVICE_KERNEL_NAMES_H

#include "base/common.h"

/* Shell patterns with *, ? and [a-z]. fnmatch() would link the C library's Unicode tables. */
bool name_matches(const char *pattern, const char *name);
bool name_is_pattern(const char *name);

/*
 * A table is text such as "cpu-cycles|cycles instructions": spaces part its entries, which count
 * from 0, and bars part the spellings of one entry. Case does not matter.
 */

/* The entry that is spelled `name`, or -1. */
int names_find(const char *table, const char *name);

/* The entry whose longest spelling starts *text and ends at a '-'; steps over both. Or -1. */
int names_take(const char *table, const char **text);

#define NAME_SPELLING_SIZE 40

struct name_reader {
	const char *next; /* start with the table here */
	int next_entry;
	int entry;
	char spelling[NAME_SPELLING_SIZE];
};

/* Goes to the next spelling. False at the end. */
bool names_next(struct name_reader *reader);

#endif
