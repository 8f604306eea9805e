#include "cmd/host/top/keys.h"

/* xterm's forms in both its cursor modes, the Linux console's, rxvt's and screen's. */
static int key_of_sequence(unsigned number, uint8_t last)
{
	static const struct {
		uint8_t last;
		uint8_t number; /* 0 for any: it then tells of Shift or Ctrl */
		int key;
	} sequences[] = {
		{ 'A', 0, KEY_UP },	  { 'B', 0, KEY_DOWN },	     { 'C', 0, KEY_RIGHT },
		{ 'D', 0, KEY_LEFT },	  { 'H', 0, KEY_HOME },	     { 'F', 0, KEY_END },
		{ 'Z', 0, KEY_BACK_TAB }, { 'M', 0, '\n' },	     { '~', 1, KEY_HOME },
		{ '~', 7, KEY_HOME },	  { '~', 4, KEY_END },	     { '~', 8, KEY_END },
		{ '~', 5, KEY_PAGE_UP },  { '~', 6, KEY_PAGE_DOWN },
	};

	for (size_t i = 0; i < COUNT_OF(sequences); i++) {
		if (sequences[i].last == last &&
		    (!sequences[i].number || sequences[i].number == number))
			return sequences[i].key;
	}
	return KEY_NONE;
}

/* A sequence has digits and punctuation, and ends with a byte from '@' on. */
static int take_in_sequence(struct key_reader *reader, uint8_t byte)
{
	if (byte >= '@') {
		reader->state = BETWEEN_KEYS;
		return key_of_sequence(reader->number, byte);
	}
	reader->number_ended |= byte < '0' || byte > '9' || reader->number > UINT8_MAX;
	if (!reader->number_ended)
		reader->number = 10 * reader->number + (byte - '0');
	return KEY_NONE;
}

void key_reader_take(struct key_reader *reader, uint8_t byte, int keys[2])
{
	bool follows_escape = reader->state == AFTER_ESCAPE || reader->state == AFTER_LONE_ESCAPE;

	keys[0] = keys[1] = KEY_NONE;
	if (follows_escape && (byte == '[' || byte == 'O')) {
		*reader = (struct key_reader){ .state = IN_SEQUENCE };
	} else if (reader->state == IN_SEQUENCE && byte >= ' ') {
		keys[0] = take_in_sequence(reader, byte);
	} else {
		keys[0] = reader->state == AFTER_ESCAPE ? KEY_ESCAPE : KEY_NONE;
		keys[1] = byte == KEY_ESCAPE ? KEY_NONE : byte;
		reader->state = byte == KEY_ESCAPE ? AFTER_ESCAPE : BETWEEN_KEYS;
	}
}

int key_reader_give_up(struct key_reader *reader)
{
	reader->state = AFTER_LONE_ESCAPE;
	return KEY_ESCAPE;
}
