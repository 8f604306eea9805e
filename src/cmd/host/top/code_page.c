#include "cmd/host/top/code_page.h"

#include "base/sort.h"

void code_page_set(struct code_page *page, struct annotation *annotation)
{
	annotation_free(page->annotation);
	page->annotation = annotation;
}

void code_page_free(struct code_page *page)
{
	annotation_free(page->annotation);
	text_lines_free(&page->lines);
	free(page->marks.items);
}

static void add_mark(void *context, enum annotation_row kind, const struct annotated *counts)
{
	struct code_page *page = context;

	*VECTOR_ADD(&page->marks) =
		(struct code_mark){ text_lines_count(&page->lines) - 1, kind, *counts };
}

size_t code_page_lay_out(struct code_page *page, const struct view *like)
{
	struct view view = text_lines_start(&page->lines, like);

	page->marks.count = 0;
	page->annotation->after_row = add_mark;
	page->annotation->row_context = page;
	annotation_print(&view, page->annotation);
	return text_lines_count(&page->lines);
}

/* The index of the mark of the last titles up to a line, or SIZE_MAX. */
static size_t part_of(const struct code_page *page, size_t line)
{
	size_t part = SIZE_MAX;

	for (size_t i = 0; i < page->marks.count && page->marks.items[i].line <= line; i++) {
		if (page->marks.items[i].kind == ANNOTATION_TITLES)
			part = i;
	}
	return part;
}

const char *code_page_titles(const struct code_page *page, size_t line)
{
	size_t part = part_of(page, line);

	return part == SIZE_MAX ? "" : text_lines_at(&page->lines, page->marks.items[part].line);
}

/* The instructions are the last part. */
static bool is_in_instructions(const struct code_page *page, size_t line)
{
	return part_of(page, line) == part_of(page, SIZE_MAX);
}

/* By the samples there and in what is called from there. The counts decide once weights fade. */
static int compare_heat(const struct code_mark *a, const struct code_mark *b)
{
	struct hit_sum left = a->counts.own, right = b->counts.own;

	hit_sum_add(&left, a->counts.called);
	hit_sum_add(&right, b->counts.called);
	if (left.weight != right.weight)
		return compare_u64(left.weight, right.weight);
	if (left.samples != right.samples)
		return compare_u64(left.samples, right.samples);
	return compare_u64(b->line, a->line);
}

/*
 * The hottest mark of a kind that is colder than `after`, which may be NULL. With a `direction` of
 * -1, it is the coldest that is hotter.
 */
static const struct code_mark *next_mark(const struct code_page *page, enum annotation_row kind,
					 const struct code_mark *after, int direction)
{
	const struct code_mark *best = NULL;

	for (size_t i = 0; i < page->marks.count; i++) {
		const struct code_mark *mark = &page->marks.items[i];

		if (mark->kind == kind && (!after || direction * compare_heat(mark, after) < 0) &&
		    (!best || direction * compare_heat(mark, best) > 0))
			best = mark;
	}
	return best;
}

size_t code_page_other_part(const struct code_page *page, size_t line)
{
	const struct code_mark *mark = next_mark(
		page, is_in_instructions(page, line) ? ANNOTATION_LINE : ANNOTATION_INSTRUCTION,
		NULL, 1);

	return mark ? mark->line : line;
}

size_t code_page_next_hot(const struct code_page *page, size_t line, bool backwards)
{
	enum annotation_row kind = ANNOTATION_INSTRUCTION;
	const struct code_mark *here = NULL;
	int direction = backwards ? -1 : 1;

	if (!is_in_instructions(page, line) && next_mark(page, ANNOTATION_LINE, NULL, 1))
		kind = ANNOTATION_LINE;
	for (size_t i = 0; i < page->marks.count; i++) {
		if (page->marks.items[i].line == line && page->marks.items[i].kind == kind)
			here = &page->marks.items[i];
	}

	const struct code_mark *mark = next_mark(page, kind, here, direction);

	mark = mark ? mark : next_mark(page, kind, NULL, direction);
	return mark ? mark->line : line;
}
