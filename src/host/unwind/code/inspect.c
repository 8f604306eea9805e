#include "host/unwind/code/inspect.h"

#include <elf.h>

#define LONGEST_ENTRY_CODE 256
#define USUAL_ENTRY_CODE 64
#define WORDS_TO_JUDGE 12 /* on each side */

static bool is_call_of_length(const struct module_tables *module, uint64_t end, unsigned length,
			      struct instruction *call)
{
	struct instruction before = instruction_at(module, end - length);

	if (!is_call(&before) || before.length != length ||
	    (before.flow == FLOW_CALL && !code_at(module, before.target).size))
		return false;
	*call = before;
	return true;
}

bool call_ends_at(const struct module_tables *module, uint64_t address, struct instruction *call)
{
	const struct unwind_target *target = module->target;
	bool found = is_call_of_length(module, address, target->usual_call, call);

	/* The tail of a direct call may look like an indirect one, so that is only second best. */
	for (unsigned length = target->longest_call; length && !(found && call->flow == FLOW_CALL);
	     length -= target->code_alignment)
		found |= is_call_of_length(module, address, length, call);
	return found;
}

/* Most ARM instructions start with one of these bytes or are near branches. Few Thumb words do. */
static bool looks_like_arm(const uint8_t *word)
{
	return (word[3] >= 0xe1 && word[3] <= 0xe3) || word[3] == 0xe5 ||
	       (word[3] == 0xe0 && word[2] >> 4 == 8) ||
	       ((word[3] & 0xf) == 0xa && (word[2] == 0 || word[2] == 0xff));
}

bool is_thumb_code(const struct module_tables *module, uint64_t address)
{
	const struct symbol *function = module_symbol_at(module->module, address);
	uint64_t start = address - min_u64(address, 4 * WORDS_TO_JUDGE);
	uint64_t end = address + 4 * WORDS_TO_JUDGE;
	unsigned arm_words = 0, words = 0;
	struct bytes code;

	if (address % 4)
		return true;
	if (function)
		return function->thumb;
	code = code_at(module, start);
	for (size_t at = 0; at + 4 <= code.size && start + at + 4 <= end; at += 4, words++)
		arm_words += looks_like_arm(code.data + at);
	return arm_words * 6 < words || !words;
}

/* No function can afford to lose its stack pointer before it has saved anything. */
static bool abandons_stack(struct explorer *explorer, const struct module_tables *module,
			   uint64_t entry)
{
	const struct machine *machine = &explorer->path.machine;

	explorer_start(explorer, module, entry);
	while (!machine->slot_count && explorer_advance(explorer) &&
	       explorer_execute(explorer)->flow == FLOW_NEXT)
		if (machine->registers[module->target->sp].base == BASE_LOST)
			return true;
	return false;
}

/*
 * Entry code is a straight run of instructions. It ends at a jump, a trap, a call that follows a
 * call, or the start of a function that it calls.
 */
static bool is_in_run_from(struct explorer *explorer, const struct module_tables *module,
			   uint64_t entry, uint64_t address)
{
	bool holds_address = false, has_call = false, was_call = false;
	uint64_t end = entry + LONGEST_ENTRY_CODE;

	for (uint64_t at = entry; at < end;) {
		struct instruction instruction = instruction_at(module, at);

		holds_address |= address - without_thumb_bit(module, at) < instruction.length;
		if (instruction.flow == FLOW_RETURN)
			return false;
		if (is_call(&instruction)
			    ? was_call
			    : instruction.flow != FLOW_NEXT && !instruction.conditional)
			break;
		was_call = is_call(&instruction);
		has_call |= was_call;
		if (instruction.flow == FLOW_CALL && instruction.target > at)
			end = min_u64(end, instruction.target);
		at += instruction.length;
	}
	/* Old linkers set a library's entry point to whichever function comes first. */
	return holds_address && (has_call || abandons_stack(explorer, module, entry));
}

bool is_in_entry_code(struct explorer *explorer, const struct module_place *place)
{
	const struct module_tables *module = place->module;
	uint64_t entry = module->entry;
	uint64_t start = without_thumb_bit(module, entry);
	uint64_t address = place_instruction(place);
	const struct symbol *function;

	if (!entry || address - start >= LONGEST_ENTRY_CODE || module->module->kind != MODULE_FILE)
		return false;
	function = module_symbol_at(module->module, address);
	if (function && function->address > start)
		return false;
	if (!module->has_code)
		return address - start < USUAL_ENTRY_CODE;
	return is_in_run_from(explorer, module, entry, address);
}

bool takes_preserved_register(struct explorer *explorer, const struct module_place *place)
{
	const struct unwind_target *target = place->module->target;
	const struct machine *machine = &explorer->path.machine;
	uint64_t preserved = target->preserved & ~bit(target->sp);

	explorer_start(explorer, place->module, place->address);
	while (explorer_advance(explorer) && explorer_execute(explorer)->flow == FLOW_NEXT)
		continue;
	for (unsigned number = 0; number < target->pc && !machine->slot_count; number++) {
		const struct term *value = &machine->registers[number];

		if (value->kind == TERM_SUM && value->base != number &&
		    (preserved & bit(value->base)))
			return true;
	}
	return false;
}

bool is_in_data(const struct module_place *place)
{
	uint64_t address = without_thumb_bit(place->module, place->address);
	struct elf_image *image = module_layout_image(place->module->module);
	const struct elf_section *section;
	size_t i = 0;

	for (; (section = elf_image_section_at(image, i)); i++)
		if ((section->flags & SHF_EXECINSTR) && address - section->address < section->size)
			return false;
	return i > 0;
}

const struct landmark *landmark_at(const struct module_place *place, unsigned *offset)
{
	const struct unwind_target *target = place->module->target;
	uint64_t address = without_thumb_bit(place->module, place->address);

	for (size_t i = 0; i < target->landmark_count; i++) {
		const struct landmark *landmark = &target->landmarks[i];
		/*
		 * A landmark ends with a system call, during which the pc is already past the
		 * landmark.
		 */
		unsigned furthest = place->after_call ? 0 : landmark->size;

		for (*offset = 0; *offset <= furthest; *offset += target->code_alignment) {
			struct bytes code = code_at(place->module, address - *offset);

			if (code.size >= landmark->size &&
			    memcmp(code.data, landmark->code, landmark->size) == 0)
				return landmark;
		}
	}
	return NULL;
}
