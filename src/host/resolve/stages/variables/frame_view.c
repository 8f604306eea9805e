#include "host/resolve/stages/variables/frame_view.h"

#include <dwarf.h>

#include "host/isa/target.h"
#include "host/resolve/stages/variables/integer.h"
#include "host/resolve/stages/variables/scopes.h"

#define MAX_CALLERS_ASKED 4

static const struct frame_view *frame_of(const struct viewpoint *view)
{
	return (const struct frame_view *)view;
}

static const struct unwound_registers *registers_of(const struct viewpoint *view)
{
	return &frame_of(view)->stack->registers[frame_of(view)->index];
}

static bool get_register(const struct viewpoint *view, unsigned number, struct formula *out)
{
	const struct unwound_registers *registers = registers_of(view);

	if (number >= UNWIND_REGISTERS || !arch_register_by_dwarf(view->arch, number))
		return false;
	/* gcc keeps a variable in a scratch register over a call only if the callee leaves it
	 * alone. */
	if (!((registers->known | unwind_target_of(view->arch)->preserved) & bit(number)) &&
	    scope_is_from_gcc(view->function)) {
		for (size_t i = frame_of(view)->index;
		     i && frame_of(view)->stack->frames[i].after_call && registers->known; i--)
			registers--;
	}
	if (!(registers->known & bit(number)))
		return false;
	*out = (struct formula){ .addend = registers->values[number] };
	return true;
}

static bool get_cfa(const struct viewpoint *view, struct formula *out)
{
	*out = (struct formula){ .addend = registers_of(view)->cfa };
	return out->addend;
}

static void relocate(const struct viewpoint *view, struct formula *address)
{
	*address = (struct formula){ .addend = address->addend + frame_of(view)->bias };
}

static struct bytes within(struct bytes all, uint64_t offset, uint64_t size)
{
	struct cursor in = cursor_over(all.data, all.size);

	cursor_take(&in, offset);
	return cursor_bytes(&in, size);
}

static struct bytes in_dump(const struct frame_view *frame, uint64_t address, uint64_t size)
{
	uint64_t offset = address - frame->dump_start;

	return within(frame->dump, frame->view.arch->word_size == 8 ? offset : (uint32_t)offset,
		      size);
}

static bool read_dump(const struct viewpoint *view, unsigned size, struct formula *address)
{
	struct bytes bytes = in_dump(frame_of(view), address->addend, size);

	if (bytes.size)
		address->addend = integer_of(bytes, view->arch->big_endian);
	return bytes.size;
}

/* Gives DWARF 5's attribute, or else GNU's earlier one. */
static Dwarf_Attribute *attribute_of(Dwarf_Die *die, unsigned name, unsigned gnu_name,
				     Dwarf_Attribute *room)
{
	return dwarf_attr(die, name, room) ? room : dwarf_attr(die, gnu_name, room);
}

struct call_search {
	const struct debug_info *info;
	uint64_t return_address; /* as linked */
	uint64_t delay_slot;	 /* where gcc says that a call on MIPS returns; else the same */
	Dwarf_Die found;
};

static bool is_not_call(void *context, Dwarf_Die *die, const char *prefix)
{
	struct call_search *search = context;
	Dwarf_Attribute room;
	Dwarf_Addr address;

	(void)prefix;
	search->found = *die;
	if ((dwarf_tag(die) != DW_TAG_call_site && dwarf_tag(die) != DW_TAG_GNU_call_site) ||
	    dwarf_formaddr(attribute_of(die, DW_AT_call_return_pc, DW_AT_low_pc, &room), &address))
		return true;
	address = debug_info_linked(search->info, address);
	return address != search->return_address && address != search->delay_slot;
}

static unsigned delay_slot_size(const struct frame_view *caller)
{
	struct module *module = caller->stack->frames[caller->index].mapping->module;
	const struct symbol *function = caller->view.arch->elf_machine == EM_MIPS
						? module_symbol_at(module, caller->linked)
						: NULL;

	return !function ? 0 : function->thumb ? 2 : 4;
}

/*
 * Whether the call site calls `function` itself. A call to another function, which then jumped
 * here, had other arguments.
 */
