#include "host/output/trigger/story_lines.h"

#include <stdarg.h>
#include <stdio.h>

#define LONGEST_LINE 2000

PRINTF_LIKE(3, 0)
static void add(struct story_lines *out, bool is_heading, const char *format, va_list arguments)
{
	char text[LONGEST_LINE];

	vsnprintf(text, sizeof(text), format, arguments);
	*VECTOR_ADD(&out->lines) = (struct story_line){ heap_text(text), is_heading };
}

void story_heading(struct story_lines *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(out, true, format, arguments);
	va_end(arguments);
}

void story_line(struct story_lines *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(out, false, format, arguments);
	va_end(arguments);
}

void story_lines_show(const struct story_lines *lines, struct view *view)
{
	size_t width = view->width;

	/* A terminal wraps a long line. Cutting would take a frame's source line away. */
	view->width = SIZE_MAX;
	for (size_t i = 0; i < lines->lines.count; i++) {
		if (lines->lines.items[i].is_heading)
			view_heading(view, "%s", lines->lines.items[i].text);
		else
			view_line(view, "%s", lines->lines.items[i].text);
	}
	view->width = width;
}

void story_lines_free(struct story_lines *lines)
{
	for (size_t i = 0; i < lines->lines.count; i++)
		free(lines->lines.items[i].text);
	free(lines->lines.items);
}
