#include "host/resolve/stages/variables/location.h"

#include <dwarf.h>

#include "host/resolve/stages/variables/integer.h"
#include "host/resolve/stages/variables/types.h"

struct location_run {
	const struct viewpoint *view;
	Dwarf_Attribute *attribute;
	bool of_frame_base;
	struct location *location;
	struct variable_piece piece;  /* the one that the expression is describing now */
	enum location_result failure; /* the reason, if the evaluation fails */
	struct evaluator evaluator;
};

static enum location_result evaluate(const struct viewpoint *view, Dwarf_Attribute *attribute,
				     bool of_frame_base, struct location *location);

const struct variable_piece *location_piece(const struct location *location, uint64_t *offset)
{
	for (size_t i = 0; i < location->count; i++) {
		const struct variable_piece *piece = &location->pieces[i];

		if (*offset < piece->size || piece->size == UINT64_MAX)
			return piece->kind == PIECE_MISSING ? NULL : piece;
		*offset -= piece->size;
	}
	return NULL;
}

static struct location_run *run_of(struct evaluator *evaluator)
{
	return CONTAINER_OF(evaluator, struct location_run, evaluator);
}

/* Keeps the reason unless an earlier failure has one. Returns false. */
static bool give_up(struct location_run *run, enum location_result reason)
{
	if (!run->evaluator.failed)
		run->failure = reason;
	return false;
}

static bool get_register(struct evaluator *evaluator, unsigned number, struct formula *out)
{
	const struct viewpoint *view = run_of(evaluator)->view;

	return view->get_register(view, number, out);
}

static bool read_memory(struct evaluator *evaluator, unsigned size, struct formula *address)
{
	const struct viewpoint *view = run_of(evaluator)->view;

	return view->read(view, size, address);
}

static struct formula *push_zero(struct location_run *run)
{
	return evaluator_push(&run->evaluator, (struct formula){ 0 });
}

static bool push_address(struct location_run *run, uint64_t address)
{
	struct formula *top = push_zero(run);

	*top = (struct formula){ .root = FROM_BINARY, .addend = address - run->view->shift };
	if (run->view->relocate)
		run->view->relocate(run->view, top);
	return true;
}

static bool push_indexed_address(struct location_run *run, const Dwarf_Op *op)
{
	Dwarf_Attribute inner;
	Dwarf_Addr address;

	return !dwarf_getlocation_attr(run->attribute, op, &inner) &&
	       !dwarf_formaddr(&inner, &address) && push_address(run, address);
}

static bool push_frame_base(struct location_run *run, uint64_t offset)
{
	Dwarf_Die function = run->view->function;
	struct location base = { 0 };
	Dwarf_Attribute attribute;

	if (run->of_frame_base || !function.addr ||
	    !dwarf_attr_integrate(&function, DW_AT_frame_base, &attribute) ||
	    evaluate(run->view, &attribute, true, &base) != LOCATION_FOUND)
		return false;
	evaluator_push(&run->evaluator, base.pieces[0].formula)->addend += offset;
	return true;
}

int expression_register(Dwarf_Attribute *attribute)
{
	Dwarf_Op *op;
	size_t count;

	if (!attribute || dwarf_getlocation(attribute, &op, &count) || count != 1)
		return -1;
	return op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31 ? op->atom - DW_OP_reg0 : -1;
}

static bool push_entry_value(struct location_run *run, const Dwarf_Op *op)
{
	const struct viewpoint *view = run->view;
	Dwarf_Attribute inner;
	int number = dwarf_getlocation_attr(run->attribute, op, &inner)
			     ? -1
			     : expression_register(&inner);

	if (number >= 0 && view->at_entry) {
		evaluator_push_register(&run->evaluator, (unsigned)number, 0);
		return true;
	}
	return (number >= 0 && view->get_entry_value &&
		view->get_entry_value(view, (unsigned)number, push_zero(run))) ||
	       give_up(run, LOCATION_OPTIMIZED_OUT);
}

/*
 * Converts only between integer types that fit a word, since the evaluator computes in words. An
 * operation that names no type converts to a word.
 */
