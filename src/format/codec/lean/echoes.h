/*
 * An echo is a small sample that equals an earlier one in all but its time and weight, as most of a
 * scheduler's do. Coding it takes a tenth of the time that the dense coder would.
 */
#ifndef FORMAT_CODEC_LEAN_ECHOES_H
#define FORMAT_CODEC_LEAN_ECHOES_H

#include "format/codec/basics/items.h"
#include "format/codec/lean/bit_coder.h"

#define ECHO_BITS 8
#define ECHO_RAW_SIZE 84

/* What an echo repeats. It has no padding, so that it can be compared as bytes. */
struct echoed {
	uint64_t type;
	uint64_t identifier;
	uint64_t address;
	uint32_t event;
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	uint32_t cpu_reserved;
	uint16_t misc;
	uint16_t raw_size;
	uint32_t raw[ECHO_RAW_SIZE / 4 + 1];
};

struct echo_slot {
	struct echoed sample; /* its type is 0 while the slot is empty */
	uint64_t weight;
	uint64_t step;	/* from the time of the sample before it */
	uint8_t next;	/* the slot that came after it */
	bool is_recent; /* for the encoder: of the two slots that a sample may take */
};

/* All zeros is empty. */
struct echoes {
	uint64_t last_time;
	uint8_t last_slot;
	bool is_used;
	struct echo_slot slots[1 << ECHO_BITS];
};

void echoes_reset(struct echoes *echoes);

/*
 * For the encoder. Gives ITEM_ECHO or ITEM_ECHOED_SAMPLE, and its slot; or ITEM_SAMPLE for one that
 * can have no echo.
 */
enum item echoes_choose(struct echoes *echoes, const struct coded_event *event,
			const struct sample *sample, unsigned *slot);

/* Follows the dense coding of an ITEM_ECHOED_SAMPLE. This and the next give false if malformed. */
bool code_echoed_slot(struct echoes *echoes, struct bit_coder *coder, unsigned slot,
		      const struct coded_event *event, const struct sample *sample);

/* When decoding, `event` and `sample` start as zeros, and the raw data then lies in the slot. */
bool code_echo(struct echoes *echoes, struct bit_coder *coder, unsigned slot,
	       struct coded_event *event, struct sample *sample);

#endif
