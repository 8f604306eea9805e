/* `top` on a terminal: joins the keyboard, the pages and the screen. */
#ifndef CMD_HOST_TOP_BROWSER_H
#define CMD_HOST_TOP_BROWSER_H

#include "cmd/host/top/keys.h"
#include "cmd/host/top/painter.h"
#include "cmd/host/top/screen.h"

struct browser {
	/* The caller sets these. */
	const char *remark; /* for the first line, starting with "; "; or "" */
	bool input_ended;

	/* The caller reads these. */
	bool paused;
	bool is_used; /* a key has been pressed */
	bool quit;

	struct screen *screen;
	struct printer *out;
	struct view_options view_options;
	struct hot_table *table;
	struct hot_details details;
	struct pages pages;
	struct painter painter;
	struct key_reader keys;
	uint64_t escape_time; /* when the reader of keys stops waiting */
	bool keyboard_ended;
};

/* `table` has its keys, and all arguments outlive the result. Adds its own needs to `needs`. */
struct browser *browser_create(struct screen *screen, struct hot_table *table,
			       const struct view_options *view_options,
			       struct source_files *sources, unsigned *needs);
void browser_destroy(struct browser *browser);

/* Takes over the terminal, to which `out` leads. */
void browser_open(struct browser *browser, struct printer *out);

/* Counts it in the table and its details, unless the user has paused. */
void browser_add(struct browser *browser, const struct resolved *resolved);

/* Shows the present figures, and then lets them fade if told to. It does neither while paused. */
void browser_update(struct browser *browser, bool fades);

/* The descriptor to wait for, or -1; and the time by which browser_serve() is due anyway. */
int browser_keyboard(const struct browser *browser);
uint64_t browser_deadline(const struct browser *browser);

/* Answers keys, a new size and job control. `has_keys` says that the keyboard can be read. */
void browser_serve(struct browser *browser, bool has_keys);

#endif
