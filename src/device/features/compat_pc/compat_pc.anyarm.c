#include "device/features/compat_pc/compat_pc.h"

#include <sys/utsname.h>

#include "base/text.h"

#define ARM_PC 15
#define ARM64_PC 32

struct compat_registers {
	uint64_t user[ARCH_MAX_REGISTERS];
	uint64_t interrupt[ARCH_MAX_REGISTERS];
};

/* An arm64 kernel calls itself armv8l to a process with the 32-bit personality. */
static bool wanted(const void *settings, const struct event_plan *plan)
{
	struct utsname system = { 0 };

	(void)settings, (void)plan;
	uname(&system);
	return text_after(system.machine, "aarch64") || text_after(system.machine, "armv8");
}

static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)err;
	for (size_t i = 0; i < plan->events.count; i++) {
		struct perf_event_attr *attr = &plan->events.events[i].attr;

		if (attr->sample_regs_user & bit(ARM_PC))
			attr->sample_regs_user |= bit(ARM64_PC);
		if (attr->sample_regs_intr & bit(ARM_PC))
			attr->sample_regs_intr |= bit(ARM64_PC);
	}
	return 0;
}

static void mend(struct sample_registers *registers, uint64_t *room)
{
	uint64_t pc;

	if (registers->abi == PERF_SAMPLE_REGS_ABI_32 &&
	    sample_register(registers, ARM64_PC, &pc) && pc)
		sample_set_register(registers, ARM_PC, pc, room);
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	struct compat_registers *copies = state;

	(void)drain, (void)event;
	mend(&sample->user, copies->user);
	mend(&sample->interrupt, copies->interrupt);
	return true;
}

const struct feature compat_pc_feature = {
	.wanted = wanted,
	.adjust_events = adjust_events,
	.memory.state = sizeof(struct compat_registers),
	.see_sample = see_sample,
};
