#include "cmd/host/top/pages.h"

#include "cmd/host/top/keys.h"

const char *const pages_help[] = {
	"Up, Down, k, j     move through the rows",
	"PgUp, PgDn         move by a screenful; so do b and Space",
	"Home, End, g, G    go to the first or the last row",
	"Enter, c, Right    open the row's callers and callees, or its functions",
	"a                  annotate the row's function: its source and instructions",
	"n, N               in an annotation: the next hottest place, or the one before",
	"s                  in an annotation: between the source and the instructions",
	"Esc, Left, h       go back",
	"Tab, Shift-Tab     show the next event, or the one before",
	"p                  pause or go on; samples are left out meanwhile",
	"Ctrl-L             redraw",
	"?                  this help",
	"q, Ctrl-C          quit",
	"",
	"Self is a function's own share of the event, and Total includes what it calls.",
	"For a caller or a callee, Total is the share of the calls between the two.",
	"Shares favour recent samples. Samples are counted from the start.",
	NULL,
};

static struct open_page *in_view(struct pages *pages)
{
	return &pages->open[pages->depth];
}

static bool has_rows(const struct open_page *page)
{
	return page->kind != PAGE_CODE && page->kind != PAGE_HELP;
}

const char *pages_event(const struct pages *pages)
{
	const struct sample_tally *tally = &pages->table->tally;

	return pages->event < tally->events.count ? tally->events.items[pages->event]->name : NULL;
}

size_t pages_body_height(const struct pages *pages)
{
	return max_size(pages->terminal.height, LINES_AROUND_BODY + 1) - LINES_AROUND_BODY;
}

static size_t less(size_t value, size_t part)
{
	return value - min_size(value, part);
}

/* Keeps the cursor within the page and in view, and the screen as full as it can be. */
static void settle(struct pages *pages)
{
	struct open_page *page = in_view(pages);
	size_t height = pages_body_height(pages);

	page->cursor = min_size(page->cursor, less(page->length, 1));
	/* The help has no cursor to show, so moving scrolls it at once. */
	if (page->kind == PAGE_HELP)
		page->top = page->cursor = min_size(page->cursor, less(page->length, height));
	page->top = max_size(min_size(page->top, page->cursor), less(page->cursor + 1, height));
	page->top = min_size(page->top, less(page->length, height));
}

static void lay_out_code(struct pages *pages)
{
	struct open_page *page = in_view(pages);
	struct view view = pages->terminal;
	size_t before = page->length;

	view.width = max_size(less(view.width, GUTTER_WIDTH), 1);
	page->length = code_page_lay_out(&pages->code, &view);
	/* It is the summary at the top that grows, so below that the distance to the end is kept.
	 */
	if (page->top) {
		page->top = less(page->top + page->length, before);
		page->cursor = less(page->cursor + page->length, before);
	}
}

static void refresh_code(struct pages *pages, bool is_new)
{
	static const struct code_hits none;
	const struct code_hits *hits = hot_details_hits(pages->details, pages_event(pages));

	hits = hits ? hits : &none;
	if (!is_new && hits->all.samples == pages->code_samples)
		return;
	pages->code_samples = hits->all.samples;
	code_page_set(&pages->code,
		      annotation_make(hits,
				      (struct code_subject){ .function = in_view(pages)->function },
				      pages->sources));
	lay_out_code(pages);
}

static void refresh_rows(struct pages *pages)
{
	const struct sample_tally *table = &pages->table->tally, *details = &pages->details->tally;
	struct open_page *page = in_view(pages);
	const char *event = pages_event(pages);

	if (page->kind == PAGE_TABLE)
		row_list_of_rows(&pages->list, table, event, NULL, 0);
	else if (page->kind == PAGE_FUNCTIONS)
		row_list_of_rows(&pages->list, details, event, &page->subject, table->keys.count);
	else
		row_list_of_calls(&pages->list, details, event, &page->subject);
	page->length = pages->list.rows.count;

	size_t found = page->has_selection ? row_list_find(&pages->list, &page->selection) : 0;

	page->cursor = found == SIZE_MAX ? 0 : found;
}

