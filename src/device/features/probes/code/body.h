/* The instructions of one function, or of one part of it, told from any data among them. */
#ifndef DEVICE_FEATURES_PROBES_CODE_BODY_H
#define DEVICE_FEATURES_PROBES_CODE_BODY_H

#include "base/heap.h"
#include "device/features/probes/code/frames.h"

#define BODY_NAME_SIZE 256

struct code_body {
	struct code_extent range;
	bool bounded; /* a symbol or a table gave the range; if not, its size is just a limit */
	/*
	 * Jump tables, exception tables and a function's other parts lead to code that no jump here
	 * does. With this set, what lies between the known code is decoded too, if it may be such.
	 */
	bool presumes;
	bool incomplete; /* it has an unknown instruction, or runs on past its end */
	struct frame_entry frame;
	VECTOR(struct code_step) steps; /* by address */
	char name[BODY_NAME_SIZE];	/* of its symbol, or "" */
};

#define FOR_EACH_STEP(step, body)                                                                  \
	for (const struct code_step *step = (body)->steps.items;                                   \
	     (step) && (step) < (body)->steps.items + (body)->steps.count; (step)++)

/* Finds the function that holds `address`. If none is known, the body starts there, unbounded. */
void body_find(const struct code_image *image, unsigned long address, struct code_body *body);

/* Fills in the steps, from the body's start and from `entry`. Free their items. */
void body_read(const struct code_image *image, struct code_body *body, unsigned long entry);

/* If the code at `address` only jumps through a slot, as a PLT stub does, that slot; or 0. */
unsigned long body_stub_slot(const struct code_image *image, unsigned long address);

/*
 * Goes through the direct jumps and calls in a stretch of code, and the loads of the stack pointer,
 * whatever functions they are in.
 */
struct branch_sweep {
	struct cursor code;
	unsigned long address;
	struct code_context context;
	struct code_step step;
};

#define SWEEP_ALL (1UL << 30) /* as a reach */

/* The stretch is what .text has within `reach` bytes of `range`. */
void sweep_start(struct branch_sweep *sweep, const struct code_image *image,
		 struct code_extent range, unsigned long reach);
bool sweep_next(struct branch_sweep *sweep, const struct code_image *image);

/*
 * Whether an instruction moves the thread to another stack. Compiled code that restores the stack
 * pointer has copied it before, or has its frame in another register.
 */
bool body_switches_stacks(const struct code_image *image, const struct code_body *body,
			  const struct code_step *step);

#endif
