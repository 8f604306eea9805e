#include "host/module/dwarf/line_sequences.h"

#include <dwarf.h>

#include "base/sort.h"
#include "base/text.h"

#define LONG_FORMAT 0xffffffff

bool line_sequences_overlap(Dwarf_Die *unit, uint64_t lowest)
{
	Dwarf_Addr last_end = 0, address;
	Dwarf_Lines *lines;
	size_t count;

	if (dwarf_getsrclines(unit, &lines, &count) != 0)
		return false;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(lines, i);
		bool ends;

		if (dwarf_lineendsequence(row, &ends) != 0 || !ends ||
		    dwarf_lineaddr(row, &address) != 0)
			continue;
		if (address == last_end && address > lowest)
			return true;
		last_end = address;
	}
	return false;
}

struct line_program {
	struct cursor code;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t first_special;
	const uint8_t *operand_counts; /* of the opcodes from 1 up to `first_special` */
	struct line_row row;
};

static bool read_program_header(struct cursor in, struct line_program *program)
{
	uint64_t length = cursor_u32(&in);
	size_t offset_size = length == LONG_FORMAT ? 8 : 4;
	struct bytes table = cursor_bytes(&in, length == LONG_FORMAT ? cursor_u64(&in) : length);

	in = cursor_in_order(table.data, table.size, in.big_endian);

	uint16_t version = cursor_u16(&in);

	cursor_take(&in, version >= 5 ? 2 : 0); /* the sizes of addresses and selectors */
	length = cursor_number(&in, offset_size);
	program->code = in;
	cursor_take(&program->code, length);
	program->instruction_size = cursor_u8(&in);
	cursor_take(&in, version >= 4 ? 2 : 1); /* operations in an instruction; is_stmt */
	program->line_base = (int8_t)cursor_u8(&in);
	program->line_range = cursor_u8(&in);
	program->first_special = cursor_u8(&in);
	program->operand_counts = cursor_take(&in, program->first_special - 1U);
	return !cursor_overran(&in) && program->line_range;
}

static void end_sequence(struct line_sequences *sequences, uint64_t end)
{
	size_t number = sequences->starts.count - 1, first = sequences->starts.items[number];

	if (first == sequences->rows.count)
		return;
	*VECTOR_ADD(&sequences->by_address.ranges) =
		(struct indexed_range){ sequences->rows.items[first].address, end, number };
	*VECTOR_ADD(&sequences->starts) = sequences->rows.count;
}

static void run_extended(struct line_sequences *sequences, struct line_program *program)
{
	struct bytes bytes = cursor_bytes(&program->code, cursor_varint(&program->code));
	struct cursor in = cursor_in_order(bytes.data, bytes.size, program->code.big_endian);
	uint8_t opcode = cursor_u8(&in);

	if (opcode == DW_LNE_set_address) {
		program->row.address = cursor_number(&in, min_size(in.left, sizeof(uint64_t)));
	} else if (opcode == DW_LNE_end_sequence) {
		end_sequence(sequences, program->row.address);
		program->row = (struct line_row){ .file = 1, .line = 1 };
	}
}

static void run_standard(struct line_program *program, uint8_t opcode)
{
	struct line_row *row = &program->row;
	struct cursor *in = &program->code;

	switch (opcode) {
	case DW_LNS_advance_pc:
		row->address += cursor_varint(in) * program->instruction_size;
		break;
	case DW_LNS_const_add_pc:
		row->address += (uint64_t)(255 - program->first_special) / program->line_range *
				program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_u16(in);
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_signed_varint(in);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)cursor_varint(in);
		break;
	default:
		for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
			cursor_varint(in);
	}
}

void line_sequences_read(struct line_sequences *sequences, struct cursor in)
{
	struct line_program program = { .row = { .file = 1, .line = 1 } };

	if (!read_program_header(in, &program))
		return;
	*VECTOR_ADD(&sequences->starts) = 0;
	while (program.code.left) {
		uint8_t opcode = cursor_u8(&program.code);

		if (opcode >= program.first_special) {
			unsigned step = opcode - program.first_special;

			program.row.address +=
				(uint64_t)(step / program.line_range) * program.instruction_size;
			program.row.line += (uint32_t)program.line_base + step % program.line_range;
			*VECTOR_ADD(&sequences->rows) = program.row;
		} else if (opcode == DW_LNS_copy) {
			*VECTOR_ADD(&sequences->rows) = program.row;
		} else if (opcode) {
			run_standard(&program, opcode);
		} else {
			run_extended(sequences, &program);
		}
	}
	range_index_sort(&sequences->by_address);
}

void line_sequences_free(struct line_sequences *sequences)
{
	free(sequences->rows.items);
	free(sequences->starts.items);
	free(sequences->by_address.ranges.items);
}

const char *line_row_file(const struct line_sequences *sequences, const struct line_row *row)
{
	return dwarf_filesrc(sequences->files, row->file, NULL, NULL);
}

/* The last row of a sequence that is not above an address, or with `after` the one after that. */
static const struct line_row *row_at(const struct line_sequences *sequences, size_t number,
				     uint64_t address, bool after)
{
	const size_t *starts = &sequences->starts.items[number];
	const struct line_row *rows = &sequences->rows.items[starts[0]];
	size_t count = starts[1] - starts[0];

	return &rows[min_size(max_size(count_up_to(rows, count, sizeof(*rows), address) + after, 1),
			      count) -
		     1];
}

/* A function's first row is at its declaration, or a few lines below. */
static uint64_t distance_from(const struct line_sequences *sequences, size_t number,
			      Dwarf_Die *function, uint64_t entry)
{
	const struct line_row *row = row_at(sequences, number, entry - 1, true);
	const char *file = line_row_file(sequences, row), *declared_in = dwarf_decl_file(function);
	bool is_elsewhere = file && declared_in &&
			    !text_equal(text_base_name(file), text_base_name(declared_in));
	int line = 0;

	dwarf_decl_line(function, &line);
	return (uint64_t)is_elsewhere << 32 | (uint32_t)(row->line - (uint32_t)line);
}

const struct line_row *line_sequences_find(const struct line_sequences *sequences,
					   Dwarf_Die *function, uint64_t address)
{
	const struct indexed_range *best = range_index_find(&sequences->by_address, address);
	uint64_t least = UINT64_MAX;
	Dwarf_Addr base, entry = 0, end = 0;
	size_t count = 0;
	const struct indexed_range *twins =
		best ? range_index_starting(&sequences->by_address, best->start, &count) : NULL;

	if (count < 2)
		return NULL;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &entry, &end)) > 0;) {
		if (address >= entry && address < end)
			break;
	}
	for (size_t i = 0; i < count && least; i++) {
		uint64_t distance = distance_from(sequences, twins[i].item, function, entry);

		if (address < twins[i].end && distance < least) {
			least = distance;
			best = &twins[i];
		}
	}
	return row_at(sequences, best->item, address, false);
}