/* `is_new` says that the content at hand is another page's, or another event's. */
static void refresh(struct pages *pages, bool is_new)
{
	struct open_page *page = in_view(pages);

	if (page->kind == PAGE_HELP)
		page->length = COUNT_OF(pages_help) - 1;
	else if (page->kind == PAGE_CODE)
		refresh_code(pages, is_new);
	else
		refresh_rows(pages);
	settle(pages);
}

void pages_refresh(struct pages *pages)
{
	refresh(pages, false);
}

void pages_resize(struct pages *pages, const struct view *terminal)
{
	pages->terminal = *terminal;
	if (in_view(pages)->kind == PAGE_CODE)
		lay_out_code(pages);
	settle(pages);
}

/* Gives the row at the cursor, which from now on follows it; or NULL. */
static const struct listed_row *select_row(struct pages *pages)
{
	struct open_page *page = in_view(pages);

	if (!has_rows(page) || !page->length)
		return NULL;
	page->has_selection = true;
	row_name_set(&page->selection, &pages->list.rows.items[page->cursor]);
	return &pages->list.rows.items[page->cursor];
}

static void move_to(struct pages *pages, size_t cursor, size_t top)
{
	in_view(pages)->cursor = cursor;
	in_view(pages)->top = top;
	settle(pages);
	select_row(pages);
}

static void centre_on(struct pages *pages, size_t line)
{
	move_to(pages, line, less(line, pages_body_height(pages) / 2));
}

static void close_page(struct open_page *page)
{
	row_name_free(&page->subject);
	row_name_free(&page->selection);
}

/* `subject` may be NULL. */
static void open_page(struct pages *pages, enum page_kind kind, const struct listed_row *subject,
		      const struct function *function)
{
	struct open_page page = { .kind = kind, .function = function };

	if (subject)
		row_name_set(&page.subject, subject);
	if (pages->depth == MOST_PAGES - 1) {
		close_page(&pages->open[1]);
		memmove(&pages->open[1], &pages->open[2], --pages->depth * sizeof(page));
	}
	pages->open[++pages->depth] = page;
	refresh(pages, true);
}

static void go_back(struct pages *pages)
{
	if (!pages->depth)
		return;
	close_page(&pages->open[pages->depth--]);
	refresh(pages, true);
}

/* Whether the rows in view are functions, as those of a table without symbols are not. */
static bool shows_functions(struct pages *pages)
{
	return in_view(pages)->kind != PAGE_TABLE ||
	       pages->details->tally.keys.count == pages->table->tally.keys.count;
}

static const struct listed_row *choose_row(struct pages *pages)
{
	if (pages->details->tally.keys.count)
		return select_row(pages);
	pages->notice = "--sort has no room left for symbols: give it fewer keys";
	return NULL;
}

static void open_calls(struct pages *pages)
{
	const struct open_page *page = in_view(pages);
	const struct listed_row *row = choose_row(pages);
	struct listed_row annotated = { 0 };

	if (page->kind == PAGE_CODE) {
		for (size_t i = 0; i < MAX_SORT_KEYS; i++)
			annotated.figures.labels[i] = page->subject.labels[i];
		row = &annotated;
	}
	if (row && row->relation != RELATION_ITSELF)
		open_page(pages, shows_functions(pages) ? PAGE_CALLS : PAGE_FUNCTIONS, row, NULL);
}

