/* Picks the lines of an armored recording out of a console log, also those that a message split. */
#ifndef HOST_INPUT_TRANSFER_ARMOR_LINES_H
#define HOST_INPUT_TRANSFER_ARMOR_LINES_H

#include "format/container/armor.h"

#define MOST_PIECES 24

/*
 * The base64 digits that a line of the log starts with. Some may belong to the recording, and the
 * rest to a kernel message.
 */
struct armor_piece {
	size_t size;
	uint8_t digits[ARMOR_LINE_DIGITS];
};

/* Start with zeros. */
struct armor_lines {
	/*
	 * A piece for each line of the log since the latest opening brace. When the array is full,
	 * further lines are taken for other programs' output.
	 */
	struct armor_piece pieces[MOST_PIECES];
	size_t piece_count;
	bool piece_grows;

	struct armor_piece tail; /* the digits that came last */
	uint8_t escape;		 /* how far into a terminal's control sequence the log is */
	uint64_t characters;
	/* Counts the tries at joining pieces, to bound the time that any input takes. */
	uint64_t attempts;
};

/* Takes the log's next character. Returns true if that completes a line whose checksum holds. */
bool armor_lines_take(struct armor_lines *lines, uint8_t character, uint8_t line[ARMOR_LINE_BYTES]);

#endif
