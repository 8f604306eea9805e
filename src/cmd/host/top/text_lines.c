#include "cmd/host/top/text_lines.h"

static void take(struct printer *out)
{
	struct text_lines *lines = CONTAINER_OF(out, struct text_lines, out);

	for (size_t i = 0; i < out->used; i++) {
		bool ends = out->buffer[i] == '\n';

		*VECTOR_ADD(&lines->letters) = (char)(ends ? '\0' : out->buffer[i]);
		if (ends)
			*VECTOR_ADD(&lines->ends) = lines->letters.count;
	}
}

struct view text_lines_start(struct text_lines *lines, const struct view *like)
{
	struct view view = *like;

	printer_start(&lines->out, -1);
	lines->out.take = take;
	lines->letters.count = lines->ends.count = 0;
	view.out = &lines->out;
	view.started = false;
	view.limit = SIZE_MAX;
	return view;
}

size_t text_lines_count(struct text_lines *lines)
{
	if (lines->out.used)
		printer_flush(&lines->out);
	return lines->ends.count;
}

const char *text_lines_at(const struct text_lines *lines, size_t index)
{
	if (index >= lines->ends.count)
		return "";
	return lines->letters.items + (index ? lines->ends.items[index - 1] : 0);
}

void text_lines_free(struct text_lines *lines)
{
	free(lines->letters.items);
	free(lines->ends.items);
}
