#include "host/module/code/disassembly.h"

#include <inttypes.h>

#include "base/byte_order.h"
#include "base/text.h"
#include "host/isa/disassembler.h"
#include "host/module/image/image_target.h"

#define WORD 4 /* the unit of data, and of code whose instructions have no known lengths */

struct disassembly {
	const struct function_code *code;
	bool can_read;
	struct instruction_reader reader;
	struct disassembler *sets[2]; /* the second is for the compact one */
	bool slot_is_next;
	struct spelled_instruction spelled;
};

static void spell_data(struct disassembly *run, struct disassembled *item)
{
	size_t size = WORD;

	while (size > item->bytes.size || item->address % size)
		size /= 2;
	item->bytes.size = size;
	item->is_data = true;
	text_format(run->spelled.text, sizeof(run->spelled.text), ".%s 0x%0*" PRIx64,
		    size == 4	? "word"
		    : size == 2 ? "short"
				: "byte",
		    (int)(2 * size),
		    (uint64_t)number_load(item->bytes.data, (unsigned)size,
					  run->code->source.big_endian));
}

static void spell_bytes(struct disassembly *run, struct disassembled *item, size_t length)
{
	item->bytes.size = min_size(item->bytes.size, min_size(length, LONGEST_INSTRUCTION));
	item->is_unknown = true;
	for (size_t i = 0; i < item->bytes.size; i++)
		text_format(run->spelled.text + 3 * i, 4, "%02x ", item->bytes.data[i]);
	run->spelled.text[3 * item->bytes.size - 1] = '\0';
}

/* perflet's own reader knows the length and the target also where capstone knows neither. */
static void spell_instruction(struct disassembly *run, struct disassembled *item, bool is_compact)
{
	const struct unwind_target *target = run->reader.target;
	struct disassembler *set = run->sets[is_compact];
	struct read_instruction read;

	run->reader.is_compact = is_compact;
	instruction_reader_next(&run->reader, item->bytes, item->address, &read);

	size_t length = target->own_length
				? target->own_length(&run->code->source, item->address, is_compact)
				: read.step.length;

	if (read.step.flow == CODE_CALL || read.step.flow == CODE_JUMP)
		item->goes_to = read.step.target;
	item->reads = read.step.data;
	item->is_delay_slot = run->slot_is_next;
	run->slot_is_next = read.step.length > length;
	if (set &&
	    disassembler_spell(set, item->bytes, item->address, item->goes_to, &run->spelled))
		item->bytes.size = run->spelled.length;
	else
		spell_bytes(run, item, length);
}

void disassembly_run(const struct function_code *code, disassembly_taker *take, void *context)
{
	struct disassembly run = { .code = code };
	bool is_guess;
	uint8_t *kinds = code_kinds_find(code, &is_guess);
	size_t size = code->span.bytes.size;

	run.can_read =
		image_target(code->image) &&
		instruction_reader_start(&run.reader, elf_image_arch(code->image), &code->source);
	for (size_t i = 0; i < COUNT_OF(run.sets) && run.can_read; i++)
		run.sets[i] = disassembler_open(run.reader.target, i);
	for (size_t at = 0, end = 0; at < size;) {
		while (end < size && (end <= at || kinds[end] == kinds[at]))
			end++;

		struct disassembled item = { .address = code->span.address + at,
					     .bytes = { code->span.bytes.data + at, end - at },
					     .text = run.spelled.text,
					     .set_is_guessed = is_guess };

		if (kinds[at] == KIND_DATA)
			spell_data(&run, &item);
		else if (run.can_read)
			spell_instruction(&run, &item,
					  kinds[at] == KIND_COMPACT_SET &&
						  run.reader.target->isa_bit);
		else
			spell_bytes(&run, &item, WORD);
		take(context, &item);
		at += item.bytes.size;
	}
	for (size_t i = 0; i < COUNT_OF(run.sets); i++)
		disassembler_close(run.sets[i]);
	free(kinds);
}
