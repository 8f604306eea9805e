#include "device/features/probes/code/returns.h"

#include "base/text.h"
#include "device/kernel/names.h"

#define MOST_PARTS 16
/* Hand-written functions that share code are in one source file, and so are near each other. */
#define SHARING_REACH 65536

struct return_search {
	struct hijack_scene *scene;
	const struct code_image *image;
	struct exit_list *list;
	/* The function's body, and the parts that the compiler has moved away from it. */
	struct code_body parts[MOST_PARTS];
	size_t count;
	bool hijacks; /* some exit does */
	/* Once `doubt` is set, the exits that were found are not all, or are not all its own. */
	const char *doubt;
	unsigned long doubted;
};

static void doubt(struct return_search *search, unsigned long address, const char *reason)
{
	if (!search->doubt) {
		search->doubt = reason;
		search->doubted = address;
	}
}

static void add_exit(struct return_search *search, const struct code_step *step, bool hijacks)
{
	bool in_register = search->image->binary->arch->link != ARCH_NO_REGISTER &&
			   step->base == ARCH_NO_REGISTER;

	if (!boundary_can_step(step))
		doubt(search, step->address, "an instruction that the kernel cannot probe");
	search->hijacks |= hijacks;
	*VECTOR_ADD(&search->list->exits) =
		(struct function_exit){ step->address, hijacks, in_register ? -1 : step->offset };
}

/* Where the kernel cannot probe a return, as Arm's RETAA, the end of its epilogue may serve. */
static const struct code_step *stand_in_for(const struct code_body *body,
					    const struct code_step *exit)
{
	if (boundary_can_step(exit) || exit == body->steps.items || !exit[-1].frees_frame)
		return exit;
	FOR_EACH_STEP(step, body) {
		if (step->target == exit->address)
			return exit;
	}
	return exit - 1;
}

static bool is_inside(const struct return_search *search, unsigned long address)
{
	for (size_t i = 0; i < search->count; i++) {
		if (range_holds(search->parts[i].range, address))
			return true;
	}
	return false;
}

static enum frame_state_kind frame_at(const struct return_search *search,
				      const struct code_body *body, unsigned long address)
{
	struct frame_base unused;

	return frames_state(search->image, &body->frame, address, &unused);
}

/* Whether the body is named as the function is, with `suffix` somewhere after that. */
static bool is_piece(const struct return_search *search, const struct code_body *body,
		     const char *suffix)
{
	const char *name = search->parts->name;

	return strstr(body->name, suffix) && !strncmp(name, body->name, strcspn(name, ".")) &&
	       body->name[strcspn(name, ".")] == '.';
}

enum way_out {
	NO_WAY_OUT,
	GOES_ON,    /* it returns, or jumps elsewhere */
	COMES_BACK, /* into the middle of the function */
};

static enum way_out way_out_of(const struct return_search *search, const struct code_body *body)
{
	enum way_out way = body->incomplete ? GOES_ON : NO_WAY_OUT;

	FOR_EACH_STEP(step, body) {
		bool leaves = step->flow == CODE_JUMP && !range_holds(body->range, step->target);

		if (leaves && step->target != search->scene->function &&
		    is_inside(search, step->target))
			return COMES_BACK;
		if (leaves || step->flow == CODE_RETURN || step->flow == CODE_INDIRECT)
			way = GOES_ON;
	}
	return way;
}

/* Takes over the body's steps. */
static void add_part(struct return_search *search, struct code_body *body)
{
	if (search->count == MOST_PARTS || !body->bounded) {
		doubt(search, body->range.start, "code of unknown extent");
		return;
	}
	search->parts[search->count++] = *body;
	body->steps.items = NULL;
}

/* A uretprobe would fire whether or not a conditional jump is taken. */
static bool add_tail_call(struct return_search *search, const struct code_body *from,
			  const struct code_step *jump)
{
	if (jump->conditional || frame_at(search, from, jump->address) != FRAME_NONE ||
	    hijack_danger(search->scene, jump))
		return false;
	add_exit(search, jump, true);
	return true;
}

static void follow_jump(struct return_search *search, const struct code_body *from,
			const struct code_step *jump)
{
	const struct code_image *image = search->image;
	struct code_body to = { 0 };
	bool is_part = false;

	if (!body_stub_slot(image, jump->target)) {
		body_find(image, jump->target, &to);
		body_read(image, &to, jump->target);

		enum way_out way = way_out_of(search, &to);

		is_part = way != GOES_ON || to.range.start != jump->target ||
			  is_piece(search, &to, ".cold") ||
			  frame_at(search, from, jump->address) == FRAME_MADE;
	}
	if (text_equal(to.name, "__x86_return_thunk") && !jump->conditional)
		add_exit(search, jump, false);
	else if (is_part)
		add_part(search, &to);
	else if (add_tail_call(search, from, jump))
		;
	else if (is_piece(search, &to, ".part."))
		add_part(search, &to);
	else
		doubt(search, jump->address, "a tail call");
	free(to.steps.items);
}

