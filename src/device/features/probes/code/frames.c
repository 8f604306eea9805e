#include "device/features/probes/code/frames.h"

#define DISTANCE_OF_4_BYTES 0x1b /* DW_EH_PE_pcrel | DW_EH_PE_sdata4 */
#define GO_MAGIC 0xfffffff0	 /* of Go 1.18; that of 1.20 is one more */
#define MOST_REMEMBERED 8

/* Returns the CIE's unit of code, or 0 if its FDEs are not written as compilers write them. */
static unsigned read_common_entry(struct cursor in)
{
	cursor_take(&in, 9); /* length, id and version */

	const char *augmentation = cursor_string(&in);
	unsigned step = (unsigned)cursor_varint(&in);

	cursor_varint(&in); /* the unit of data */
	cursor_varint(&in); /* the return address's column */
	/* The encoding of addresses is the last of the data. A signal's FDE starts a byte early. */
	cursor_take(&in, cursor_varint(&in) - 1);
	return *augmentation == 'z' && !strchr(augmentation, 'S') &&
			       cursor_u8(&in) == DISTANCE_OF_4_BYTES
		       ? step
		       : 0;
}

/* A static program has no sorted index of .eh_frame, so this reads the table itself. */
bool frames_find(const struct code_image *image, unsigned long address, struct frame_entry *entry)
{
	struct cursor table = image_at(image, image->frames.start, 0);
	const uint8_t *first = table.next;

	*entry = (struct frame_entry){ 0 };
	table.left = (size_t)min_u64(table.left, image->frames.size);
	for (uint32_t size; (size = cursor_u32(&table)) && size <= table.left;) {
		unsigned long at = image->frames.start + (unsigned long)(table.next - first);
		struct cursor in =
			cursor_in_order(cursor_take(&table, size), size, table.big_endian);
		uint32_t to_common = cursor_u32(&in);
		unsigned long start = at + 4 + code_signed(cursor_u32(&in), 32);
		struct code_extent code = { start, cursor_u32(&in) };

		if (to_common && entry->step) {
			entry->next = start;
			break;
		}
		if (to_common && range_holds(code, address) &&
		    (entry->step = read_common_entry(image_at(image, at - to_common, 0)))) {
			cursor_take(&in, cursor_varint(&in));
			entry->code = code;
			entry->rules = in;
		}
	}
	return entry->step;
}

bool frames_find_in_go(const struct code_image *image, unsigned long address,
		       struct code_extent *code)
{
	enum {
		COUNT,
		TEXT = 2,
		FUNCTIONS = 7,
		WORDS
	};
	struct cursor in = image_at(image, image->go_table.start, 0);
	unsigned long header[WORDS];

	if (!image->go_table.size || (cursor_u32(&in) & ~1U) != GO_MAGIC)
		return false;
	cursor_u32(&in);
	for (size_t i = 0; i < WORDS; i++)
		header[i] = (unsigned long)cursor_number(&in, image->binary->elf.word_size);
	in = image_at(image, image->go_table.start + header[FUNCTIONS], 0);

	/* Where a relocation gives the start of the code, the file may hold zero. */
	unsigned long base = header[TEXT] ? header[TEXT] : image->text.start;
	unsigned long start = base + cursor_u32(&in);

	while (header[COUNT]-- && in.left) {
		cursor_u32(&in);
		*code = (struct code_extent){ start, base + cursor_u32(&in) - start };
		if (range_holds(*code, address))
			return true;
		start += code->size;
	}
	return false;
}

/*
 * The operands of each DW_CFA_ instruction below 0x17. n: a number. b: a block. r, o: the new
 * register or offset of the base. 1, 2, 4: a distance of so many bytes. !: it is not understood.
 */
static const char operands[][3] = { "",	  "!", "1", "2", "4",  "nn", "n", "n", "n",  "nn", "",	"",
				    "ro", "r", "o", "b", "nb", "nn", "!", "!", "nn", "nn", "nb" };

enum {
	CFA_REMEMBER = 0x0a,
	CFA_RESTORE = 0x0b,
	CFA_BY_EXPRESSION = 0x0f,
	CFA_SIGNS_RETURN_ADDRESS = 0x2d,
	CFA_ARGUMENTS_SIZE = 0x2e,
	CFA_ADVANCE = 1, /* these two are in the upper two bits */
	CFA_SAVES = 2,
};

static const char *operands_of(uint8_t code)
{
	if (code < COUNT_OF(operands))
		return operands[code];
	if (code >> 6 == CFA_SAVES || code == CFA_ARGUMENTS_SIZE)
		return "n";
	return code >> 6 || code == CFA_SIGNS_RETURN_ADDRESS ? "" : "!";
}

/* Returns how many units of code the instruction advances. */
static uint32_t run_rule(struct cursor *in, uint8_t code, struct frame_base *base)
{
	for (const char *kind = operands_of(code); *kind; kind++) {
		if (*kind == '!')
			cursor_spoil(in);
		else if (*kind <= '4')
			return (uint32_t)cursor_number(in, (size_t)(*kind - '0'));

		uint32_t number = (uint32_t)cursor_varint(in);

		if (*kind == 'r')
			base->base = number;
		else if (*kind == 'o')
			base->offset = (int32_t)number;
		else if (*kind == 'b')
			cursor_take(in, number);
	}
	if (code == CFA_BY_EXPRESSION)
		base->base = ARCH_NO_REGISTER;
	return code >> 6 == CFA_ADVANCE ? code & 0x3f : 0;
}

enum frame_state_kind frames_state(const struct code_image *image, const struct frame_entry *entry,
				   unsigned long address, struct frame_base *base)
{
	const struct arch *arch = image->binary->arch;
	const struct frame_base bare = { arch_register_by_perf(arch, arch->sp)->dwarf,
					 arch->link == ARCH_NO_REGISTER ? arch->word_size : 0 };
	struct frame_base remembered[MOST_REMEMBERED];
	struct cursor in = entry->rules;
	unsigned depth = 0;

	*base = bare;
	for (unsigned long at = entry->code.start; in.left && at <= address;) {
		uint8_t code = cursor_u8(&in);

		at += (unsigned long)entry->step * run_rule(&in, code, base);
		if (code == CFA_REMEMBER && depth < MOST_REMEMBERED)
			remembered[depth++] = *base;
		else if (code == CFA_RESTORE && depth)
			*base = remembered[--depth];
		else if (code == CFA_REMEMBER || code == CFA_RESTORE)
			cursor_spoil(&in);
	}
	if (!range_holds(entry->code, address) || cursor_overran(&in))
		return FRAME_UNKNOWN;
	return base->base == bare.base && base->offset == bare.offset ? FRAME_NONE : FRAME_MADE;
}
