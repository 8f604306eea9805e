#include "device/features/probes/code/boundary.h"

#include "base/text.h"
#include "device/kernel/kernel_version.h"

#define LONGEST_RESERVATION 128 /* in bytes, from a load that reserves memory to its store */

/* With neither symbols nor tables, what the code calls is still a function. */
static unsigned long last_called(const struct code_image *image, unsigned long address)
{
	struct branch_sweep sweep;
	unsigned long best = 0;

	for (sweep_start(&sweep, image, image->text, SWEEP_ALL); sweep_next(&sweep, image);) {
		const struct code_step *step = &sweep.step;

		if (step->flow == CODE_CALL && !step->conditional && step->target <= address &&
		    step->target > best && step->target != sweep.address)
			best = step->target;
	}
	return best;
}

int boundary_read_function(const struct code_image *image, const struct probed_point *point,
			   struct code_body *body, struct error *err)
{
	body_find(image, point->address, body);
	if (!body->bounded && point->size) {
		body->range.size = point->size;
		body->bounded = body->presumes = true;
	} else if (!body->bounded) {
		body->presumes = point->function;
		body->range.start =
			point->function ? point->function : last_called(image, point->address);
		body->range.size += point->address - body->range.start;
	}
	/* A second entry into a hand-written function has no extent of its own. */
	if (point->function == point->address && body->range.start != point->address) {
		body->range.size -= point->address - body->range.start;
		body->range.start = point->address;
		body->bounded = false;
	}
	if (!body->range.start)
		return fail(err,
			    "cannot tell the instructions at %s: no function is known there\n"
			    "use `probe add` on a host, with the unstripped file",
			    point->label);
	body_read(image, body, point->function ? point->function : body->range.start);
	return 0;
}

bool boundary_can_step(const struct code_step *step)
{
	return !step->unsteppable &&
	       (!step->needs_linux || kernel_version() >> 8 >= step->needs_linux);
}

int boundary_check(const struct code_body *body, const struct probed_point *point,
		   struct error *err)
{
	const char *problem = "is not known to be code, and may be data";
	unsigned long near[2] = { 0 }, reserved_until = 0;

	FOR_EACH_STEP(step, body) {
		if (step->locks)
			reserved_until = step->address + LONGEST_RESERVATION;

		bool good = boundary_can_step(step) && step->address >= reserved_until;

		if (step->unlocks)
			reserved_until = 0;
		if (step->address == point->address && good)
			return 0;
		if (step->address == point->address)
			problem = "is an instruction that the kernel cannot probe safely";
		else if (point->address - step->address < step->length)
			problem = "is inside an instruction";
		if (good && !near[1])
			near[step->address > point->address] = step->address;
	}
	fail(err, "%s %s\n%s", point->label, problem,
	     near[0] || near[1] ? "the nearest places are:" : "probe another function");
	for (size_t i = 0; i < COUNT_OF(near); i++) {
		if (near[i] && point->function)
			error_append(err, " %.*s+%lu", (int)strcspn(point->label, "+"),
				     point->label, near[i] - point->function);
		else if (near[i])
			error_append(err, " 0x%lx", near[i]);
	}
	return -1;
}
