/* Gives the bytes of an armored recording that is somewhere in a console log. */
#include "base/heap.h"
#include "host/input/transfer/armor_lines.h"
#include "host/input/transfer/transfer.h"

struct console_log {
	struct armor_lines lines;

	uint8_t group[ARMOR_PARITY + 1][ARMOR_LINE_BYTES]; /* zeros where a line is missing */
	unsigned present; /* a bit for each line of the group that has come */
	unsigned number;  /* the group's number plus 1 */
	bool closed;	  /* any further line of this group is an echo */

	uint8_t ready[2 * ARMOR_PARITY * ARMOR_DATA_SIZE];
	struct cursor unread;
};

/*
 * Rebuilds a group's first missing line from the others and their parity. If none is missing, that
 * makes an empty line. If several are, it makes a wrong one, which fails its chunk's checksum.
 */
static void restore_first_missing(struct console_log *log)
{
	uint8_t *missing = log->group[__builtin_ctz(~log->present)];
	uint8_t sum[ARMOR_LINE_BYTES] = { 0 };

	for (size_t place = 0; place <= ARMOR_PARITY; place++) {
		for (size_t i = 0; i < sizeof(sum); i++)
			sum[i] ^= log->group[place][i];
	}
	memcpy(missing, sum, sizeof(sum));
}

static void close_group(struct console_log *log)
{
	if (log->present & bit(ARMOR_PARITY) && log->present != bit(ARMOR_PARITY + 1) - 1)
		restore_first_missing(log);
	for (size_t place = 0; place < ARMOR_PARITY; place++) {
		size_t size = min_u64(log->group[place][1], ARMOR_DATA_SIZE);

		memcpy(log->ready + log->unread.left, log->group[place] + ARMOR_HEAD_SIZE, size);
		log->unread.left += size;
	}
	memset(log->group, 0, sizeof(log->group));
	log->present = 0;
	log->closed = true;
}

static void take_line(struct console_log *log, const uint8_t *line)
{
	unsigned number = (line[0] >> 4) + 1U;
	unsigned place = line[0] & 15;

	if (number != log->number)
		close_group(log);
	else if (log->closed)
		return;
	log->number = number;
	log->closed = false;
	log->present |= 1U << place;
	memcpy(log->group[place], line, ARMOR_LINE_BYTES);
	if (place == ARMOR_PARITY)
		close_group(log);
}

static void read_group(struct console_log *log, struct input *text)
{
	uint8_t line[ARMOR_LINE_BYTES];

	log->unread = cursor_over(log->ready, 0);
	while (!log->unread.left) {
		struct bytes data = input_peek(text, 1);
		size_t used = 0;

		if (!data.size) {
			close_group(log);
			return;
		}
		while (used < data.size && !log->unread.left) {
			if (armor_lines_take(&log->lines, data.data[used++], line))
				take_line(log, line);
		}
		input_skip(text, used);
	}
}

static long read_log(struct input *input, void *out, size_t size)
{
	struct console_log *log = input->context;

	if (!log->unread.left)
		read_group(log, input->inner);
	size = min_u64(size, log->unread.left);
	cursor_copy(&log->unread, out, size);
	return (long)size;
}

struct input *console_log_open(struct input *text)
{
	return input_filter(text, read_log, NULL, sizeof(struct console_log));
}

bool console_log_starts(struct bytes text)
{
	uint8_t line[ARMOR_LINE_BYTES];
	struct armor_lines lines;

	if (text.size < ARMOR_LINE_DIGITS + 2 || text.data[0] != ARMOR_OPEN)
		return false;
	lines = (struct armor_lines){ 0 };
	for (size_t i = 0; i < text.size && (!i || text.data[i] != ARMOR_OPEN); i++) {
		if (armor_lines_take(&lines, text.data[i], line))
			return true;
	}
	return false;
}
