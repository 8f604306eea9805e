#include "host/unwind/tables/entry_copy.h"

#include <dwarf.h>
#include <elf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "host/unwind/stack/stack.h"

#define LONGEST_PROGRAM MIB
#define MOST_REMEMBERED_STATES 64
#define PRIMARY_OPCODE 0xc0
#define NEGATE_RA_STATE_WITH_PC 0x2c

/* The table lies where no stack can be. The code keeps its alignment, which expressions may test.
 */
#define TABLE_ADDRESS 0x100
#define CODE_ADDRESS 0x10000000
#define CODE_ALIGNMENT 4096

/* The file up to the CIE's instructions. The FDE follows those. */
struct __attribute__((packed)) file_start {
	Elf64_Ehdr elf;
	Elf64_Phdr segment;
	struct __attribute__((packed)) {
		uint8_t version_and_encodings[4];
		uint32_t frames;
		uint32_t count;
		uint32_t code_offset;
		uint32_t entry_offset;
	} search;
	struct __attribute__((packed)) {
		uint32_t length;
		uint32_t id;
		uint8_t version;
		char augmentation[3];
		uint8_t code_alignment[2]; /* LEB128, like the next */
		uint8_t data_alignment[2];
		uint8_t return_column;
		uint8_t augmentation_size;
		uint8_t encoding;
	} common;
};

struct __attribute__((packed)) function_start {
	uint32_t length;
	uint32_t to_common;
	uint32_t address;
	uint32_t size;
	uint8_t augmentation_size;
};

/*
 * The operands of the instructions that change a row: `r` is the register that gets a rule, `s` one
 * that it is copied from, `n` another LEB128 number, and `b` a block.
 */
