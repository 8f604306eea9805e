#include "cmd/host/via/connection.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cmd/host/via/board_text.h"
#include "cmd/host/via/marked_stream.h"
#include "cmd/host/via/transport.h"
#include "device/kernel/signals.h"
#include "generated/board_script.h"

#define POLL_MS 100		      /* a transport that stops for the terminal sends no signal */
#define SIGNAL_PATIENCE (10 * SECOND) /* of silence after a signal was passed on */
#define SHORT_WAIT SECOND
#define MOST_STOP_SIGNALS 3

struct connection {
	const char *command;
	struct transport transport;
	int signal_fd;
	char mark[MARK_SIZE + 1];
	struct marked_stream data, text;
	struct shell_text request;
	size_t sent; /* of the request */

	struct receiver *receiver;
	int text_fd; /* where unmarked text goes */
	bool replied;
	char reply[MARKED_LINE_SIZE];
	char noise[200];			 /* the last data before the first reply */
	const struct marked_stream *errors_come; /* where the board's stderr arrives, once known */
	bool greeted;
	bool broken; /* `failure` says why */
	struct error failure;

	bool running;	  /* signals are for the board */
	bool listening;	  /* the board reads them now; at other times its shell would */
	bool ended;	  /* the run has given its status, and takes no more signals */
	bool stop_asked;  /* by connection_stop_run() */
	uint64_t signals; /* a bit for each that is still to be sent */
	unsigned stop_signals;
	uint64_t deadline; /* for a sign of life after a signal; or 0 */
};

/* Returns where the first cause of a break goes. Later ones only follow from it. */
static struct error *break_off(struct connection *connection, struct error *spare)
{
	bool first = !connection->broken;

	connection->broken = true;
	return first ? &connection->failure : spare;
}

static void give_up(struct connection *connection, const char *cause)
{
	struct error spare;

	error_set_plain(break_off(connection, &spare), "the connection through '%s' %s",
			connection->command, cause);
}

static void take_data(struct connection *connection, struct bytes data)
{
	if (!connection->greeted)
		text_copy_part(connection->noise, sizeof(connection->noise),
			       (const char *)data.data, data.size);
	if (connection->receiver && !connection->broken)
		connection->broken = connection->receiver->take(connection->receiver, data,
								&connection->failure) < 0;
}

static void take_line(struct connection *connection, const struct marked_stream *stream,
		      const char *line)
{
	if (line[0] == '=') {
		text_copy(connection->reply, sizeof(connection->reply), line + 1);
		connection->replied = true;
	} else if (line[0] == '+') {
		connection->listening = true;
		connection->deadline = 0;
	} else if (line[0] == '?') {
		connection->errors_come = stream;
	} else {
		give_up(connection, "broke");
	}
}

static void receive(struct connection *connection, struct marked_stream *stream)
{
	struct bytes piece;

	marked_stream_read(stream);
	if (connection->deadline)
		connection->deadline = clock_now() + SIGNAL_PATIENCE;
	for (enum piece_kind kind; (kind = marked_stream_next(stream, connection->mark, &piece));) {
		if (kind == PIECE_LINE)
			take_line(connection, stream, (const char *)piece.data);
		else if (kind == PIECE_MESSAGE)
			board_text_show(STDERR_FILENO, piece);
		else if (stream == &connection->data)
			take_data(connection, piece);
		else if (!board_text_show(connection->text_fd, piece) &&
			 connection->text_fd == STDOUT_FILENO)
			connection_stop_run(connection);
	}
}

static void take_signals(struct connection *connection)
{
	for (int number; (number = signals_next(connection->signal_fd));) {
		if (number == SIGCHLD)
			continue;
		connection->signals |= bit((unsigned)number);
		if (number == SIGUSR2)
			continue;
		if (!connection->running || ++connection->stop_signals == MOST_STOP_SIGNALS)
			give_up(connection, "was interrupted");
		connection->deadline = clock_now() + SIGNAL_PATIENCE;
	}
}

