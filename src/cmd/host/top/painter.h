/* Puts the page in view on the terminal. */
#ifndef CMD_HOST_TOP_PAINTER_H
#define CMD_HOST_TOP_PAINTER_H

#include "cmd/host/top/pages.h"

/* All zeros is the start. */
struct painter {
	struct text_lines screens[2]; /* the lines on the terminal, and room for the next */
	size_t shown;		      /* an index of those */
	struct text_lines rows;
};

/*
 * `summary` is the first line. Unless `afresh`, only the lines that have changed are sent, so that
 * a serial line keeps up with the keys.
 */
void painter_paint(struct painter *painter, const struct pages *pages, const char *summary,
		   bool afresh);

void painter_free(struct painter *painter);

#endif