static void open_code(struct pages *pages)
{
	const struct listed_row *row = choose_row(pages);
	struct row_list functions = { 0 };

	if (!row)
		return;
	if (!shows_functions(pages)) {
		row_list_of_rows(&functions, &pages->details->tally, pages_event(pages),
				 &in_view(pages)->selection, pages->table->tally.keys.count);
		row = functions.rows.items;
	}

	const struct function *function =
		row ? hot_details_function(pages->details, pages_event(pages), row->figures.labels)
		    : NULL;

	if (function) {
		open_page(pages, PAGE_CODE, row, function);
		centre_on(pages, code_page_other_part(&pages->code, 0));
	} else {
		pages->notice = "this row has no code to show";
	}
	free(functions.rows.items);
}

static void change_event(struct pages *pages, bool backwards)
{
	size_t count = pages->table->tally.events.count;

	if (count < 2) {
		pages->notice = "no other event has samples";
		return;
	}
	pages->event = (pages->event + (backwards ? count - 1 : 1)) % count;
	refresh(pages, true);
}

static void press_in_code(struct pages *pages, int key)
{
	size_t cursor = in_view(pages)->cursor;
	size_t line = key == 's' ? code_page_other_part(&pages->code, cursor)
				 : code_page_next_hot(&pages->code, cursor, key == 'N');

	if (key == 's' && line == cursor)
		pages->notice = "no source to show; Home goes to the notes";
	centre_on(pages, line);
}

/* The key that does the same as a letter, or else that letter. */
static int usual_key(int key)
{
	static const int same[][2] = {
		{ 'k', KEY_UP },	  { KEY_CONTROL('p'), KEY_UP },
		{ 'j', KEY_DOWN },	  { KEY_CONTROL('n'), KEY_DOWN },
		{ 'b', KEY_PAGE_UP },	  { KEY_CONTROL('b'), KEY_PAGE_UP },
		{ ' ', KEY_PAGE_DOWN },	  { KEY_CONTROL('f'), KEY_PAGE_DOWN },
		{ 'g', KEY_HOME },	  { 'G', KEY_END },
		{ '\n', KEY_RIGHT },	  { '\r', KEY_RIGHT },
		{ 'c', KEY_RIGHT },	  { 'l', KEY_RIGHT },
		{ KEY_ESCAPE, KEY_LEFT }, { 'h', KEY_LEFT },
		{ '\b', KEY_LEFT },	  { 0x7f, KEY_LEFT },
	};

	for (size_t i = 0; i < COUNT_OF(same); i++) {
		if (same[i][0] == key)
			return same[i][1];
	}
	return key;
}

void pages_press(struct pages *pages, int key)
{
	const struct open_page *page = in_view(pages);
	size_t height = pages_body_height(pages);

	pages->notice = NULL;
	switch (usual_key(key)) {
	case KEY_UP:
		move_to(pages, less(page->cursor, 1), page->top);
		break;
	case KEY_DOWN:
		move_to(pages, page->cursor + 1, page->top);
		break;
	case KEY_PAGE_UP:
		move_to(pages, less(page->cursor, height), less(page->top, height));
		break;
	case KEY_PAGE_DOWN:
		move_to(pages, page->cursor + height, page->top + height);
		break;
	case KEY_HOME:
		move_to(pages, 0, 0);
		break;
	case KEY_END:
		move_to(pages, page->length, page->length);
		break;
	case KEY_RIGHT:
		open_calls(pages);
		break;
	case KEY_LEFT:
		go_back(pages);
		break;
	case 'a':
		open_code(pages);
		break;
	case '\t':
	case KEY_BACK_TAB:
		change_event(pages, key == KEY_BACK_TAB);
		break;
	case 'n':
	case 'N':
	case 's':
		if (page->kind == PAGE_CODE)
			press_in_code(pages, key);
		break;
	case '?':
		if (page->kind == PAGE_HELP)
			go_back(pages);
		else
			open_page(pages, PAGE_HELP, NULL, NULL);
		break;
	default:
		break;
	}
}

void pages_free(struct pages *pages)
{
	for (size_t i = 0; i <= pages->depth; i++)
		close_page(&pages->open[i]);
	free(pages->list.rows.items);
	code_page_free(&pages->code);
}
