/*
 * Evaluates the DWARF expressions of call frame tables on a frame and its dump. PLT stubs,
 * realigned stacks and signal frames have them.
 */
#ifndef HOST_UNWIND_RULES_FRAME_EXPRESSION_H
#define HOST_UNWIND_RULES_FRAME_EXPRESSION_H

#include <elfutils/libdw.h>

#include "host/unwind/stack/frame.h"

/*
 * The `number` of the first operation says how many follow it. `cfa` is their first operand.
 * Returns STEPPED and sets `*value`, or says why the stack ends here.
 */
enum stack_end frame_expression_evaluate(const Dwarf_Op *expression, const struct dump *dump,
					 const struct frame_state *frame, uint64_t cfa,
					 uint64_t *value);

#endif
