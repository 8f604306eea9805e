#include "host/output/table/view.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "host/output/common/safe_text.h"

#define TERMINAL_ROWS 25
#define LINE_SIZE 4096
#define CUT_MARK ".."

int option_percent_limit(void *field, const char *text, struct error *err)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || end[*end == '%'] || !(percent >= 0 && percent <= 100))
		return fail_usage(
			err, "'%s' is not a percentage\ngive one from 0 to 100, as in 0.5", text);
	*(double *)field = percent;
	return 0;
}

int option_color(void *field, const char *text, struct error *err)
{
	static const char names[][7] = {
		[COLOR_AUTO] = "auto", [COLOR_ALWAYS] = "always", [COLOR_NEVER] = "never"
	};

	for (enum color_choice choice = 0; choice < COUNT_OF(names); choice++) {
		if (text_equal(text, names[choice])) {
			*(enum color_choice *)field = choice;
			return 0;
		}
	}
	return fail_usage(err, "'%s' does not say when\nuse always, never or auto", text);
}

static void fit_terminal(struct view *view)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
	struct winsize size = { 0 };

	ioctl(view->out->fd, TIOCGWINSZ, &size); /* a serial line has no size */
	view->width = size.ws_col ? size.ws_col : 80;
	view->height = size.ws_row ? size.ws_row : 24;
	view->limit = TERMINAL_ROWS;
	view->color = !(no_color && no_color[0]) && !(terminal && text_equal(terminal, "dumb"));
}

void view_start(struct view *view, struct printer *out, const struct view_options *options)
{
	*view = (struct view){
		.out = out, .options = *options, .as_json = options->json, .json.out = out
	};
	view->width = view->height = view->limit = SIZE_MAX;
	if (view->as_json)
		json_begin_object(&view->json, NULL);
	else if (isatty(out->fd) && !options->separator)
		fit_terminal(view);
	if (options->color != COLOR_AUTO)
		view->color = options->color == COLOR_ALWAYS;
	if (options->limit)
		view->limit = (size_t)min_u64(options->limit, SIZE_MAX);
}

void view_finish(struct view *view)
{
	if (!view->as_json)
		return;
	json_end_object(&view->json);
	json_end_line(&view->json);
}

void view_style(struct view *view, enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",	[STYLE_DIM] = "\033[2m",
		[STYLE_RED] = "\033[31m",  [STYLE_YELLOW] = "\033[33m", [STYLE_GREEN] = "\033[32m",
	};

	if (view->color)
		print_text(view->out, codes[style]);
}

size_t view_print_cut(struct view *view, const char *text, size_t room)
{
	char *safe = safe_text(text);
	size_t length = safe_text_length(safe);
	size_t mark = length > room ? min_u64(room, strlen(CUT_MARK)) : 0;

	print_bytes(view->out, safe, safe_text_prefix(safe, room - mark));
	print_bytes(view->out, CUT_MARK, mark);
	free(safe);
	return min_u64(length, room);
}

PRINTF_LIKE(3, 0)
static void print_line(struct view *view, enum style style, const char *format, va_list arguments)
{
	char line[LINE_SIZE];

	if (view->as_json || view->options.quiet)
		return;
	vsnprintf(line, sizeof(line), format, arguments);
	if (view->options.separator)
		print_text(view->out, "# ");
	if (style)
		view_style(view, style);
	view_print_cut(view, line, view->width);
	if (style)
		view_style(view, STYLE_PLAIN);
	print_char(view->out, '\n');
	view->started = true;
}

void view_gap(struct view *view)
{
	if (view->started)
		print_char(view->out, '\n');
}

void view_heading(struct view *view, const char *format, ...)
{
	va_list arguments;

	view_gap(view);
	va_start(arguments, format);
	print_line(view, STYLE_BOLD, format, arguments);
	va_end(arguments);
}

void view_line(struct view *view, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(view, STYLE_PLAIN, format, arguments);
	va_end(arguments);
}

void view_begin_list(struct view *view, const char *key)
{
	if (view->as_json)
		json_begin_array(&view->json, key);
}

void view_end_list(struct view *view)
{
	if (view->as_json)
		json_end_array(&view->json);
}
