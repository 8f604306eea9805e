/* The terminal on standard output, taken over for redrawing and given back as it was. */
#ifndef CMD_HOST_TOP_SCREEN_H
#define CMD_HOST_TOP_SCREEN_H

#include <termios.h>

#include "base/printer.h"

struct screen {
	bool usable;	     /* there is a terminal that can be redrawn */
	bool wanted;	     /* between screen_enter() and screen_leave() */
	bool entered;	     /* the terminal is being redrawn now */
	int keyboard;	     /* or -1 */
	bool knows_keyboard; /* its modes could be read, and are these: */
	struct termios keyboard_before;
	int messages; /* the real standard error while that is held back, or -1 */
};

/*
 * Call it before standard input is replaced. What this process and its children write to
 * standard error from now on would be drawn over, so it is held back until screen_close().
 */
void screen_open(struct screen *screen, bool wanted);
void screen_close(struct screen *screen);

/*
 * Switches to the alternate screen, with keys read one by one and not echoed, and back. In between,
 * the terminal is also given back if the process dies, is suspended or runs in the background.
 */
void screen_enter(struct screen *screen);
void screen_leave(struct screen *screen);

/*
 * Call it after each wait. It suspends the process if Ctrl-Z asked for that. Returns whether the
 * terminal has been taken again, and so must be painted.
 */
bool screen_serve(struct screen *screen);

void screen_begin_update(struct printer *out, bool clears);
void screen_end_update(struct printer *out);

/* An update that clears adds lines from the top, and others replace them. The first line is 0. */
void screen_add_line(struct printer *out, const char *text, bool is_first);
void screen_replace_line(struct printer *out, size_t line, const char *text);

#endif