static void pass_signals_on(struct connection *connection)
{
	static const struct {
		uint8_t number;
		char line[7];
	} names[] = { { SIGUSR2, "USR2\n" },
		      { SIGINT, "INT\n" },
		      { SIGTERM, "TERM\n" },
		      { SIGHUP, "HUP\n" } };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (connection->signals & bit(names[i].number))
			shell_text_add(&connection->request, names[i].line);
	}
	connection->signals = 0;
}

/* After a failed write, the end of the board's output tells what happened. */
static void send_some(struct connection *connection)
{
	size_t left = connection->request.letters.count - connection->sent;
	ssize_t size = write(connection->transport.input,
			     connection->request.letters.items + connection->sent, left);

	connection->sent += size >= 0 ? (size_t)size : errno == EAGAIN ? 0 : left;
	if (connection->sent == connection->request.letters.count)
		connection->sent = connection->request.letters.count = 0;
}

/* Waits a moment for anything to happen, and deals with it. */
static void serve(struct connection *connection)
{
	if (connection->listening && !connection->ended)
		pass_signals_on(connection);

	struct pollfd ready[] = {
		{ .fd = connection->text.fd, .events = POLLIN },
		{ .fd = connection->data.fd, .events = POLLIN },
		{ .fd = connection->request.letters.count ? connection->transport.input : -1,
		  .events = POLLOUT },
		{ .fd = connection->signal_fd, .events = POLLIN },
	};

	/* A transport that has failed may have left a child that keeps its outputs open. */
	if (!poll(ready, COUNT_OF(ready), POLL_MS) && connection->transport.ended &&
	    connection->transport.status)
		give_up(connection, "broke");
	if (ready[0].revents)
		receive(connection, &connection->text);
	if (ready[1].revents)
		receive(connection, &connection->data);
	if (ready[2].revents)
		send_some(connection);
	take_signals(connection);
	transport_check(&connection->transport, !connection->greeted);
	if (connection->deadline && clock_now() > connection->deadline)
		give_up(connection, "does not answer");
}

/* The end of its input tells the board to stop what still runs. Its last words are shown. */
static void hang_up(struct connection *connection)
{
	uint64_t end = clock_now() + SHORT_WAIT;

	if (connection->transport.input < 0)
		return;
	close(connection->transport.input);
	connection->transport.input = -1;
	connection->receiver = NULL;
	connection->text_fd = STDERR_FILENO;
	while (clock_now() < end && !connection->transport.ended)
		serve(connection);
	if (poll(&(struct pollfd){ .fd = connection->text.fd, .events = POLLIN }, 1, 0) > 0)
		receive(connection, &connection->text);
	transport_stop(&connection->transport);
}

struct shell_text *connection_request(struct connection *connection)
{
	return &connection->request;
}

const char *connection_ask(struct connection *connection, struct receiver *receiver,
			   struct error *err)
{
	shell_text_add(&connection->request, "\n");
	connection->receiver = receiver;
	connection->replied = false;
	while (!connection->replied && !connection->broken) {
		if (connection->data.fd < 0)
			give_up(connection, "broke");
		else
			serve(connection);
	}
	connection->receiver = NULL;
	if (!connection->broken)
		return connection->reply;
	hang_up(connection);
	*err = connection->failure;
	return NULL;
}

int connection_check_signals(struct connection *connection, struct error *err)
{
	take_signals(connection);
	if (!connection->broken)
		return 0;
	*err = connection->failure;
	return -1;
}

static void explain_silence(struct connection *connection, struct error *err)
{
	const struct transport *transport = &connection->transport;

	if (!transport->ended || signals_stop_came())
		return;
	error_set_plain(err, "'%s' ended with status %d before a shell answered\n%s%s",
			connection->command, transport->status, text_trim(connection->noise),
			connection->noise[0] ? "\n" : "");
	error_append(err,
		     "it must run a shell line and pass standard input on: try echo uname | %s sh",
		     connection->command);
}

/*
 * A terminal has to be made raw, and must not be the output of the shell, which would prompt. The
 * quotes within the mark keep the terminal's echo of this line from counting as a reply.
 */