static const char *const operands_of[] = {
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rs",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

struct copying {
	const struct entry_request *request;
	struct entry_copy *copy;
	uint64_t code_alignment;
	uint64_t location; /* of the row that the instructions have come to */
	size_t depth;
	size_t remembered[MOST_REMEMBERED_STATES]; /* the copy's size at each such state */
};

static void append(struct entry_copy *copy, const void *data, size_t size)
{
	VECTOR_RESERVE(&copy->file, copy->file.count + size);
	memcpy(copy->file.items + copy->file.count, data, size);
	copy->file.count += size;
}

static bool note_register(struct copying *job, uint64_t number)
{
	if (number > job->request->target->pc)
		return false;
	job->copy->mentioned |= bit((unsigned)number);
	return true;
}

/* libunwind does not check a register to copy from, and takes the caller's if it has a rule. */
static bool misleads_libunwind(const struct copying *job, uint64_t source)
{
	return source > job->request->target->pc || job->copy->mentioned & bit((unsigned)source);
}

/* Steps over an instruction's operands. False if it is about a register that is not tracked. */
static bool read_operands(struct copying *job, struct cursor *in, const char *operands)
{
	bool is_tracked = true;

	for (; *operands; operands++) {
		if (*operands == 'r')
			is_tracked = note_register(job, cursor_varint(in));
		else if (*operands == 's')
			job->copy->defeats_libunwind |=
				misleads_libunwind(job, cursor_varint(in)) && is_tracked;
		else if (*operands == 'n')
			cursor_varint(in);
		else
			cursor_take(in, cursor_varint(in));
	}
	return is_tracked;
}

/* The copy is little-endian, whatever the table is. */
static void copy_advance(struct copying *job, uint32_t distance)
{
	if (!job->request->with_all_rows)
		return;
	append(job->copy, &(uint8_t){ DW_CFA_advance_loc4 }, 1);
	append(job->copy, &distance, sizeof(distance));
}

/* The copy is at other addresses, so DW_CFA_set_loc becomes an advance. */
static void copy_new_location(struct copying *job, struct cursor *in)
{
	const struct table_entry *entry = job->request->entry;
	uint64_t here = entry->table.address + (uint64_t)(in->next - entry->table.bytes.data);
	/* These are the encodings that compilers use. Another would lead outside the entry. */
	uint64_t location = entry->format == TABLE_DEBUG_FRAME
				    ? cursor_number(in, job->request->target->word_size)
				    : here + (uint64_t)(int32_t)cursor_u32(in);
	uint32_t distance = (uint32_t)((location - job->location) / job->code_alignment);

	if (location < job->location || location > entry->end)
		cursor_spoil(in);
	job->location = location;
	copy_advance(job, distance);
}

/* What lies between remembering a state and restoring it has no bearing on later rows. */
static void follow_state(struct copying *job, struct cursor *in, bool restores)
{
	if (job->depth == (restores ? 0 : MOST_REMEMBERED_STATES))
		cursor_spoil(in);
	else if (!restores)
		job->remembered[job->depth++] = job->copy->file.count;
	else if (job->depth-- && !job->request->with_all_rows)
		job->copy->file.count = job->remembered[job->depth];
}

/* Steps over an instruction, and says whether the copy gets it as it is. */
static bool read_instruction(struct copying *job, struct cursor *in)
{
	uint8_t opcode = cursor_u8(in), low_bits = opcode & ~PRIMARY_OPCODE;
	bool is_wanted = true;
	uint32_t distance;

	switch (opcode & PRIMARY_OPCODE ? opcode & PRIMARY_OPCODE : opcode) {
	case DW_CFA_advance_loc:
		job->location += low_bits * job->code_alignment;
		return job->request->with_all_rows;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		distance = (uint32_t)cursor_number(in, 1U << (opcode - DW_CFA_advance_loc1));
		job->location += distance * job->code_alignment;
		copy_advance(job, distance);
		return false;
	case DW_CFA_set_loc:
		copy_new_location(job, in);
		return false;
	case DW_CFA_remember_state:
	case DW_CFA_restore_state:
		follow_state(job, in, opcode == DW_CFA_restore_state);
		return job->request->with_all_rows;
	case DW_CFA_offset:
		cursor_varint(in);
		return note_register(job, low_bits);
	case DW_CFA_restore:
		return note_register(job, low_bits);
	case DW_CFA_nop:
	case DW_CFA_GNU_window_save: /* on aarch64, of signing: the address's bits show that too */
	case NEGATE_RA_STATE_WITH_PC:
		return false;
	case DW_CFA_GNU_args_size:
		cursor_varint(in);
		return false;
	case DW_CFA_def_cfa_expression:
		is_wanted = !job->request->without_cfa_expressions;
		break;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		job->copy->defeats_libunwind = true;
		break;
	default:
		break;
	}
	if (opcode < COUNT_OF(operands_of) && operands_of[opcode])
		return read_operands(job, in, operands_of[opcode]) && is_wanted;
	cursor_spoil(in);
	return false;
}

static bool copy_program(struct copying *job, struct bytes program)
{
	uint64_t last = job->request->with_all_rows ? UINT64_MAX : job->request->address;
	struct cursor in =
		cursor_in_order(program.data, program.size, job->request->target->big_endian);

	if (program.size > LONGEST_PROGRAM)
		return false;
	job->depth = 0;
	while (in.left && job->location <= last) {
		const uint8_t *start = in.next;

		if (read_instruction(job, &in))
			append(job->copy, start, (size_t)(in.next - start));
	}
	return !cursor_overran(&in);
}

/*
 * Puts the rules that an ABI implies at `offset`, and returns their size: the CFA is the stack
 * pointer, which riscv64's tables rely on, and each mentioned register keeps its value.
 */
static size_t insert_defaults(struct entry_copy *copy, const struct unwind_target *target,
			      size_t offset)
{
	uint8_t rules[3 + 2 * UNWIND_REGISTERS] = { DW_CFA_def_cfa, target->sp, 0 };
	size_t size = 3, rest = copy->file.count - offset;

	/* The highest comes first, so that libdw sizes its row once. */
	for (uint64_t left = copy->mentioned; left; left ^= bit(rules[size - 1])) {
		rules[size++] = DW_CFA_same_value;
		rules[size++] = (uint8_t)(63 - __builtin_clzll(left));
	}
	append(copy, rules, size);
	memmove(copy->file.items + offset + size, copy->file.items + offset, rest);
	memcpy(copy->file.items + offset, rules, size);
	return size;
}

#define TWO_BYTE_LEB128(value)                                                                     \
	{                                                                                          \
		(uint8_t)((value) | 0x80), (uint8_t)((value) >> 7 & 0x7f)                          \
	}

/* `function` is the offset of the FDE in the file. */
static void put_headers(struct entry_copy *copy, const struct entry_request *request,
			const Dwarf_CIE *common, uint32_t function)
{
	const struct table_entry *entry = request->entry;
	const uint32_t search = offsetof(struct file_start, search);
	const uint32_t frames = offsetof(struct file_start, common);
	bool is_whole = request->with_all_rows;
	uint32_t code = CODE_ADDRESS + (is_whole ? entry->start % CODE_ALIGNMENT : 0);
	/* Any machine that libdw knows would do. */
	struct file_start start = {
		.elf = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				      EV_CURRENT },
			 .e_type = ET_EXEC,
			 .e_machine = EM_X86_64,
			 .e_version = EV_CURRENT,
			 .e_phoff = offsetof(struct file_start, segment),
			 .e_ehsize = sizeof(Elf64_Ehdr),
			 .e_phentsize = sizeof(Elf64_Phdr),
			 .e_phnum = 1 },
		.segment = { .p_type = PT_GNU_EH_FRAME,
			     .p_offset = search,
			     .p_vaddr = TABLE_ADDRESS,
			     .p_filesz = frames - search },
		.search = { { 1, DW_EH_PE_udata4, DW_EH_PE_udata4,
			      DW_EH_PE_datarel | DW_EH_PE_sdata4 },
			    .frames = TABLE_ADDRESS + frames - search,
			    .count = 1,
			    .code_offset = code - TABLE_ADDRESS,
			    .entry_offset = function - search },
		.common = { .length = function - frames - sizeof(uint32_t),
			    .version = 1,
			    .augmentation = "zR",
			    .code_alignment = TWO_BYTE_LEB128(common->code_alignment_factor),
			    .data_alignment = TWO_BYTE_LEB128(common->data_alignment_factor),
			    .return_column = (uint8_t)common->return_address_register,
			    .augmentation_size = 1,
			    .encoding = DW_EH_PE_udata4 },
	};
	struct function_start header = {
		.length = (uint32_t)(copy->file.count - function - sizeof(uint32_t)),
		.to_common = function + sizeof(uint32_t) - frames,
		.address = code,
		.size = is_whole ? (uint32_t)(entry->end - entry->start) : 1,
	};

	memcpy(copy->file.items, &start, sizeof(start));
	memcpy(copy->file.items + function, &header, sizeof(header));
	copy->table = (struct elf_span){ { copy->file.items + search, copy->file.count - search },
					 TABLE_ADDRESS };
	copy->address = code + (is_whole ? request->address - entry->start : 0);
}

