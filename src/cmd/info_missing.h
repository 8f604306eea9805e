/* The part of `info` that only host mode has. */
#ifndef CMD_INFO_MISSING_H
#define CMD_INFO_MISSING_H

#include "base/options.h"
#include "base/printer.h"
#include "read/summary/summary.h"

/* As text, a bare build id a line: what debuginfod-find takes. Device builds lack this function. */
OPTIONAL void info_print_missing(struct printer *out, const struct summary *summary,
				 const struct text_list *sysroots,
				 const struct text_list *debug_folders, bool as_json);

#endif
