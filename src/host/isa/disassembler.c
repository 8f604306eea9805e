#include "host/isa/disassembler.h"

#include <capstone/capstone.h>
#include <inttypes.h>

#include "base/heap.h"
#include "base/text.h"

struct disassembler {
	const struct capstone_setting *setting;
	csh handle;
	cs_insn *instruction;
};

struct disassembler *disassembler_open(const struct unwind_target *target, bool is_compact)
{
	struct disassembler opened = { .setting = &target->capstone[is_compact] };

	if (!opened.setting->is_known ||
	    cs_open((cs_arch)opened.setting->arch, (cs_mode)opened.setting->mode, &opened.handle))
		return NULL;
	opened.instruction = cs_malloc(opened.handle);
	return heap_copy(&opened, sizeof(opened));
}

void disassembler_close(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	cs_free(disassembler->instruction, 1);
	cs_close(&disassembler->handle);
	free(disassembler);
}

static bool decode(struct disassembler *disassembler, struct bytes code, uint64_t address)
{
	return cs_disasm_iter(disassembler->handle, &code.data, &code.size, &address,
			      disassembler->instruction);
}

static bool decode_as_later(struct disassembler *disassembler, struct bytes code, uint64_t address)
{
	const struct capstone_setting *setting = disassembler->setting;

	if (!setting->later_mode)
		return false;
	cs_option(disassembler->handle, CS_OPT_MODE, setting->mode | setting->later_mode);

	bool is_known = decode(disassembler, code, address);

	cs_option(disassembler->handle, CS_OPT_MODE, setting->mode);
	return is_known;
}

/* Capstone gives a target as an address, with or without a '#', or for RISC-V as a distance. */
static void spell_target(char *text, size_t size, uint64_t address, uint64_t goes_to)
{
	char *last = strrchr(text, ' '), *end;

	if (!last++)
		return;

	uint64_t number = strtoull(last + (*last == '#'), &end, 0);

	if (end > last && !*end && (number == goes_to || number == goes_to - address))
		text_format(last, size - (size_t)(last - text), "0x%" PRIx64, goes_to);
}

bool disassembler_spell(struct disassembler *disassembler, struct bytes code, uint64_t address,
			uint64_t goes_to, struct spelled_instruction *out)
{
	const cs_insn *instruction = disassembler->instruction;

	if (!decode(disassembler, code, address) && !decode_as_later(disassembler, code, address))
		return false;
	out->length = instruction->size;
	text_format(out->text, sizeof(out->text), "%s%s%s", instruction->mnemonic,
		    instruction->op_str[0] ? " " : "", instruction->op_str);
	if (goes_to)
		spell_target(out->text, sizeof(out->text), address, goes_to);
	return out->length;
}
