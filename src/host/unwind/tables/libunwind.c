#include "host/unwind/tables/libunwind.h"

/* SYSTEM_LIBS=1 leaves out the glue for each target that the system has no libunwind for. */
extern const struct libunwind_glue libunwind_x86_64 OPTIONAL, libunwind_x86 OPTIONAL,
	libunwind_aarch64 OPTIONAL, libunwind_arm OPTIONAL, libunwind_riscv64 OPTIONAL;

static const struct {
	const struct unwind_target *target;
	const struct libunwind_glue *glue;
} glues[] = {
	{ &unwind_x86_64, &libunwind_x86_64 },	 { &unwind_x86, &libunwind_x86 },
	{ &unwind_aarch64, &libunwind_aarch64 }, { &unwind_arm, &libunwind_arm },
	{ &unwind_riscv64, &libunwind_riscv64 },
};

const struct libunwind_glue *libunwind_glue_for(const struct unwind_target *target)
{
	for (size_t i = 0; i < COUNT_OF(glues); i++) {
		if (glues[i].target == target)
			return glues[i].glue;
	}
	return NULL;
}
