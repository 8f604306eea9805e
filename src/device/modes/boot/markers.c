#include "device/modes/boot/markers.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/kernel/events/ring.h"
#include "device/modes/boot/kernel_log.h"

/* No program can read the log's clock, but the record of a rename shows it. */
static int64_t measure_clock_offset(struct event_plan *plan)
{
	struct ring ring = { .size = (uint64_t)getpagesize(), .cpu = (uint16_t)sched_getcpu() };
	int64_t offset = INT64_MAX;
	struct error ignored;

	if (ring_open(&ring, &plan->opener, KERNEL_CLOCK, 0, &ignored) < 0)
		return 0;
	/* The reading comes after the record, so the least difference is the truest. */
	for (int i = 0; i < 3; i++) {
		ring_provoke(&ring);

		uint64_t now = clock_now();

		ring_refresh(&ring);
		if (!ring_is_empty(&ring) && (int64_t)(now - ring.time) < offset)
			offset = (int64_t)(now - ring.time);
		ring.tail = ring.head;
	}
	ring_close(&ring);
	return offset == INT64_MAX ? 0 : offset;
}

void markers_open(struct markers *markers, struct event_plan *plan, bool with_trace)
{
	struct error ignored;

	markers->log = kernel_log_open(O_RDONLY | O_NONBLOCK);
	markers->trace = with_trace ? event_list_tracefs(&plan->events, &ignored) : -1;
	markers->log_offset = measure_clock_offset(plan);
}

static void put(struct writer_turn *turn, uint64_t time, uint64_t duration, const char *text)
{
	const struct name_record marker = {
		.time = time, .kind = NAME_MARKER, .size = duration, .text = text
	};

	turn_put_name(turn, &marker);
}

/* The kernel logs before it keeps time. Those lines get the earliest time that there is. */
static uint64_t convert(uint64_t microseconds, int64_t offset)
{
	int64_t time = (int64_t)(microseconds * MICROSECOND) + offset;

	return time > 0 ? (uint64_t)time : 1;
}

/*
 * The kernel logs its command line, and again the parts that become init's arguments and
 * environment. Returns false for a line that has nothing else.
 */
static bool leave_out_arguments(struct markers *markers, char *text)
{
	char *quote = strstr(text, "ommand line");

	if (quote)
		quote[strlen("ommand line")] = '\0';
	markers->in_arguments =
		text_after(text, "  with ") || (markers->in_arguments && text_after(text, "    "));
	return !markers->in_arguments;
}

/* A record is "LEVEL,SEQUENCE,MICROSECONDS,FLAGS;TEXT", and then lines of properties. */
static void put_log_record(struct markers *markers, char *record, struct writer_turn *turn)
{
	char *text = strsep(&record, "\n");
	char *fields = strsep(&text, ";");

	strsep(&fields, ",");
	strsep(&fields, ",");
	if (!fields || !text || !leave_out_arguments(markers, text))
		return;

	/* With initcall_debug, initcalls and driver probes end in "returned 0 after 12 usecs". */
	const char *after = text_ends_with(text, " usecs") ? strstr(text, " after ") : NULL;

	put(turn, convert(strtoull(fields, NULL, 10), markers->log_offset),
	    after ? strtoull(after + strlen(" after "), NULL, 10) * MICROSECOND : 0, text);
}

static void import_log(struct markers *markers, struct writer_turn *turn)
{
	char *record = markers->reader.buffer;
	ssize_t size;

	while ((size = read(markers->log, record, sizeof(markers->reader.buffer) - 1)) > 0 ||
	       (size < 0 && errno == EPIPE)) {
		if (size < 0) {
			put(turn, clock_now(), 0,
			    "perflet: lines of the kernel's log were overwritten");
			continue;
		}
		record[size] = '\0';
		put_log_record(markers, record, turn);
	}
}

/* Reads "SECONDS.MICROSECONDS". */
static uint64_t parse_stamp(const char *text)
{
	char *point;
	uint64_t seconds = strtoull(text, &point, 10);

	return seconds * 1000000 + (*point ? strtoull(point + 1, NULL, 10) : 0);
}

/* The buffer's clock may be seconds off the log's, but it can be read. */
static int64_t trace_offset(struct markers *markers)
{
	char *text = markers->reader.buffer;
	int64_t offset = INT64_MAX;

	/* Cold code or a switch of tasks makes a reading late, so the least difference is kept. */
	for (int i = 0; i < 5; i++) {
		file_read_text(markers->trace, "per_cpu/cpu0/stats", text, 1024);

		uint64_t now = clock_now();
		const char *stamp = strstr(text, "now ts:");

		if (!stamp)
			return markers->log_offset;

		int64_t difference =
			(int64_t)(now - parse_stamp(stamp + strlen("now ts:")) * MICROSECOND);

		if (difference < offset)
			offset = difference;
	}
	return offset;
}

/* A line is "TASK-PID [CPU] FLAGS STAMP: EVENT: FIELDS". Gives the event, or NULL. */
static const char *parse_trace_line(const char *line, uint64_t *microseconds)
{
	const char *cpu_end = *line == '#' ? NULL : strstr(line, "] ");
	const char *colon = cpu_end ? strstr(cpu_end, ": ") : NULL;

	if (!colon)
		return NULL;
	*microseconds = parse_stamp(memrchr(line, ' ', (size_t)(colon - line)));
	return colon + 2;
}

/* Unlike the raw pages, the text leaves the buffer to its owner, and names freed init code. */
static void import_trace(struct markers *markers, struct writer_turn *turn)
{
	int64_t offset = trace_offset(markers);
	uint64_t now = clock_now(), started = 0, stamp = 0;
	unsigned left_out = 0;
	char notice[80];

	if (!line_reader_open(&markers->reader, markers->trace, "trace"))
		return;
	for (const char *line; (line = line_reader_next(&markers->reader));) {
		const char *event = parse_trace_line(line, &stamp);
		uint64_t time = convert(stamp, offset);

		if (time > now)
			break;
		if (!event)
			continue;
		if (text_after(event, "initcall_start:"))
			started = stamp;
		if (text_after(event, "initcall_finish:"))
			put(turn, time, started ? (stamp - started) * MICROSECOND : 0, event);
		else if (turn_facts(turn).totals->bytes < markers->trace_limit ||
			 text_after(event, "initcall"))
			put(turn, time, 0, event);
		else
			left_out++;
	}
	line_reader_close(&markers->reader);
	text_format(notice, sizeof(notice), "perflet: no room for %u lines of the trace buffer",
		    left_out);
	if (left_out)
		put(turn, now, 0, notice);
}

void markers_import(struct markers *markers, struct writer_turn *turn)
{
	import_log(markers, turn);
	if (markers->trace >= 0)
		import_trace(markers, turn);
	markers->trace = -1;
}

void markers_import_file(struct markers *markers, const char *path, struct writer_turn *turn)
{
	if (!line_reader_open(&markers->reader, AT_FDCWD, path))
		return;
	for (const char *line; (line = line_reader_next(&markers->reader));)
		put(turn, clock_now(), 0, line);
	line_reader_close(&markers->reader);
}