static bool calls(Dwarf_Die *call, Dwarf_Die function)
{
	Dwarf_Attribute room;
	Dwarf_Die callee;

	return dwarf_formref_die(
		       attribute_of(call, DW_AT_call_origin, DW_AT_abstract_origin, &room),
		       &callee) &&
	       dwarf_diename(&callee) && dwarf_diename(&function) &&
	       !strcmp(dwarf_diename(&callee), dwarf_diename(&function));
}

/* The compiler notes at each call what it can still tell of the arguments afterwards. */
static bool get_entry_value(const struct viewpoint *view, unsigned number, struct formula *out)
{
	struct frame_view caller = *frame_of(view);
	Dwarf_Attribute room;
	Dwarf_Die parameter;

	if (caller.callers_asked++ == MAX_CALLERS_ASKED ||
	    !frame_view_open(&caller, caller.index + 1))
		return false;

	struct call_search search = { .info = caller.info, .return_address = caller.linked + 1 };

	search.delay_slot = search.return_address - delay_slot_size(&caller);
	if (scope_visit(&caller.view.function, true, is_not_call, &search) ||
	    !calls(&search.found, view->function))
		return false;
	for (int end = dwarf_child(&search.found, &parameter); !end;
	     end = dwarf_siblingof(&parameter, &parameter)) {
		if (expression_register(dwarf_attr(&parameter, DW_AT_location, &room)) ==
		    (int)number)
			return evaluate_attribute(&caller.view,
						  attribute_of(&parameter, DW_AT_call_value,
							       DW_AT_GNU_call_site_value, &room),
						  out);
	}
	return false;
}

bool frame_view_open(struct frame_view *frame, size_t index)
{
	const struct unwound_frame *unwound = &frame->stack->frames[index];
	struct debug_info *info;
	struct debug_unit *unit;
	uint64_t linked, entry;

	if (index >= frame->stack->count || unwound->guessed || !unwound->mapping ||
	    !mapping_link_address(unwound->mapping, unwound->address - unwound->after_call,
				  &linked) ||
	    !(info = module_debug_info(unwound->mapping->module)))
		return false;

	uint64_t address = debug_info_address(info, linked);

	if (!(unit = debug_info_unit_at(info, address)) ||
	    !(frame->function = debug_info_function_at(info, unit, address)))
		return false;
	frame->index = index;
	frame->info = info;
	frame->linked = linked;
	frame->bias = unwound->address - unwound->after_call - linked;
	frame->view = (struct viewpoint){
		.arch = frame->view.arch,
		.function = frame->function->die,
		.address = address,
		.shift = debug_info_shift(info),
		.at_entry = scope_entry(&frame->function->die, &entry) &&
			    debug_info_linked(info, entry) == linked,
		.get_register = get_register,
		.get_cfa = get_cfa,
		.get_entry_value = get_entry_value,
		.relocate = relocate,
		.read = read_dump,
	};
	return true;
}

static struct bytes in_one_piece(const struct frame_view *frame, const struct location *location,
				 uint64_t offset, uint64_t size, uint64_t *room)
{
	const struct variable_piece *piece = location_piece(location, &offset);

	if (!piece || piece->size - offset < size)
		return (struct bytes){ 0 };
	if (piece->kind == PIECE_MEMORY)
		return in_dump(frame, piece->formula.addend + offset, size);
	if (piece->kind == PIECE_BYTES)
		return within(piece->bytes, offset, size);

	struct bytes value = { (const uint8_t *)room, min_u64(piece->size, sizeof(*room)) };

	number_store(room, value.size, piece->formula.addend, frame->view.arch->big_endian);
	return within(value, offset, size);
}

struct bytes frame_view_bytes(const struct frame_view *frame, const struct location *location,
			      uint64_t offset, uint64_t size, uint64_t *room)
{
	struct bytes bytes = in_one_piece(frame, location, offset, size, room);
	uint64_t spare;

	if (bytes.data || location->count < 2 || size > sizeof(*room))
		return bytes;
	/* A 32-bit machine has a number of 64 bits in two places. */
	for (size_t i = 0; i < size; i++) {
		bytes = in_one_piece(frame, location, offset + i, 1, &spare);
		if (!bytes.size)
			return bytes;
		((uint8_t *)room)[i] = bytes.data[0];
	}
	return (struct bytes){ (const uint8_t *)room, size };
}
