#include "host/output/diff/compare/sentences.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"

void sentences_add(struct sentences *sentences, const char *format, ...)
{
	char text[MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	string_pool_add(&sentences->pool, text);
}