static bool convert(struct location_run *run, const Dwarf_Op *op)
{
	struct formula *top = evaluator_top(&run->evaluator);
	Dwarf_Die die;

	if (!op->number)
		return true;

	struct type type = dwarf_getlocation_die(run->attribute, op, &die) ? (struct type){ 0 }
									   : type_from(die);

	if (!formula_is_number(top) || (type.kind != TYPE_SIGNED && type.kind != TYPE_UNSIGNED) ||
	    type.size > run->evaluator.word_size)
		return false;
	if (type.size)
		top->addend = integer_in(top->addend, 0, 8 * (unsigned)type.size,
					 type.kind == TYPE_SIGNED);
	return true;
}

static bool take_implicit_value(struct location_run *run, const Dwarf_Op *op)
{
	Dwarf_Block block;

	if (dwarf_getlocation_implicit_value(run->attribute, op, &block))
		return false;
	run->piece = (struct variable_piece){ PIECE_BYTES, .bytes = { block.data, block.length } };
	return true;
}

static bool take_register(struct location_run *run, uint64_t number)
{
	evaluator_push_register(&run->evaluator, number, 0);
	run->piece.kind = PIECE_VALUE;
	return true;
}

/* Adds the piece to the location, and readies the evaluator for the next. Says how it went. */
static enum location_result end_piece(struct location_run *run, uint64_t size)
{
	struct evaluator *evaluator = &run->evaluator;
	struct variable_piece *piece = &run->piece;

	if (piece->kind == PIECE_MISSING && evaluator->height)
		piece->kind = PIECE_MEMORY;
	if (piece->kind == PIECE_MEMORY || piece->kind == PIECE_VALUE)
		piece->formula = evaluator_pop(evaluator);

	enum location_result result = evaluator->failed ? run->failure : LOCATION_FOUND;

	if (evaluator->failed)
		piece->kind = PIECE_MISSING;
	piece->size = size;
	if (run->location->count < LOCATION_MAX_PIECES)
		run->location->pieces[run->location->count++] = *piece;
	*piece = (struct variable_piece){ 0 };
	evaluator_start(evaluator, evaluator->callbacks, evaluator->word_size);
	return result;
}

/* The operations that describe a location, or that refer to other debug information. */
static bool run_other(struct evaluator *evaluator, const Dwarf_Op *op)
{
	struct location_run *run = run_of(evaluator);

	switch (op->atom) {
	case DW_OP_regx:
		return take_register(run, op->number);
	case DW_OP_fbreg:
		return push_frame_base(run, op->number);
	case DW_OP_call_frame_cfa:
		return run->view->get_cfa(run->view, push_zero(run));
	case DW_OP_addr:
		return push_address(run, op->number);
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return push_indexed_address(run, op);
	case DW_OP_stack_value:
		run->piece.kind = PIECE_VALUE;
		return true;
	case DW_OP_piece:
		end_piece(run, op->number);
		return true;
	case DW_OP_implicit_value:
		return take_implicit_value(run, op);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return push_entry_value(run, op);
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		return give_up(run, LOCATION_THREAD_LOCAL);
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
	case DW_OP_GNU_parameter_ref:
		return give_up(run, LOCATION_OPTIMIZED_OUT);
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		return convert(run, op);
	case DW_OP_GNU_uninit:
		return true;
	default:
		return op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31 &&
		       take_register(run, op->atom - (unsigned)DW_OP_reg0);
	}
}

static enum location_result evaluate(const struct viewpoint *view, Dwarf_Attribute *attribute,
				     bool of_frame_base, struct location *location)
{
	static const struct evaluator_callbacks callbacks = { get_register, read_memory,
							      run_other };
	struct location_run run = { view, attribute, of_frame_base, location,
				    .failure = LOCATION_OUT_OF_REACH };
	Dwarf_Op *ops;
	size_t count;

	location->count = 0;
	if (dwarf_getlocation_addr(attribute, view->address, &ops, &count, 1) <= 0 || !count)
		return LOCATION_OPTIMIZED_OUT;
	evaluator_start(&run.evaluator, &callbacks, view->arch->word_size);
	if (!evaluator_run_decoded(&run.evaluator, ops, count))
		return LOCATION_OUT_OF_REACH;
	/* A variable in pieces counts as found even if some of them are missing. */
	return location->count ? LOCATION_FOUND : end_piece(&run, UINT64_MAX);
}

bool evaluate_attribute(const struct viewpoint *view, Dwarf_Attribute *attribute,
			struct formula *value)
{
	struct location location;

