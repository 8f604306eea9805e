/* Turns the bytes that a terminal sends into keys, however the reads divide them. */
#ifndef CMD_HOST_TOP_KEYS_H
#define CMD_HOST_TOP_KEYS_H

#include "base/units.h"

/* Any other key is its byte. */
enum key {
	KEY_NONE = 0,
	KEY_ESCAPE = 0x1b,
	KEY_UP = 0x100,
	KEY_DOWN,
	KEY_RIGHT,
	KEY_LEFT,
	KEY_PAGE_UP,
	KEY_PAGE_DOWN,
	KEY_HOME,
	KEY_END,
	KEY_BACK_TAB,
};

#define KEY_CONTROL(letter) ((letter)&0x1f)

/* The Escape key sends the byte that starts a sequence. It is that key if no more comes so soon. */
#define ESCAPE_PATIENCE (100 * MILLISECOND)

/* All zeros is the start. */
struct key_reader {
	enum {
		BETWEEN_KEYS,
		AFTER_ESCAPE,
		AFTER_LONE_ESCAPE, /* it was taken for the key, but a slow line may bring the rest
				    */
		IN_SEQUENCE,
	} state;
	unsigned number; /* the sequence's first */
	bool number_ended;
};

/* Takes one byte, and gives the keys that it completes: up to two, the rest being KEY_NONE. */
void key_reader_take(struct key_reader *reader, uint8_t byte, int keys[2]);

static inline bool key_reader_waits(const struct key_reader *reader)
{
	return reader->state == AFTER_ESCAPE;
}

/* Call it when the reader has waited for ESCAPE_PATIENCE. Gives the key. */
int key_reader_give_up(struct key_reader *reader);

#endif
