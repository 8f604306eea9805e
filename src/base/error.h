/*
 * Errors and notices. Library code returns them and only a command prints them.
 *
 * A message's first line is the cause. Lines after a '\n' are the remedy.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/common.h"

#define MESSAGE_SIZE 1024

struct error {
	int number; /* the errno behind it, or 0 */
	bool usage; /* the command line is at fault */
	char text[MESSAGE_SIZE];
};

void error_set(struct error *err, int number, bool usage, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* These two are error_set() without a number, in fewer bytes for each of their many callers. */
void error_set_plain(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_set_usage(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

void error_append(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "CONTEXT: " before the message. */
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int failed(void)
{
	return -1;
}

/* Each fills in `err` and gives -1. fail_errno() ends the first line with ": STRERROR". */
#define fail(err, ...) (error_set_plain(err, __VA_ARGS__), failed())
#define fail_usage(err, ...) (error_set_usage(err, __VA_ARGS__), failed())
#define fail_errno(err, number, ...) (error_set(err, number, false, __VA_ARGS__), failed())

/* A usage error: the problem, then `text` with a caret under `at`. Gives -1. */
int fail_with_caret(struct error *err, const char *text, const char *at, const char *problem);

/* A usage error of one line, with ENOSYS: this build was made without the feature. Gives -1. */
int fail_left_out(struct error *err, const char *feature);

/* Where work that goes on reports a warning or a step down. */
struct notifier {
	void (*say)(const char *message);
};

/* A NULL notifier drops the message. */
void notify(const struct notifier *notifier, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