/* Code that is not position-independent has addresses in its tables. */
static bool is_own_table(const struct return_search *search, const struct code_step *jump)
{
	struct cursor in = image_at(search->image, jump->table, 0);
	unsigned long first =
		(unsigned long)cursor_number(&in, search->image->binary->elf.word_size);

	return jump->table && first != search->scene->function && is_inside(search, first);
}

/* A table may be all that leads to the function's cold part, whose FDE gcc puts next. */
static void add_part_behind_table(struct return_search *search)
{
	unsigned long address = search->parts->frame.next;
	struct code_body next;

	if (!address || is_inside(search, address))
		return;
	body_find(search->image, address, &next);
	if (is_piece(search, &next, ".cold") || frame_at(search, &next, address) == FRAME_MADE) {
		body_read(search->image, &next, address);
		add_part(search, &next);
	}
	free(next.steps.items);
}

/*
 * glibc's dlopen(), dlsym() and their kin read their return address, and have a jump through a
 * hook. That is set only in a second copy of the library, which a static program has loaded.
 */
static bool is_loader_call(const struct return_search *search)
{
	return name_matches("dl*[nm]", search->scene->name) &&
	       text_ends_with(search->image->binary->path, "/libc.so.6");
}

static void search_part(struct return_search *search, const struct code_body *part)
{
	if (part->incomplete)
		doubt(search, part->range.start, "code that cannot be followed");
	FOR_EACH_STEP(step, part) {
		bool stays = is_inside(search, step->target);

		if (step->flow == CODE_RETURN) {
			add_exit(search, stand_in_for(part, step), false);
		} else if (step->flow == CODE_JUMP && !stays) {
			follow_jump(search, part, step);
		} else if (step->flow == CODE_CALL) {
			/* Not recursion, nor a call that only learns its address. */
			if (range_holds(part->range, step->target) &&
			    step->target != part->range.start &&
			    step->target != step->address + step->length)
				doubt(search, step->address, "a call into its own code");
		} else if (step->flow == CODE_SWITCH ||
			   (step->flow == CODE_INDIRECT &&
			    (search->image->is_go || is_own_table(search, step) ||
			     frame_at(search, part, step->address) == FRAME_MADE))) {
			add_part_behind_table(search);
		} else if (step->flow == CODE_INDIRECT && !is_loader_call(search) &&
			   !(step->data && add_tail_call(search, part, step))) {
			doubt(search, step->address, "a jump through a pointer");
		}
	}
}

/* If other code jumps into a part, the part's returns are not all this function's. */
static void check_unshared(struct return_search *search, const struct code_body *part)
{
	struct branch_sweep sweep;

	if (way_out_of(search, part) == NO_WAY_OUT ||
	    (part != search->parts &&
	     (is_piece(search, part, ".part.") || is_piece(search, part, ".cold"))))
		return;
	for (sweep_start(&sweep, search->image, part->range, SHARING_REACH);
	     sweep_next(&sweep, search->image);) {
		const struct code_step *step = &sweep.step;

		if (range_holds(part->range, step->target) &&
		    step->target != search->scene->function && !is_inside(search, step->address))
			doubt(search, step->target, "code that another function shares");
	}
}

int returns_find(struct hijack_scene *scene, struct code_body *body, struct exit_list *list,
		 struct error *err)
{
	struct return_search search = { scene, scene->image, list, .count = 0 };
	const struct code_step entry = { .target = scene->function };
	bool can_step_entry = body->steps.count && boundary_can_step(body->steps.items);
	size_t before = list->exits.count;

	add_part(&search, body);
	for (size_t i = 0; i < search.count; i++)
		search_part(&search, &search.parts[i]);
	for (size_t i = 0; i < search.count; i++)
		check_unshared(&search, &search.parts[i]);
	for (size_t i = 0; i < search.count; i++)
		free(search.parts[i].steps.items);
	if (!search.doubt) {
		scene->recurses &= search.hijacks;
		return 0;
	}

	const char *danger = can_step_entry ? hijack_danger(scene, &entry) : "cannot be probed";

	if (danger)
		return fail(err,
			    "cannot safely probe the return of %s: it has %s at 0x%lx, and its "
			    "code %s\nprobe the instruction after a call of it, or build it "
			    "with -fno-optimize-sibling-calls%s",
			    scene->name, search.doubt, search.doubted, danger,
			    danger == hijack_unknown
				    ? "; if you know that it does neither, append %trusted"
				    : "");
	list->exits.count = before;
	*VECTOR_ADD(&list->exits) = (struct function_exit){ scene->function, true, 0 };
	return 0;
}
