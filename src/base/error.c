#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static PRINTF_LIKE(4, 0) void set(struct error *err, int number, bool usage, const char *format,
				  va_list arguments)
{
	char text[MESSAGE_SIZE]; /* an argument may be err->text itself */

	vsnprintf(text, sizeof(text), format, arguments);

	int cause = (int)strcspn(text, "\n");

	err->number = number;
	err->usage = usage;
	err->text[0] = '\0';
	error_append(err, "%.*s%s%s%s", cause, text, number ? ": " : "",
		     number ? strerror(number) : "", text + cause);
}

void error_set(struct error *err, int number, bool usage, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set(err, number, usage, format, arguments);
	va_end(arguments);
}

void error_set_plain(struct error *err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set(err, 0, false, format, arguments);
	va_end(arguments);
}

void error_set_usage(struct error *err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set(err, 0, true, format, arguments);
	va_end(arguments);
}

void error_append(struct error *err, const char *format, ...)
{
	size_t used = strlen(err->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(err->text + used, sizeof(err->text) - used, format, arguments);
	va_end(arguments);
}

void error_prefix(struct error *err, const char *format, ...)
{
	struct error inner = *err;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(err->text, sizeof(err->text), format, arguments);
	va_end(arguments);
	error_append(err, ": %s", inner.text);
}

void notify(const struct notifier *notifier, const char *format, ...)
{
	char text[MESSAGE_SIZE];
	va_list arguments;

	if (!notifier)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	notifier->say(text);
}

#define SHOWN_AROUND_CARET 100

int fail_with_caret(struct error *err, const char *text, const char *at, const char *problem)
{
	int column = 0;

	if (at - text > SHOWN_AROUND_CARET)
		text = at - SHOWN_AROUND_CARET;
	for (const char *letter = text; letter < at; letter++)
		column += (*letter & 0xc0) != 0x80;
	return fail_usage(err, "%s\n%.*s\n%*s^", problem, 2 * SHOWN_AROUND_CARET, text, column, "");
}

int fail_left_out(struct error *err, const char *feature)
{
	error_set(err, 0, true, "this build has no '%s': use one that has it in its FEATURES",
		  feature);
	err->number = ENOSYS;
	return -1;
}
