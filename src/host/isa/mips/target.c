/* 32-bit MIPS with the o32 ABI, in both byte orders. */
#include <capstone/capstone.h>

#include "host/isa/mips/private.h"
#include "host/isa/reader.h"
#include "host/isa/stub.h"

#define WORDS_TO_JUDGE 8
#define LONGEST_PADDING 16
#define NEAR (256 * KIB)

/* In e_flags: microMIPS, which has the odd addresses in place of MIPS16; n32; and the ISA level. */
#define FLAG_MICROMIPS 0x02000000
#define FLAG_N32 0x20
#define LEVEL_RELEASE_6 9

static const struct landmark landmarks[] = {
	/* li v0, 4119 or 4193; syscall */
	{ LANDMARK_CODE("\x17\x10\x02\x24\x0c\0\0\0"), .context = 32 },
	{ LANDMARK_CODE("\x61\x10\x02\x24\x0c\0\0\0"), .context = 184 },
	/* lw t9, 0(sp); jalr t9, with lw a0, 4(sp) before it or in its slot */
	{ LANDMARK_CODE("\0\0\xb9\x8f\x04\0\xa4\x8f\x09\xf8\x20\x03\0\0\0\0"),
	  .kind = LANDMARK_THREAD_START },
	{ LANDMARK_CODE("\0\0\xb9\x8f\x09\xf8\x20\x03\x04\0\xa4\x8f"),
	  .kind = LANDMARK_THREAD_START },
};

/* The pc, then all registers but zero and the kernel's two. */
static const uint8_t context[] = {
	MIPS_PC,     NO_REGISTER, 1,	   2,	    3,	     4,	      5,  6,  7,
	8,	     9,		  10,	   11,	    12,	     13,      14, 15, 16,
	17,	     18,	  19,	   20,	    21,	     22,      23, 24, 25,
	NO_REGISTER, NO_REGISTER, MIPS_GP, MIPS_SP, MIPS_S8, MIPS_RA,
};

static void execute(struct machine *machine, const uint8_t *code, struct instruction *out)
{
	(out->address & 1 ? mips16_execute : mips32_execute)(machine, code, out);
}

/* Of MIPS16's instructions, only JAL and one with the prefix EXTEND have four bytes. */
static unsigned own_length(const struct code_source *source, uint64_t address, bool is_compact)
{
	uint32_t opcode = code_peek(source, address, 2) >> 11;

	return !is_compact || opcode == 0x03 || opcode == 0x1e ? 4 : 2;
}

/* Release 6 gives many opcodes new meanings. */
static bool knows_code(uint32_t elf_flags)
{
	return !(elf_flags & (FLAG_MICROMIPS | FLAG_N32)) && elf_flags >> 28 < LEVEL_RELEASE_6;
}

/* JR, B, JALR T9, BAL or a near J: other code may follow its delay slot. */
static bool may_end(uint32_t word, uint64_t address)
{
	if (word >> 26 == 2)
		return mips_region_target(address, field(word, 0, 26)) - address + NEAR < 2 * NEAR;
	return (word & 0xfc1fffff) == 8 || word >> 16 == 0x1000 || word == MIPS_JALR_T9 ||
	       word >> 16 == 0x0411;
}

/* Two words in three of MIPS16 code are no MIPS32 instruction. */
static bool looks_compact(const struct code_source *source, uint64_t address)
{
	uint64_t end = address + 4 * WORDS_TO_JUDGE;

	for (; address < end; address += 4) {
		uint32_t word = code_peek(source, address, 4);

		if (address % 4 || !mips32_is_valid(word))
			return true;
		if (may_end(word, address))
			end = min_u64(end, address + 8);
	}
	return false;
}

static void restart(struct instruction_reader *reader, struct bytes code, uint64_t address)
{
	(void)code;
	reader->is_compact = looks_compact(reader->source, address);
}

