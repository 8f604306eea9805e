#include "host/unwind/tables/libunwind.h"

/* A target need not have glue. SYSTEM_LIBS=1 leaves it out where the system has no library. */
#define ARCHITECTURE(name) extern const struct libunwind_glue libunwind_##name OPTIONAL;
#include "arch/table.def"
#undef ARCHITECTURE

static const struct {
	const struct unwind_target *target;
	const struct libunwind_glue *glue;
} glues[] = {
#define ARCHITECTURE(name) { &unwind_##name, &libunwind_##name },
#include "arch/table.def"
#undef ARCHITECTURE
};

const struct libunwind_glue *libunwind_glue_for(const struct unwind_target *target)
{
	for (size_t i = 0; i < COUNT_OF(glues); i++) {
		if (glues[i].target == target)
			return glues[i].glue;
	}
	return NULL;
}