	if (!attribute || evaluate(view, attribute, false, &location) != LOCATION_FOUND ||
	    location.pieces[0].kind == PIECE_MISSING)
		return false;
	*value = location.pieces[0].formula;
	return true;
}

static enum location_result locate_constant(Dwarf_Attribute *attribute,
					    struct variable_piece *piece)
{
	Dwarf_Block block;
	Dwarf_Word number;

	*piece = (struct variable_piece){ PIECE_VALUE, .size = UINT64_MAX };
	if (!dwarf_formudata(attribute, &number)) {
		piece->formula.addend = number;
		return LOCATION_FOUND;
	}
	if (dwarf_formblock(attribute, &block))
		return LOCATION_OUT_OF_REACH;
	piece->kind = PIECE_BYTES;
	piece->bytes = (struct bytes){ block.data, block.length };
	return LOCATION_FOUND;
}

/*
 * Whether the variable has one place in the frame throughout the function, as in unoptimized code.
 * The prologue has to fill that place first.
 */
static bool waits_for_prologue(Dwarf_Attribute *attribute)
{
	Dwarf_Op *op;
	size_t count;

	return !dwarf_getlocation(attribute, &op, &count) && count &&
	       (op->atom == DW_OP_fbreg || (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31));
}

/* Until the prologue has stored it, a parameter is where the caller put it. */
static enum location_result locate_argument(const struct viewpoint *view, Dwarf_Die *variable,
					    struct variable_piece *piece)
{
	const struct arch *arch = view->arch;
	Dwarf_Die function = view->function;
	int index = argument_index(arch, &function, variable);
	bool in_register = index < arch->argument_count;

	if (index < 0)
		return LOCATION_AFTER_PROLOGUE;

	unsigned perf = in_register ? arch->arguments[index] : arch->sp;

	*piece = (struct variable_piece){ in_register ? PIECE_VALUE : PIECE_MEMORY,
					  .size = UINT64_MAX };
	if (!view->get_register(view, arch_register_by_perf(arch, perf)->dwarf, &piece->formula))
		return LOCATION_OUT_OF_REACH;
	if (!in_register)
		piece->formula.addend += (uint64_t)arch_argument_offset(arch, (unsigned)index);
	/* The caller has stored a whole word. */
	if (!in_register && arch->big_endian)
		piece->formula.addend += arch->word_size - type_of(variable).size;
	return LOCATION_FOUND;
}

static enum location_result locate(const struct viewpoint *view, Dwarf_Die *variable,
				   struct location *location)
{
	Dwarf_Attribute attribute;

	location->count = 1;
	if (!dwarf_attr_integrate(variable, DW_AT_location, &attribute))
		return dwarf_attr_integrate(variable, DW_AT_const_value, &attribute)
			       ? locate_constant(&attribute, location->pieces)
			       : LOCATION_OPTIMIZED_OUT;
	if (view->at_entry && waits_for_prologue(&attribute))
		return locate_argument(view, variable, location->pieces);
	return evaluate(view, &attribute, false, location);
}

/*
 * A value is in the lowest bits of its number, so where that is big-endian, only the value's size
 * tells which byte is its first. The calling convention has a small struct in the highest bits
 * instead, and DWARF does not say which of the two holds.
 */
static void size_values(const struct arch *arch, const struct type *type, struct location *location)
{
	bool has_parts = type->kind == TYPE_RECORD || type->kind == TYPE_ARRAY;

	for (struct variable_piece *piece = location->pieces;
	     piece < location->pieces + location->count; piece++) {
		if (piece->kind != PIECE_VALUE)
			continue;
		if (piece->size == UINT64_MAX) {
			piece->size = type->size;
			if (has_parts && type->size < arch->word_size)
				piece->kind = PIECE_MISSING;
		}
		if (piece->size > sizeof(uint64_t))
			piece->kind = PIECE_MISSING;
	}
}

enum location_result locate_variable(const struct viewpoint *view, Dwarf_Die *variable,
				     struct location *location)
{
	enum location_result result = locate(view, variable, location);

	if (result == LOCATION_FOUND && view->arch->big_endian) {
		struct type type = type_of(variable);

		size_values(view->arch, &type, location);
	}
	return result;
}
