/* What a full build's `info` adds to a crash's trigger. */
#ifndef CMD_INFO_ADDRESS_H
#define CMD_INFO_ADDRESS_H

#include "base/options.h"
#include "format/own_records.h"

/*
 * Reads the file `input` again, with the programs that it names, and sets the address if those tell
 * it. Device builds lack this function.
 */
OPTIONAL void info_find_address(struct trigger_record *trigger, const char *input,
				const struct text_list *sysroots,
				const struct text_list *debug_folders);

#endif
