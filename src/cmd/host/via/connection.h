/*
 * A conversation with a shell on the board, over one run of the transport. The host calls the
 * functions of board.sh, which also describes the marked lines that come back. All else on the
 * board's standard output is data, and on its standard error text. None of it is trusted.
 */
#ifndef CMD_HOST_VIA_CONNECTION_H
#define CMD_HOST_VIA_CONNECTION_H

#include "base/error.h"
#include "cmd/host/via/shell_text.h"

struct connection;

/* Takes the data that a request brings. A failure ends the connection. */
struct receiver {
	int (*take)(struct receiver *receiver, struct bytes data, struct error *err);
};

/* `command` must outlive the connection. From here on, signals are the connection's. */
struct connection *connection_open(const char *command, struct error *err);
void connection_close(struct connection *connection);

/* What is to be sent next. A caller adds a request, without the last newline, and then asks. */
struct shell_text *connection_request(struct connection *connection);

/*
 * Sends the request and gives its reply, which lasts until the next. Without a `receiver`, data is
 * dropped. After NULL, which Ctrl-C also causes, the connection can only be closed.
 */
const char *connection_ask(struct connection *connection, struct receiver *receiver,
			   struct error *err);

/* Fails if a signal has come that would end connection_ask(). For long work between requests. */
int connection_check_signals(struct connection *connection, struct error *err);

/* What perflet's standard output on the board becomes. Its standard error is always ours. */
enum board_output {
	BOARD_OUTPUT_IS_DATA,
	/* With these two, the data is a recording. */
	BOARD_OUTPUT_TO_STDOUT,
	BOARD_OUTPUT_TO_STDERR,
};

/*
 * Runs the perflet that device_build_install() has left, with `words`, and passes signals on to it.
 * Returns its exit status, or -1 as connection_ask() fails.
 */
int connection_run(struct connection *connection, const struct shell_text *words,
		   enum board_output output, struct receiver *receiver, struct error *err);

/* For a receiver: sends SIGTERM to what connection_run() runs, once. */
void connection_stop_run(struct connection *connection);

#endif
