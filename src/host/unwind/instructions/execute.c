#include "host/unwind/instructions/execute.h"

static const struct {
	const struct unwind_target *target;
	void (*execute)(struct machine *machine, const uint8_t *code, struct instruction *out);
} decoders[] = {
	{ &unwind_x86_64, execute_x86 },      { &unwind_x86, execute_x86 },
	{ &unwind_aarch64, execute_aarch64 }, { &unwind_arm, execute_arm },
	{ &unwind_riscv64, execute_riscv },
};

void execute_instruction(struct machine *machine, const uint8_t *code, struct instruction *out)
{
	for (size_t i = 0; i < COUNT_OF(decoders); i++) {
		if (decoders[i].target == machine->target) {
			decoders[i].execute(machine, code, out);
			return;
		}
	}
	out->flow = FLOW_STOP;
}
