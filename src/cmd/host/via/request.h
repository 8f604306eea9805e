/* What a command line with --via asks for. */
#ifndef CMD_HOST_VIA_REQUEST_H
#define CMD_HOST_VIA_REQUEST_H

#include "base/error.h"
#include "cmd/host/via/shell_text.h"

struct via_request {
	const char *transport;	    /* the COMMAND of --via */
	struct shell_text options;  /* those for the board, each after a space */
	struct shell_text operands; /* the same, after "--" */
	bool has_target;	    /* an option chooses processes or threads */
	bool has_command;	    /* the board is to start one */
	bool lists_registers;	    /* as --user-regs=? does, in place of recording */

	const char *output; /* a file on this host, or "-" */
	uint64_t max_size;  /* or 0 */
	bool quiet;
	bool no_modules;
};

/* `record` on the board. Returns what a command's run() does. */
int via_record(const struct via_request *request, struct error *err);

/* Any other command on the board, whose standard output becomes ours. Returns the same. */
int via_print(const struct via_request *request, const char *verb, struct error *err);

#endif
