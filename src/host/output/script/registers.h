/* Which of a sample's registers `script` shows, and by which names. */
#ifndef HOST_OUTPUT_SCRIPT_REGISTERS_H
#define HOST_OUTPUT_SCRIPT_REGISTERS_H

#include "host/output/common/output.h"

struct named_register {
	char name[16];
	uint64_t value;
};

struct named_registers {
	struct named_register items[ARCH_MAX_REGISTERS];
	size_t count;
};

/* The mask of the user registers that were asked for, as opposed to recorded for unwinding. */
uint64_t registers_asked_for(const struct catalog *catalog, const struct sample *sample);

/* Whether the sample has more user registers than unwinding needs. */
bool registers_exceed_unwinding(const struct catalog *catalog, const struct sample *sample);

/* Lists those in `mask`. One that the architecture has no name for is "regN". */
void registers_name(const struct catalog *catalog, const struct sample_registers *registers,
		    uint64_t mask, struct named_registers *out);

#endif
