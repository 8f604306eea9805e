/* Shows what the board prints, which must not be able to steer a terminal. */
#ifndef CMD_HOST_VIA_BOARD_TEXT_H
#define CMD_HOST_VIA_BOARD_TEXT_H

#include "base/common.h"

/*
 * Control characters other than tabs and line ends become \xNN, unless `fd` is standard output and
 * no terminal: that gets a program's bytes as they are. A failed write gives false and errno.
 */
bool board_text_show(int fd, struct bytes text);

/* How many of the last bytes start a UTF-8 sequence, and so have to wait for its rest. */
size_t board_text_unfinished(struct bytes text);

#endif
