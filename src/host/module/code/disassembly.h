/* Cuts a function into its instructions and constants, and spells each. */
#ifndef HOST_MODULE_CODE_DISASSEMBLY_H
#define HOST_MODULE_CODE_DISASSEMBLY_H

#include "host/module/code/code_kinds.h"

struct disassembled {
	uint64_t address;
	struct bytes bytes;
	const char *text; /* lasts for one call */
	uint64_t goes_to; /* where it calls or jumps, or 0 */
	uint64_t reads;	  /* a fixed address that it reads or takes, or 0 */
	bool is_data;
	bool is_unknown; /* an instruction, whose `text` is only its bytes */
	bool is_delay_slot;
	bool set_is_guessed; /* ARM or Thumb, MIPS32 or MIPS16 */
};

typedef void disassembly_taker(void *context, const struct disassembled *item);

/* Gives the items in order. Together they have all of the function's bytes. */
void disassembly_run(const struct function_code *code, disassembly_taker *take, void *context);

#endif