static bool read_common_entry(const struct entry_request *request, Dwarf_CIE *common)
{
	const struct table_entry *entry = request->entry;
	const unsigned char identity[EI_NIDENT] = {
		[EI_CLASS] = request->target->word_size == 8 ? ELFCLASS64 : ELFCLASS32,
		[EI_DATA] = request->target->big_endian ? ELFDATA2MSB : ELFDATA2LSB,
	};
	Elf_Data table = { .d_buf = (void *)(uintptr_t)entry->table.bytes.data,
			   .d_size = entry->table.bytes.size };
	bool is_eh_frame = entry->format == TABLE_EH_FRAME;
	Dwarf_Off offset = entry->address - entry->table.address, next;
	Dwarf_CFI_Entry found;

	if (dwarf_next_cfi(identity, &table, is_eh_frame, offset, &next, &found) ||
	    dwarf_cfi_cie_p(&found) ||
	    dwarf_next_cfi(identity, &table, is_eh_frame, found.fde.CIE_pointer, &next, &found) ||
	    !dwarf_cfi_cie_p(&found))
		return false;
	*common = found.cie;
	return common->code_alignment_factor && common->code_alignment_factor <= INT8_MAX &&
	       common->data_alignment_factor == (int8_t)common->data_alignment_factor;
}

bool entry_copy_fill(struct entry_copy *copy, const struct entry_request *request)
{
	const struct table_entry *entry = request->entry;
	struct copying job; /* no initializer, which would clear all its states */
	Dwarf_CIE common;
	size_t function;

	job.request = request;
	job.copy = copy;
	job.location = entry->start;
	VECTOR_RESERVE(&copy->file, sizeof(struct file_start));
	copy->file.count = sizeof(struct file_start);
	copy->mentioned = 0;
	copy->defeats_libunwind = false;
	if (entry->end - entry->start > GIB || !read_common_entry(request, &common) ||
	    !note_register(&job, common.return_address_register))
		return false;
	job.code_alignment = common.code_alignment_factor;
	if (!copy_program(&job, (struct bytes){ common.initial_instructions,
						(size_t)(common.initial_instructions_end -
							 common.initial_instructions) }))
		return false;
	function = copy->file.count;
	append(copy, &(struct function_start){ 0 }, sizeof(struct function_start));
	if (!copy_program(&job, entry->instructions))
		return false;
	function += insert_defaults(copy, request->target, sizeof(struct file_start));
	put_headers(copy, request, &common, (uint32_t)function);
	return true;
}