static int greet(struct connection *connection, struct error *err)
{
	char line[256];

	text_format(line, sizeof(line),
		    "mark=%.1s''%s; if [ -t 0 ]; then if stty raw -echo; then echo $mark=; "
		    "sh 2>&1 | cat; else echo $mark=cooked; fi; exit; fi; echo $mark=",
		    connection->mark, connection->mark + 1);
	shell_text_add(&connection->request, line);

	const char *reply = connection_ask(connection, NULL, err);

	if (!reply) {
		explain_silence(connection, err);
		return -1;
	}
	if (reply[0])
		return fail(err,
			    "'%s' gives the board a terminal, and no stty there makes it raw\n"
			    "ask for none: leave out -t, or give -T",
			    connection->command);
	connection->greeted = true;
	transport_take_terminal_back(&connection->transport);
	text_format(line, sizeof(line), "mark=%s\n", connection->mark);
	shell_text_add(&connection->request, line);
	shell_text_add(&connection->request, BOARD_SCRIPT);
	return 0;
}

struct connection *connection_open(const char *command, struct error *err)
{
	struct connection *connection = HEAP_NEW(struct connection);

	connection->command = command;
	connection->text_fd = STDERR_FILENO;
	connection->signal_fd = signals_catch(err);
	if (connection->signal_fd < 0 ||
	    transport_start(&connection->transport, command, err) < 0) {
		free(connection);
		return NULL;
	}
	connection->data.fd = connection->transport.output;
	connection->text.fd = connection->transport.errors;
	connection->text.is_text = true;
	marked_stream_choose_mark(connection->mark);
	if (greet(connection, err) == 0)
		return connection;
	connection_close(connection);
	return NULL;
}

void connection_close(struct connection *connection)
{
	/* A terminal on the way would not pass the end of the input on. */
	if (!connection->broken)
		(void)!write(connection->transport.input, "exit\n", strlen("exit\n"));
	hang_up(connection);
	marked_stream_close(&connection->data);
	marked_stream_close(&connection->text);
	free(connection->request.letters.items);
	free(connection);
}

static bool outputs_are_one_file(void)
{
	struct stat output, errors;

	return !fstat(STDOUT_FILENO, &output) && !fstat(STDERR_FILENO, &errors) &&
	       file_is_same(&output, &errors);
}

/*
 * Chooses the descriptors for run() in board.sh. Three streams have to share two, so one of them is
 * marked line by line. That is slow, and is done only if the user could tell the difference.
 */
static const char *choose_descriptors(struct connection *connection, enum board_output output)
{
	uint64_t end = clock_now() + SHORT_WAIT;

	while (!connection->errors_come && !connection->broken && clock_now() < end)
		serve(connection);
	if (connection->errors_come != &connection->text)
		return output == BOARD_OUTPUT_IS_DATA ? "run 3 3 6 0" : "run 3 6 6 1";
	if (output == BOARD_OUTPUT_IS_DATA)
		return "run 2 3 4 0";
	if (output == BOARD_OUTPUT_TO_STDERR)
		return "run 2 4 4 1";
	connection->text_fd = STDOUT_FILENO;
	return outputs_are_one_file() ? "run 2 4 4 1" : "run 2 4 6 1";
}

int connection_run(struct connection *connection, const struct shell_text *words,
		   enum board_output output, struct receiver *receiver, struct error *err)
{
	const char *start = choose_descriptors(connection, output);

	shell_text_add(&connection->request, start);
	shell_text_add_all(&connection->request, words);
	connection->running = true;

	const char *reply = connection_ask(connection, receiver, err);
	uint8_t status = reply ? (uint8_t)text_number_after(reply, "") : 0;

	connection->text_fd = STDERR_FILENO;
	connection->ended = true;
	shell_text_add(&connection->request, "done");
	reply = reply ? connection_ask(connection, receiver, err) : NULL;
	connection->running = false;
	connection->deadline = 0;
	return reply ? status : -1;
}

void connection_stop_run(struct connection *connection)
{
	if (!connection->stop_asked)
		connection->signals |= bit(SIGTERM);
	connection->stop_asked = true;
}
