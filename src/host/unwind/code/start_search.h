/* Finds the start of a function that has no symbol and no visible way to its return. */
#ifndef HOST_UNWIND_CODE_START_SEARCH_H
#define HOST_UNWIND_CODE_START_SEARCH_H

#include "host/unwind/code/code_rule.h"

/* What the code after a place says of the frame there. */
enum frame_sign {
	SIGN_NONE,
	SIGN_SWITCH,	     /* it switches without building a frame first */
	SIGN_CALL,	     /* it calls so, and therefore has a frame */
	SIGN_PROLOGUE_AHEAD, /* it saves the link register below the stack pointer */
};

/* Gives a RULE_INFERRED, read from the likeliest start behind the place. */
bool start_search_rule(struct explorer *explorer, const struct module_place *place,
		       enum frame_sign sign, struct rule *rule);

#endif
