#include "device/features/probes/code/hijack.h"

#include <elf.h>

#include "base/text.h"
#include "device/kernel/names.h"

#define MOST_CALLEES 96

/* Lists of patterns, as names.h has them. These functions read their own return address. */
#define READERS "*setjmp *etcontext *swapcontext *vfork dl*open dl*sym backtrace"
/* These unwind or switch stacks, which one cannot see from their code. */
#define UNWINDERS "*etcontext *swapcontext *fcontext _Unwind_*"
/* These call nothing of the program's, whatever pointers their code goes through. */
#define CONTAINED                                                                                  \
	"memc?? memset memmove str?[eh][nr] strc[mp]? strnc[mp]? strtol [mc]alloc realloc free "   \
	"__libc_*alloc _Zd[la]Pv* abort __assert_fail __stack_chk_fail* __errno_location"
/* So do these, unless the program makes streams of its own. */
#define PRINTING "printf [fs]printf snprintf __*printf_chk puts"

const char hijack_unknown[] = "goes on out of sight, and may throw an exception or switch stacks";

struct callee {
	unsigned long address;
	bool in_tail; /* only jumps lead to it, so the hijacked address is its own return address */
};

/* All the code that can run during the hijacked call, as far as it can be followed. */
struct call_walk {
	struct hijack_scene *scene;
	struct callee callees[MOST_CALLEES];
	size_t count;
	bool open; /* it goes on where it cannot be followed */
	const char *danger;
};

static void note_reader(struct call_walk *walk, bool in_tail)
{
	walk->open = true;
	if (in_tail)
		walk->danger = "reads its return address";
}

/* Whether the function's name tells all that its code could. */
static bool judge_by_name(struct call_walk *walk, const char *name, bool in_tail)
{
	if (in_tail && name_is_among(READERS, name))
		note_reader(walk, true);
	walk->open |= name_is_among(UNWINDERS, name);
	if (company_keeps_stale_calls(walk->scene->image) && strstr(name, "longjmp"))
		walk->danger = "calls longjmp()";
	return name_is_among(CONTAINED, name) ||
	       (name_is_among(PRINTING, name) &&
		company_c_function_is_contained(walk->scene, name));
}

static void follow(struct call_walk *walk, const struct code_step *step, bool in_tail)
{
	const struct code_image *image = walk->scene->image;
	unsigned long address = step->target;
	unsigned long slot = address ? body_stub_slot(image, address) : step->data;
	struct code_import import = { 0 };

	if (slot) {
		/* An IFUNC chooses among routines for strings or numbers. */
		if (image_import(image, slot, &import) &&
		    (!*import.name || judge_by_name(walk, import.name, in_tail) ||
		     (company_imports_from_c_library(walk->scene, &import) &&
		      company_c_function_is_contained(walk->scene, import.name))))
			return;
		address = import.own;
	}
	if (address == walk->scene->function && walk->count) {
		walk->scene->recurses = true;
		if (in_tail)
			walk->danger =
				"jumps back to it, and the kernel misses returns below 64 calls";
	}
	for (size_t i = 0; i < walk->count; i++) {
		if (walk->callees[i].address == address && walk->callees[i].in_tail >= in_tail)
			return;
	}
	/* Half of the room is kept for jumps, which matter most. */
	if (address && walk->count < (in_tail ? MOST_CALLEES : MOST_CALLEES / 2))
		walk->callees[walk->count++] = (struct callee){ address, in_tail };
	else
		walk->open = true;
}

/* Whether the link register still has the return address, and is not just kept for a while. */
static bool takes_link(const struct code_body *body, const struct code_step *copy)
{
	FOR_EACH_STEP(step, body) {
		if (step < copy ? step->sets_link || step->flow == CODE_CALL
				: step->sets_link && step->other && step->other == copy->other)
			return false;
	}
	return true;
}

static bool reads_return_address(const struct code_image *image, const struct code_body *body,
				 const struct code_step *step)
{
	struct frame_base caller;

	if (step->copies_link)
		return takes_link(body, step);
	return step->flow == CODE_PLAIN && !step->frees_frame && step->base != ARCH_NO_REGISTER &&
	       (frames_state(image, &body->frame, step->address, &caller) ||
		step == body->steps.items) &&
	       step->base == caller.base &&
	       step->offset == caller.offset - image->binary->arch->word_size;
}

static void visit(struct call_walk *walk, struct callee callee)
{
	const struct code_image *image = walk->scene->image;
	struct code_body body;

	body_find(image, callee.address, &body);
	if (judge_by_name(walk, body.name, callee.in_tail) || strstr(body.name, "get_pc_thunk"))
		return;
	body_read(image, &body, callee.address);
	walk->open |= body.incomplete;
	FOR_EACH_STEP(step, &body) {
		if (reads_return_address(image, &body, step))
			note_reader(walk, callee.in_tail);
		if (body_switches_stacks(image, &body, step))
			walk->danger = "switches stacks";
		if (step->flow == CODE_SWITCH)
			walk->open |= !body.presumes;
		else if (step->flow == CODE_CALL)
			follow(walk, step, false);
		else if (step->flow == CODE_INDIRECT ||
			 (step->flow == CODE_JUMP && !range_holds(body.range, step->target)))
			follow(walk, step, callee.in_tail);
	}
	free(body.steps.items);
}

const char *hijack_danger(struct hijack_scene *scene, const struct code_step *jump)
{
	struct call_walk walk = { .scene = scene };

	if (scene->image->is_go)
		return "is Go, whose stacks move";
	follow(&walk, jump, true);
	for (size_t i = 0; i < walk.count && !walk.danger; i++)
		visit(&walk, walk.callees[i]);
	if (walk.danger || !walk.open ||
	    (company_is_c_library(scene->image) &&
	     company_c_function_is_contained(scene, scene->name)))
		return walk.danger;
	scene->recurses = true;
	return scene->trusted || company_is_harmless(scene) ? NULL : hijack_unknown;
}
