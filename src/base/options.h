/* Command-line options, declared once for parsing, --help, the man page and completions. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/error.h"

/* `text` is NULL for a flag, and for an optional value that was left out. */
typedef int option_parser(void *field, const char *text, struct error *err);

/* A parser's failure for text that looks nothing like its value; see "[ NAME]" below. */
#define OPTION_NOT_A_VALUE (-2)

/* Padding would be a quarter of these tables, which are much of a device build's data. */
struct __attribute__((packed, aligned(2))) option_spec {
	const char *name; /* without the dashes; NULL ends a table */
	char letter;	  /* or 0 */
	/*
	 * The value's name in help: NULL for a flag, "[=NAME]" when it is optional. "[ NAME]" is
	 * optional too, and is also the next word, unless the parser says OPTION_NOT_A_VALUE.
	 */
	const char *value;
	option_parser *parse;
	uint32_t offset;  /* of the field within the group's settings */
	const char *help; /* NULL hides the option, as for a second spelling */
};

/*
 * Flags that people bring along from perf, and that --help does not show. `spellings` has spaces
 * between them, and a single character is a letter, as in "N no-buildid-cache v verbose".
 *
 * The first kind has nothing to do here, and `value` is as in the struct. The second is refused
 * with `advice`, a message that names the equivalent.
 */
#define OPTIONS_IGNORED(spellings, value)                                                          \
	{                                                                                          \
		spellings, 0, value, NULL, 0, NULL                                                 \
	}
#define OPTIONS_REFUSED(spellings, advice) OPTIONS_IGNORED(spellings "\n" advice, "[]")

struct option_group {
	const char *title;
	const struct option_spec *options; /* NULL ends a table */
	size_t offset;			   /* of the group's settings within the command's */
};

#define TEXT_LIST_SIZE 64

struct text_list {
	const char *items[TEXT_LIST_SIZE];
	size_t count;
};

/* A flag that stands between two groups of operands. */
struct divider {
	bool given;
	size_t operands_before;
};

option_parser option_divider;	/* struct divider */
option_parser option_flag;	/* bool */
option_parser option_clear;	/* bool, which it makes false */
option_parser option_text;	/* const char *; "" for an optional value that was left out */
option_parser option_text_list; /* struct text_list: the option may be repeated */
option_parser option_number;	/* uint64_t */
option_parser option_positive;	/* uint64_t, not 0 */
option_parser option_size;	/* uint64_t bytes, not 0 */
option_parser option_duration;	/* uint64_t nanoseconds, not 0 */

/* What is left when the options are taken out. Both lists point into argv. */
struct operands {
	char **words; /* in order, ended by NULL; includes those after "--" */
	size_t count;
	char **command; /* the tail of `words` that came after "--", or NULL */
	bool help;	/* -h or --help was given */
};

/*
 * Parses the NULL-terminated `argv` into `settings`, and moves the operands to its front. Options
 * may follow operands, unless `operand_starts_command`: then the first one acts like "--".
 */
int options_parse(const struct option_group *groups, void *settings, char **argv,
		  bool operand_starts_command, struct operands *operands, struct error *err);

#endif
