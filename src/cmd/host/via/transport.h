/*
 * The process that the COMMAND of --via starts. It has a process group of its own, so that Ctrl-C
 * reaches perflet and leaves the connection standing.
 */
#ifndef CMD_HOST_VIA_TRANSPORT_H
#define CMD_HOST_VIA_TRANSPORT_H

#include <sys/types.h>

#include "base/error.h"

struct transport {
	pid_t pid;
	bool ended;
	int status;   /* as a shell reports it, once it has ended */
	int terminal; /* open while the transport has it; or -1 */
	/* Our ends of its standard descriptors. Writes to `input` never block. */
	int input, output, errors;
};

/* Has `command` run the line "sh", so that the far end reads commands from `input`. */
int transport_start(struct transport *transport, const char *command, struct error *err);

/*
 * Notes whether it has ended. With `may_ask`, one that was stopped for touching the terminal gets
 * the terminal, to ask for a password.
 */
void transport_check(struct transport *transport, bool may_ask);

void transport_take_terminal_back(struct transport *transport);

/* Ends it, unless it has ended by itself. The caller closes the descriptors. */
void transport_stop(struct transport *transport);

#endif