static bool ends_function(const struct code_source *source, uint64_t address)
{
	bool is_compact = address & 1;
	uint64_t next = address - is_compact;

	for (; next - address + 1 < LONGEST_PADDING; next += 2) {
		uint32_t half = code_peek(source, next, 2);

		if (next % 4 == 0 &&
		    (mips32_is_entry(source, next) || mips16_is_entry(source, next) ||
		     (is_compact && mips16_is_literal(source, next))))
			return true;
		if (half && half != MIPS16_NOP)
			break;
	}
	return false;
}

/* LUI or a load through gp, and an ADDIU, a load or a store that goes on from its result. */
static uint32_t without_address(uint32_t word, uint32_t *page_registers)
{
	unsigned opcode = word >> 26, base = field(word, 21, 5);
	bool has_offset = opcode == 9 || word >> 31;

	if (opcode == 0x0f || (has_offset && base == MIPS_GP))
		*page_registers |= 1U << field(word, 16, 5);
	else if (!has_offset || !field(*page_registers, base, 1))
		return word;
	return word & 0xffff0000;
}

/* In .MIPS.stubs: lw t9, LOADER(gp); move t7, ra; [lui t8, HIGH;] jalr t9; li or ori t8, SYMBOL */
static size_t decode_lazy_stub(struct stub *stub)
{
	uint32_t word = cursor_u32(&stub->code);
	bool is_long = word >> 16 == 0x3c18;

	stub->symbol = is_long ? word << 16 : 0;
	if ((is_long ? cursor_u32(&stub->code) : word) != MIPS_JALR_T9)
		return 0;
	stub->symbol |= field(cursor_u32(&stub->code), 0, 16);
	return is_long ? 20 : 16;
}

static size_t decode_stub(struct stub *stub)
{
	uint32_t first = cursor_u32(&stub->code), second = cursor_u32(&stub->code);

	if (first == 0x8f998010 && mips_is_move(second, MIPS_T7, MIPS_RA))
		return decode_lazy_stub(stub);
	/* lui t7, HIGH; lw t9, LOW(t7); jr t9; addiu t8, t7, LOW */
	if (first >> 16 == 0x3c0f && second >> 16 == 0x8df9) {
		stub->slot = (uint32_t)((first << 16) + sign_extend(second, 16));
		return 16;
	}
	/* MIPS16: lw v0, SLOT; lw v1, 0(v0); move t8, v0; jr v1; move t9, v1; nop; an address */
	if (first != (stub->code.big_endian ? 0xb2039a60 : 0x9a60b203))
		return 0;
	cursor_u32(&stub->code);
	stub->slot = cursor_u32(&stub->code);
	stub->is_compact = true;
	return 16;
}

/* No frame record chains MIPS frames. A frame pointer only stands in for a moving stack pointer. */
/* clang-format off */
#define TARGET(is_big) { \
	.word_size = 4, \
	.big_endian = (is_big), \
	.pc = MIPS_PC, \
	.sp = MIPS_SP, \
	.frame_pointer = MIPS_S8, \
	.link = MIPS_RA, \
	.preserved = 0xff << MIPS_S0 | 1 << MIPS_SP | 1 << MIPS_S8, \
	.code_alignment = 2, \
	.longest_call = 8, \
	.usual_call = 8, \
	.capstone = { CAPSTONE(CS_ARCH_MIPS, CS_MODE_MIPS32 | ((is_big) ? CS_MODE_BIG_ENDIAN : 0)) }, \
	.own_length = own_length, \
	.execute = execute, \
	.landmarks = landmarks, \
	.landmark_count = COUNT_OF(landmarks), \
	.context = context, \
	.context_count = COUNT_OF(context), \
	.context_slot = 8, \
	.decode_stub = decode_stub, \
	.stub_alignment = 4, \
	.stub_section = ".MIPS.stubs", \
	.has_light_system_calls = true, \
	.isa_bit = 1, \
	.samples_have_isa_bit = true, \
	.compact_frame_pointer = MIPS_S1, \
	.looks_compact = looks_compact, \
	.has_predication = true, \
	.ends_function = ends_function, \
	.knows_code = knows_code, \
	.restart = restart, \
	.without_address = without_address, \
}
/* clang-format on */

const struct unwind_target unwind_mips = TARGET(true);
const struct unwind_target unwind_mipsel = TARGET(false);
