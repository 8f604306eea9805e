#include "cmd/host/top/browser.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"

struct browser *browser_create(struct screen *screen, struct hot_table *table,
			       const struct view_options *view_options,
			       struct source_files *sources, unsigned *needs)
{
	struct browser *browser = HEAP_NEW(struct browser);

	browser->remark = "";
	browser->screen = screen;
	browser->view_options = *view_options;
	browser->table = table;
	browser->pages.table = table;
	browser->pages.details = &browser->details;
	browser->pages.sources = sources;
	*needs |= hot_details_start(&browser->details, &table->tally.keys);
	return browser;
}

void browser_destroy(struct browser *browser)
{
	if (!browser)
		return;
	painter_free(&browser->painter);
	pages_free(&browser->pages);
	hot_details_free(&browser->details);
	free(browser);
}

/* Returns whether the terminal's size has changed. */
static bool fit_terminal(struct browser *browser)
{
	const struct view *known = &browser->pages.terminal;
	struct view view;

	view_start(&view, browser->out, &browser->view_options);
	/* A terminal that has hung up is none any more, and has no size at all. */
	if (view.height == SIZE_MAX)
		view.width = view.height = 1;
	if (view.width == known->width && view.height == known->height)
		return false;
	pages_resize(&browser->pages, &view);
	return true;
}

static void paint(struct browser *browser, bool afresh)
{
	char summary[256];

	if (!browser->screen->entered)
		return;
	text_format(summary, sizeof(summary), "%s%s%s; q quits",
		    browser->input_ended ? "Ended: "
		    : browser->paused	 ? "Paused: "
					 : "",
		    hot_table_summary(browser->table).text, browser->remark);
	painter_paint(&browser->painter, &browser->pages, summary, afresh);
}

void browser_open(struct browser *browser, struct printer *out)
{
	browser->out = out;
	fit_terminal(browser);
	screen_enter(browser->screen);
}

void browser_add(struct browser *browser, const struct resolved *resolved)
{
	if (browser->paused && resolved->type == RESOLVED_SAMPLE) {
		browser->table->left_out++;
		return;
	}
	hot_table_add(browser->table, resolved);
	hot_details_add(&browser->details, resolved);
}

void browser_update(struct browser *browser, bool fades)
{
	if (browser->paused && !browser->input_ended)
		return;
	if (!browser->input_ended)
		hot_details_trim(&browser->details);
	pages_refresh(&browser->pages);
	paint(browser, true);
	if (!fades)
		return;
	hot_tally_fade(&browser->table->tally);
	hot_details_fade(&browser->details);
}

int browser_keyboard(const struct browser *browser)
{
	return browser->screen->entered && !browser->keyboard_ended ? browser->screen->keyboard
								    : -1;
}

uint64_t browser_deadline(const struct browser *browser)
{
	return key_reader_waits(&browser->keys) ? browser->escape_time : UINT64_MAX;
}

/* Returns whether the whole screen is to be painted. */
static bool press(struct browser *browser, int key)
{
	size_t depth = browser->pages.depth;

	if (key == KEY_NONE)
		return false;
	browser->is_used = true;
	browser->quit |= key == 'q' || key == 'Q' || key == KEY_CONTROL('c');
	if (key == 'p' && !browser->input_ended) {
		browser->paused = !browser->paused;
		pages_refresh(&browser->pages);
	}
	pages_press(&browser->pages, key);
	return key == KEY_CONTROL('l') || depth != browser->pages.depth;
}

static bool read_keys(struct browser *browser)
{
	uint8_t bytes[256];
	ssize_t count = read(browser->screen->keyboard, bytes, sizeof(bytes));
	bool afresh = false;
	int keys[2];

	browser->keyboard_ended = count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
	for (ssize_t i = 0; i < count && !browser->quit; i++) {
		key_reader_take(&browser->keys, bytes[i], keys);
		afresh |= press(browser, keys[0]);
		afresh |= press(browser, keys[1]);
	}
	browser->escape_time = clock_now() + ESCAPE_PATIENCE;
	return afresh;
}

void browser_serve(struct browser *browser, bool has_keys)
{
	bool afresh = screen_serve(browser->screen);
	/* After a suspension, the keys that were waiting have gone to the shell. */
	bool reads = has_keys && !afresh && browser->screen->entered;
	bool escapes = !has_keys && clock_now() >= browser_deadline(browser);

	afresh |= fit_terminal(browser);
	if (reads)
		afresh |= read_keys(browser);
	if (escapes)
		afresh |= press(browser, key_reader_give_up(&browser->keys));
	if (afresh || reads || escapes)
		paint(browser, afresh);
}
