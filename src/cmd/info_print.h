/* How `info` shows a summary. */
#ifndef CMD_INFO_PRINT_H
#define CMD_INFO_PRINT_H

#include "base/printer.h"
#include "format/stream.h"
#include "read/summary/summary.h"

void info_print_text(struct printer *out, const struct summary *summary,
		     const struct source *source);
void info_print_json(struct printer *out, const struct summary *summary,
		     const struct source *source);

#endif
