/* The terminal on standard output, taken over for redrawing and given back as it was. */
#ifndef CMD_HOST_TOP_SCREEN_H
#define CMD_HOST_TOP_SCREEN_H

#include <termios.h>

#include "base/printer.h"

struct screen {
	bool usable;  /* there is a terminal that can be redrawn */
	bool entered; /* the terminal is being redrawn now */
	int keyboard; /* or -1 */
	struct termios keyboard_before;
	int messages; /* the real standard error while that is held back, or -1 */
};

/*
 * Call it before standard input is replaced. What this process and its children write to
 * standard error from now on would be drawn over, so it is held back until screen_close().
 */
void screen_open(struct screen *screen, bool wanted);
void screen_close(struct screen *screen);

/* Switches to the alternate screen, with keys read one by one and not echoed, and back. */
void screen_enter(struct screen *screen, struct printer *out);
void screen_leave(struct screen *screen);

void screen_clear(struct printer *out);

#endif
