#include "format/codec/lean/echoes.h"

#include "format/codec/lean/tokens.h"

#define NEEDED_TYPE (PERF_SAMPLE_TIME | PERF_SAMPLE_RAW)
#define ECHO_TYPE                                                                                  \
	(NEEDED_TYPE | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_CPU |                \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT)

void echoes_reset(struct echoes *echoes)
{
	if (echoes->is_used)
		memset(echoes, 0, sizeof(*echoes));
}

/* False for a sample that can have no echo. */
static bool condense(struct echoed *out, const struct coded_event *event,
		     const struct sample *sample)
{
	uint64_t type = event->layout.sample_type;

	if ((type & NEEDED_TYPE) != NEEDED_TYPE || (type & ~(uint64_t)ECHO_TYPE) ||
	    sample->raw.size > ECHO_RAW_SIZE || !sample->raw.size || sample->rest.size)
		return false;
	*out = (struct echoed){ .type = type,
				.identifier = sample->identifier,
				.address = sample->address,
				.event = event->index,
				.pid = sample->pid,
				.tid = sample->tid,
				.cpu = sample->cpu,
				.cpu_reserved = sample->cpu_reserved,
				.misc = sample->misc,
				.raw_size = (uint16_t)sample->raw.size };
	memcpy(out->raw, sample->raw.data, sample->raw.size);
	return true;
}

static bool is_same(const struct echoed *a, const struct echoed *b)
{
	size_t words = 0;

	/* A word at a time, since musl's memcmp() takes a byte. */
	for (const size_t *left = (const void *)a, *right = (const void *)b;
	     words < sizeof(*a) / sizeof(*left) && left[words] == right[words];)
		words++;
	return words == sizeof(*a) / sizeof(size_t);
}

enum item echoes_choose(struct echoes *echoes, const struct coded_event *event,
			const struct sample *sample, unsigned *slot)
{
	struct echoed wanted;

	if (!condense(&wanted, event, sample))
		return ITEM_SAMPLE;

	uint32_t hash = wanted.cpu + (uint32_t)wanted.address;

	for (size_t i = 0; i < sample->raw.size / 4; i++)
		hash = hash * 33 + wanted.raw[i];

	struct echo_slot *pair = &echoes->slots[scatter(hash) >> (32 - ECHO_BITS) & ~1U];
	bool is_first = is_same(&pair[0].sample, &wanted);
	bool is_echo = is_first || is_same(&pair[1].sample, &wanted);
	bool takes_second = is_echo ? !is_first : pair[0].is_recent;

	pair[0].is_recent = !takes_second;
	*slot = (unsigned)(pair - echoes->slots) + takes_second;
	return is_echo ? ITEM_ECHO : ITEM_ECHOED_SAMPLE;
}

static void advance(struct echoes *echoes, unsigned number, const struct sample *sample)
{
	struct echo_slot *slot = &echoes->slots[number];

	slot->step = sample->time - echoes->last_time;
	slot->weight = slot->sample.type & PERF_SAMPLE_WEIGHT ? sample->weight : 0;
	echoes->last_time = sample->time;
	echoes->last_slot = echoes->slots[echoes->last_slot].next = (uint8_t)number;
	echoes->is_used = true;
}

bool code_echoed_slot(struct echoes *echoes, struct bit_coder *coder, unsigned slot,
		      const struct coded_event *event, const struct sample *sample)
{
	slot = code_plain(coder, ECHO_BITS, slot) % COUNT_OF(echoes->slots);
	if (!condense(&echoes->slots[slot].sample, event, sample))
		return false;
	advance(echoes, slot, sample);
	return true;
}

bool code_echo(struct echoes *echoes, struct bit_coder *coder, unsigned slot,
	       struct coded_event *event, struct sample *sample)
{
	unsigned last = echoes->last_slot, expected = echoes->slots[last].next;

	slot = code_tree(coder, context_with(CONTEXT_ECHO, 4 * last), 1, slot == expected)
		       ? expected
		       : code_tree(coder, context_with(CONTEXT_ECHO, 3), ECHO_BITS, slot);

	const struct echo_slot *kept = &echoes->slots[slot];
	const struct echoed *same = &kept->sample;

	if (coder->decoding) {
		*event = (struct coded_event){ .index = same->event,
					       .layout.sample_type = same->type };
		*sample = (struct sample){ .type = same->type,
					   .identifier = same->identifier,
					   .address = same->address,
					   .pid = same->pid,
					   .tid = same->tid,
					   .cpu = same->cpu,
					   .cpu_reserved = same->cpu_reserved,
					   .misc = same->misc,
					   .raw = { (const uint8_t *)same->raw, same->raw_size } };
	}
	sample->time = code_near(coder, context_with(CONTEXT_ECHO, 4 * slot + 1),
				 echoes->last_time + kept->step, sample->time);
	if (same->type & PERF_SAMPLE_WEIGHT)
		sample->weight = code_near(coder, context_with(CONTEXT_ECHO, 4 * slot + 2),
					   kept->weight, sample->weight);
	advance(echoes, slot, sample);
	return same->type;
}
