#include "host/isa/reader.h"

#include "base/byte_order.h"
#include "base/map.h"
#include "host/isa/machine.h"

bool instruction_reader_start(struct instruction_reader *reader, const struct arch *arch,
			      const struct code_source *source)
{
	*reader = (struct instruction_reader){ .arch = arch,
					       .target = unwind_target_of(arch),
					       .source = source };
	reader->is_compact = reader->target && reader->target->isa_bit;
	return reader->target;
}

void instruction_reader_restart(struct instruction_reader *reader, struct bytes code,
				uint64_t address)
{
	if (reader->target->restart)
		reader->target->restart(reader, code, address);
}

bool instruction_reader_decode(struct instruction_reader *reader, struct bytes code,
			       uint64_t address, struct read_instruction *out)
{
	code_decode(reader->arch, cursor_over(code.data, code.size), (unsigned long)address,
		    &reader->context, &out->step);
	if (out->step.flow != CODE_UNKNOWN)
		return true;
	out->step = (struct code_step){ .address = (unsigned long)address,
					.length = reader->target->code_alignment };
	return false;
}

static void read_by_executing(const struct instruction_reader *reader, uint64_t address,
			      struct read_instruction *out)
{
	static const uint8_t flows[] = {
		[FLOW_NEXT] = CODE_PLAIN,	  [FLOW_CALL] = CODE_CALL,
		[FLOW_INDIRECT_CALL] = CODE_CALL, [FLOW_JUMP] = CODE_JUMP,
		[FLOW_SWITCH] = CODE_SWITCH,	  [FLOW_LEAVE] = CODE_RETURN,
		[FLOW_INDIRECT] = CODE_INDIRECT,  [FLOW_RETURN] = CODE_RETURN,
		[FLOW_STOP] = CODE_TRAP,
	};
	const struct unwind_target *target = reader->target;
	struct instruction instruction;
	struct machine machine;
	const struct term *sp = &machine.registers[target->sp];

	machine_start(&machine, target);
	instruction = machine_execute(&machine, reader->source, address | reader->is_compact);
	out->step = (struct code_step){
		.address = (unsigned long)address,
		.target = (unsigned long)(instruction.target & ~(uint64_t)target->isa_bit),
		.data = (unsigned long)instruction.literal,
		.data_size = target->word_size,
		.length = (uint8_t)max_u64(instruction.length, target->code_alignment),
		.flow = flows[instruction.flow],
		.conditional = instruction.conditional,
	};
	out->is_entry = instruction.is_entry;
	out->cases = instruction.cases;
	if (instruction.is_padding)
		out->effect = EFFECT_PADDING;
	else if (sp->base == target->sp && sp->offset)
		out->effect = sp->offset < 0 ? EFFECT_ENTERS : EFFECT_CLOSES;
}

void instruction_reader_next(struct instruction_reader *reader, struct bytes code, uint64_t address,
			     struct read_instruction *out)
{
	out->word = 0;
	memcpy(&out->word, code.data, min_size(code.size, sizeof(out->word)));
	out->effect = EFFECT_NONE;
	out->is_entry = false;
	out->cases.entry_size = 0;
	if (reader->target->read)
		reader->target->read(reader, code, address, out);
	else
		read_by_executing(reader, address, out);
}

uint64_t instruction_reader_shape(struct instruction_reader *reader, struct bytes code,
				  const struct code_step *step, bool is_local)
{
	const struct unwind_target *target = reader->target;
	size_t length = min_size(step->length, code.size);
	uint64_t hash = 0;

	if (step->target && !is_local)
		return hash_u64(step->flow + 16U * step->conditional);
	/* Where instructions have any length, the opcode and the registers precede the address. */
	if ((step->data || step->table) && target->code_alignment == 1)
		return hash_bytes(code.data, min_size(length - min_size(length, 4), 3));
	if (length % 4 || reader->is_compact || !target->without_address)
		return hash_bytes(code.data, length);
	for (size_t at = 0; at < length; at += 4) {
		uint32_t word = (uint32_t)number_load(code.data + at, 4, target->big_endian);

		hash = hash_u64(hash + target->without_address(word, &reader->page_registers));
	}
	return hash;
}
