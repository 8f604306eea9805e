#include "host/input/transfer/armor_lines.h"

#include <string.h>

#include "format/container/checksum.h"

#define ESCAPE 0x1b
#define FREE_ATTEMPTS 4096
#define ATTEMPTS_PER_CHARACTER 8

enum {
	OUTSIDE_SEQUENCE,
	AFTER_ESCAPE,
	IN_SEQUENCE
};

static bool decode(const uint8_t *digits, uint8_t *line)
{
	const size_t checked = ARMOR_LINE_BYTES - ARMOR_CHECK_SIZE;

	for (size_t i = 0; i < ARMOR_LINE_BYTES; i += 3, digits += 4) {
		uint32_t bits =
			(uint32_t)(digits[0] << 18 | digits[1] << 12 | digits[2] << 6 | digits[3]);

		line[i] = (uint8_t)(bits >> 16);
		line[i + 1] = (uint8_t)(bits >> 8);
		line[i + 2] = (uint8_t)bits;
	}

	uint64_t sum = checksum(0, line, checked);

	return memcmp(&sum, line + checked, ARMOR_CHECK_SIZE) == 0;
}

/* The search for the digits of one line. */
struct joining {
	struct armor_lines *lines;
	size_t wanted; /* how many digits must come from the pieces; the tail has the rest */
	uint8_t digits[ARMOR_LINE_DIGITS];
	uint8_t *line;
};

/*
 * A kernel message starts anywhere and ends the log's line, so an armored line that it splits goes
 * on at the start of a later one. This tries the ways to leave `excess` digits off the ends of the
 * pieces from `index` on.
 */
static bool join(struct joining *joining, size_t index, size_t size, size_t excess)
{
	struct armor_lines *lines = joining->lines;

	if (index && lines->attempts > FREE_ATTEMPTS + ATTEMPTS_PER_CHARACTER * lines->characters)
		return false;
	lines->attempts++;
	if (size == joining->wanted)
		return decode(joining->digits, joining->line);

	const struct armor_piece *piece = &lines->pieces[index];

	for (size_t dropped = 0; dropped <= min_u64(excess, piece->size); dropped++) {
		size_t taken = piece->size - dropped;

		if (size + taken > joining->wanted)
			continue;
		memcpy(joining->digits + size, piece->digits, taken);
		if (join(joining, index + 1, size + taken, excess - dropped))
			return true;
	}
	return false;
}

/*
 * Handles a closing brace. If no line results, the pieces stay, since the brace may have been part
 * of a kernel message.
 */
static bool close_line(struct armor_lines *lines, uint8_t *line)
{
	const struct armor_piece *tail = &lines->tail;
	struct joining joining = { .lines = lines, .wanted = ARMOR_LINE_DIGITS - tail->size };
	size_t total = 0;

	/* A last piece that is still growing holds the same digits as the tail. */
	for (size_t i = 0; i + lines->piece_grows < lines->piece_count; i++)
		total += lines->pieces[i].size;
	if (total < joining.wanted)
		return false;
	joining.line = line;
	memcpy(joining.digits + joining.wanted, tail->digits, tail->size);
	if (!join(&joining, 0, 0, total - joining.wanted))
		return false;
	lines->piece_count = 0;
	return true;
}

static void start_piece(struct armor_lines *lines)
{
	if (lines->piece_count > 1 && !lines->pieces[lines->piece_count - 1].size)
		lines->piece_count--;
	lines->piece_grows = lines->piece_count < MOST_PIECES;
	if (lines->piece_grows)
		lines->pieces[lines->piece_count++].size = 0;
}

static void add_digit(struct armor_lines *lines, uint8_t digit)
{
	struct armor_piece *tail = &lines->tail;

	if (tail->size == ARMOR_LINE_DIGITS)
		memmove(tail->digits, tail->digits + 1, --tail->size);
	tail->digits[tail->size++] = digit;
	if (!lines->piece_grows)
		return;

	struct armor_piece *piece = &lines->pieces[lines->piece_count - 1];

	if (piece->size < ARMOR_LINE_DIGITS)
		piece->digits[piece->size++] = digit;
}

/* Terminals and their logs add control sequences, carriage returns and NULs. */
static bool is_invisible(struct armor_lines *lines, uint8_t character)
{
	uint8_t before = lines->escape;

	if (character == ESCAPE)
		lines->escape = AFTER_ESCAPE;
	else if (before == AFTER_ESCAPE && character == '[')
		lines->escape = IN_SEQUENCE;
	else if (before != IN_SEQUENCE || character >= '@' || character < ' ')
		lines->escape = OUTSIDE_SEQUENCE;
	return character != '\n' && (character < ' ' || before != OUTSIDE_SEQUENCE);
}

bool armor_lines_take(struct armor_lines *lines, uint8_t character, uint8_t line[ARMOR_LINE_BYTES])
{
	lines->characters++;
	if (is_invisible(lines, character))
		return false;

	const char *digit = strchr(armor_digits, character);

	if (digit) {
		add_digit(lines, (uint8_t)(digit - armor_digits));
		return false;
	}

	bool whole = character == ARMOR_CLOSE && close_line(lines, line);
	/* Within a message that has split a line, a brace is the message's. */
	bool opens = character == ARMOR_OPEN && (!lines->piece_count || lines->piece_grows);

	lines->tail.size = 0;
	lines->piece_grows = false;
	if (opens)
		lines->piece_count = 0;
	if (opens || (character == '\n' && lines->piece_count))
		start_piece(lines);
	return whole;
}
