#include "arch/x86/instruction.h"

/*
 * What follows each opcode. m: ModRM. b, w: an immediate of 1 or 2 bytes. z: of 2 or 4, by operand
 * size. v: of 2, 4 or 8. B, W, Z: ModRM and b, w or z. a: an address. e: 3 bytes. g: ModRM, and for
 * TEST an immediate. p, P: it is a prefix; P is an odd one. x: no such instruction.
 */
static const char one_byte_forms[] = "mmmmbz..mmmmbz.xmmmmbz..mmmmbz.."
				     "mmmmbzP.mmmmbzP.mmmmbzP.mmmmbzP."
				     "................................"
				     "..mmppppzZbB....bbbbbbbbbbbbbbbb"
				     "BZBBmmmmmmmmmmmm..........x....."
				     "aaaa....bz......bbbbbbbbvvvvvvvv"
				     "BBw.mmBZe.w..b..mmmmbb..mmmmmmmm"
				     "bbbbbbbbzzxb....P.pp..gg......mm";
static const char two_byte_forms[] = "mmmmx.....x.xm.Bmmmmmmmmmmmmmmmm"
				     "xxxxxxxxmmmmmmmm......x.xxxxxxxx"
				     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
				     "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmm"
				     "...mBmmm...mBmmmmmmmmmmmmmBmmmmm"
				     "mmBmBBBm........mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";
_Static_assert(sizeof(one_byte_forms) == 257 && sizeof(two_byte_forms) == 257, "one per opcode");

/* By a vector prefix's map. All opcodes of a map have one form, but for those of map 1. */
static const char vector_forms[] = "xxmBxmmxBmZxxxxx";

unsigned x86_register(const struct x86_instruction *op, unsigned low_bits, unsigned rex_bit)
{
	static const uint8_t numbers_64[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	if (op->rex & rex_bit)
		return 8 + (low_bits & 7);
	return op->is_64 ? numbers_64[low_bits & 7] : low_bits & 7;
}

static int32_t read_signed(struct cursor *in, unsigned size)
{
	uint32_t value = (uint32_t)cursor_number(in, size);

	return (int32_t)code_signed(value, size && size < 4 ? 8 * size : 32);
}

static void read_operands(struct cursor *in, struct x86_instruction *op)
{
	uint8_t byte = cursor_u8(in);
	unsigned mode = byte >> 6, base = byte & 7;

	op->extension = code_bits(byte, 3, 3);
	op->reg = x86_register(op, op->extension, REX_R);
	if (mode == 3) {
		op->direct = x86_register(op, base, REX_B);
		return;
	}
	if (op->narrow_address && !op->is_64) {
		cursor_take(in, mode == 0 && base == 6 ? 2 : mode);
		return;
	}
	op->relative = op->is_64 && mode == 0 && base == 5;
	if (base == 4) {
		byte = cursor_u8(in);
		base = byte & 7;
		op->indexed = code_bits(byte, 3, 3) != 4 || (op->rex & REX_X);
	}
	op->absolute = mode == 0 && base == 5;
	op->displacement = read_signed(in, mode == 2 || op->absolute ? 4 : mode);
	if (!op->indexed && !op->absolute)
		op->base = x86_register(op, base, REX_B);
}

static char read_vector_opcode(struct cursor *in, uint8_t prefix, struct x86_instruction *op)
{
	unsigned map = cursor_u8(in) & (prefix == 0x62 ? 7 : 15);

	cursor_take(in, prefix == 0xc5 ? 0 : prefix == 0x62 ? 2 : 1);
	op->opcode = X86_VECTOR + cursor_u8(in);
	return (char)(prefix == 0xc5 || map == 1 ? two_byte_forms[op->opcode - X86_VECTOR]
						 : vector_forms[map]);
}

/* These bytes were instructions first. They are prefixes where such an operand cannot be. */
static bool is_vector_prefix(uint8_t byte, uint8_t next, bool is_64)
{
	if (byte == 0x8f)
		return next & 0x18;
	return (byte == 0xc4 || byte == 0xc5 || byte == 0x62) && (is_64 || next >= 0xc0);
}

/* Returns the opcode's form. */
static char read_opcode(struct cursor *in, struct x86_instruction *op)
{
	uint8_t byte = cursor_u8(in);

	for (; (one_byte_forms[byte] | 0x20) == 'p' || (op->is_64 && byte >> 4 == 4);
	     byte = cursor_u8(in)) {
		op->narrow_operand |= byte == 0x66;
		op->narrow_address |= byte == 0x67;
		op->no_track |= byte == 0x3e;
		op->repeats |= byte == 0xf2;
		op->odd_prefix |= one_byte_forms[byte] == 'P';
		op->rex = byte >> 4 == 4 ? byte : 0;
	}
	if (in->left && is_vector_prefix(byte, *in->next, op->is_64))
		return read_vector_opcode(in, byte, op);
	if (byte == 0xd5 && op->is_64)
		return 'x'; /* the prefix of APX */
	if (byte != 0x0f) {
		op->opcode = byte;
		return one_byte_forms[byte];
	}
	byte = cursor_u8(in);
	if (byte == 0x38 || byte == 0x3a) {
		op->opcode = X86_THREE_BYTE + cursor_u8(in);
		return byte == 0x3a ? 'B' : 'm';
	}
	op->opcode = X86_TWO_BYTE + byte;
	if (byte == 0x78 && (op->narrow_operand || op->repeats))
		return 'W'; /* EXTRQ and INSERTQ */
	return two_byte_forms[byte];
}

static unsigned immediate_size(const struct x86_instruction *op, char form)
{
	unsigned operand_size = op->narrow_operand && !(op->rex & REX_W) ? 2 : 4;

	switch (form | 0x20) {
	case 'b':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'z':
		return operand_size;
	case 'v':
		return op->rex & REX_W ? 8 : operand_size;
	case 'a':
		return (op->is_64 ? 8U : 4U) >> op->narrow_address;
	case 'g':
		return op->extension > 1 ? 0 : op->opcode & 1 ? operand_size : 1;
	default:
		return 0;
	}
}

bool x86_parse(struct cursor *in, bool is_64, struct x86_instruction *op)
{
	size_t size = in->left;

	*op = (struct x86_instruction){ .is_64 = is_64,
					.reg = ARCH_NO_REGISTER,
					.direct = ARCH_NO_REGISTER,
					.base = ARCH_NO_REGISTER };

	char form = read_opcode(in, op);

	if (form == 'm' || form == 'g' || (form >= 'A' && form <= 'Z'))
		read_operands(in, op);
	op->immediate = read_signed(in, immediate_size(op, form));
	return form != 'x' && size - in->left <= X86_LONGEST;
}
