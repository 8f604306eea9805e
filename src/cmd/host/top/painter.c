#include "cmd/host/top/painter.h"

#include <inttypes.h>

#include "cmd/host/top/screen.h"
#include "host/output/common/safe_text.h"

#define REVERSE "\033[7m"
#define NAME_SIZE 1024

/* A row's labels, with the last key first, which is mostly its symbol. */
static void name_row(const struct row_name *row, char *out, size_t size)
{
	out[0] = '\0';
	for (size_t i = MAX_SORT_KEYS; i-- > 0;) {
		size_t used = strlen(out);

		if (row->labels[i])
			text_format(out + used, size - used, "%s%s", used ? "  " : "",
				    row->labels[i]);
	}
}

static void print_heading(struct view *view, const struct pages *pages)
{
	const struct open_page *page = &pages->open[pages->depth];
	const char *event = pages_event(pages);
	const char *since = pages->details->restarted ? ", recounted to save memory" : "";
	size_t events = pages->table->tally.events.count;
	struct label_buffer buffer;
	char name[NAME_SIZE];

	name_row(&page->subject, name, sizeof(name));
	view->started = false;
	if (page->kind == PAGE_HELP)
		view_heading(view, "Keys");
	else if (!event)
		view_heading(view, "No samples yet");
	else if (page->kind == PAGE_CODE)
		view_heading(view, "%s: code, in all threads, of %s", event,
			     function_label(page->function, &buffer));
	else if (page->kind != PAGE_TABLE)
		view_heading(view, "%s%s: %s of %s", event, since,
			     page->kind == PAGE_CALLS ? "callers and callees" : "functions", name);
	else if (events > 1)
		view_heading(view, "%s: %" PRIu64 " samples; event %zu of %zu, Tab for the next",
			     event, pages->list.samples, pages->event + 1, events);
	else
		view_heading(view, "%s: %" PRIu64 " samples", event, pages->list.samples);
}

/* `text` is safe, and its only escape sequences are those of view_style(). */
static void print_body_line(struct view *view, const char *text, bool selected)
{
	size_t length = GUTTER_WIDTH;

	if (!selected || !view->color) {
		print_text(view->out, selected ? "> " : "  ");
		print_text(view->out, text);
		print_char(view->out, '\n');
		return;
	}
	print_text(view->out, REVERSE "> ");
	while (*text) {
		size_t plain = strcspn(text, "\033");

		print_bytes(view->out, text, plain);
		length += safe_text_length(text) - safe_text_length(text + plain);
		text += plain;
		text += *text ? strcspn(text, "m") + 1 : 0;
	}
	print_spaces(view->out, view->width - min_size(length, view->width));
	view_style(view, STYLE_PLAIN);
	print_char(view->out, '\n');
}

static const char *without_gutter(const char *row)
{
	return row + min_size(strspn(row, " "), GUTTER_WIDTH);
}

/* The titles, and the part that scrolls. */
static void print_body(struct painter *painter, struct view *view, const struct pages *pages)
{
	const struct open_page *page = &pages->open[pages->depth];
	struct view of_rows = text_lines_start(&painter->rows, view);
	size_t height = pages_body_height(pages);

	if (page->kind == PAGE_HELP) {
		of_rows.width -= min_size(of_rows.width, GUTTER_WIDTH);
		view_line(&of_rows, "%s", "");
		for (size_t i = page->top; i < page->length; i++)
			view_line(&of_rows, "%s", pages_help[i]);
	} else if (page->kind != PAGE_CODE) {
		row_list_print(&pages->list, &of_rows, page->top, height);
	}
	text_lines_count(&painter->rows);
	for (size_t i = 0; i <= height; i++) {
		size_t index = page->top + i - 1;
		const char *text = without_gutter(text_lines_at(&painter->rows, i));

		/* Titles that have scrolled away stay in view above the code. */
		if (page->kind == PAGE_CODE)
			text = i	   ? text_lines_at(&pages->code.lines, index)
			       : page->top ? code_page_titles(&pages->code, index)
					   : "";
		print_body_line(view, text,
				i && index == page->cursor && page->length &&
					page->kind != PAGE_HELP);
	}
}

static void print_footer(struct view *view, const struct pages *pages)
{
	static const char *const keys[] = {
		[PAGE_TABLE] = "Enter open  a annotate  p pause  ? help",
		[PAGE_FUNCTIONS] = "Enter callers  a annotate  Esc back  ? help",
		[PAGE_CALLS] = "Enter go there  a annotate  Esc back  ? help",
		[PAGE_CODE] = "n next hottest  s source or instructions  c callers  Esc back",
		[PAGE_HELP] = "Esc back",
	};
	const struct open_page *page = &pages->open[pages->depth];
	char line[128] = "";

	if (page->kind != PAGE_HELP && page->length)
		text_format(line, sizeof(line), "%zu/%zu  ", page->cursor + 1, page->length);
	text_format(line + strlen(line), sizeof(line) - strlen(line), "%s",
		    pages->notice ? pages->notice : keys[page->kind]);
	view_style(view, pages->notice ? STYLE_YELLOW : STYLE_DIM);
	view_print_cut(view, line, view->width);
	view_style(view, STYLE_PLAIN);
	print_char(view->out, '\n');
}

void painter_paint(struct painter *painter, const struct pages *pages, const char *summary,
		   bool afresh)
{
	const struct text_lines *before = &painter->screens[painter->shown];
	struct text_lines *after = &painter->screens[!painter->shown];
	struct view view = text_lines_start(after, &pages->terminal);
	struct printer *out = pages->terminal.out;

	view_line(&view, "%s", summary);
	print_heading(&view, pages);
	print_body(painter, &view, pages);
	print_footer(&view, pages);

	size_t count = min_size(text_lines_count(after), view.height);

	screen_begin_update(out, afresh);
	for (size_t i = 0; i < count; i++) {
		const char *line = text_lines_at(after, i);

		if (afresh)
			screen_add_line(out, line, i == 0);
		else if (!text_equal(line, text_lines_at(before, i)))
			screen_replace_line(out, i, line);
	}
	screen_end_update(out);
	painter->shown = !painter->shown;
}

void painter_free(struct painter *painter)
{
	text_lines_free(&painter->screens[0]);
	text_lines_free(&painter->screens[1]);
	text_lines_free(&painter->rows);
}
