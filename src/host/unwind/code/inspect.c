#include "host/unwind/code/inspect.h"

#include <elf.h>

#define LONGEST_ENTRY_CODE 256
#define USUAL_ENTRY_CODE 64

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

bool is_compact_code(const struct module_tables *module, uint64_t address)
{
	const struct symbol *function = module_symbol_at(module->module, address);

	if (address % 4)
		return true;
	return function ? function->thumb : module->target->looks_compact(&module->code, address);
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
 * call, or the start of another function.
 */
static bool is_in_run_from(struct explorer *explorer, struct module_tables *module, uint64_t entry,
			   uint64_t address)
{
	bool holds_address = false, has_call = false, was_call = false;
	uint64_t end = entry + LONGEST_ENTRY_CODE;

	for (uint64_t at = entry; at < end;) {
		struct instruction instruction = instruction_at(module, at);

		holds_address |= address - without_isa_bit(module, at) < instruction.length;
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
		if (was_call &&
		    (code_ends_function(module, at) || code_is_function(explorer, module, at)))
			break;
	}
	/* Old linkers set a library's entry point to whichever function comes first. */
	return holds_address && (has_call || abandons_stack(explorer, module, entry));
}

bool is_in_entry_code(struct explorer *explorer, const struct module_place *place)
{
	struct module_tables *module = place->module;
	uint64_t entry = module->entry;
	uint64_t start = without_isa_bit(module, entry);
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
	uint64_t address = without_isa_bit(place->module, place->address);
	struct elf_image *image = module_layout_image(place->module->module);
	const struct elf_section *section;
	size_t i = 0;

	for (; (section = elf_image_section_at(image, i)); i++)
		if ((section->flags & SHF_EXECINSTR) && address - section->address < section->size)
			return false;
	return i > 0;
}

/* Landmarks are made of whole words on the targets that have two byte orders. */
static bool is_landmark(const struct module_tables *module, uint64_t address,
			const struct landmark *landmark)
{
	struct bytes code = elf_image_bytes_at(module->image, address);
	size_t swap = module->target->big_endian ? 3 : 0, same = 0;

	while (code.size >= landmark->size && same < landmark->size &&
	       code.data[same ^ swap] == (uint8_t)landmark->code[same])
		same++;
	return same == landmark->size;
}

/* This also serves code that the target cannot decode, if it has the same bytes for a landmark. */
const struct landmark *landmark_at(const struct module_place *place, unsigned *offset)
{
	const struct module_tables *module = place->module;
	const struct unwind_target *target = module->target;
	uint64_t address = without_isa_bit(module, place->address);

	if (!module->image || !elf_image_has_code(module->image))
		return NULL;
	for (size_t i = 0; i < target->landmark_count; i++) {
		const struct landmark *landmark = &target->landmarks[i];
		unsigned nearest = landmark->kind == LANDMARK_THREAD_START ? landmark->size : 0;
		/* During a system call that ends a landmark, the pc is already past the landmark.
		 */
		unsigned furthest = place->after_call ? nearest : landmark->size;

		for (*offset = nearest; *offset <= furthest; *offset += target->code_alignment) {
			if (is_landmark(module, address - *offset, landmark))
				return landmark;
		}
	}
	return NULL;
}
