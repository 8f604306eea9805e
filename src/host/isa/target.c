#include "host/isa/target.h"

#include "base/text.h"

static const struct {
	const char *name;
	const struct unwind_target *target;
} targets[] = {
#define ARCHITECTURE(name) { #name, &unwind_##name },
#define OTHER_ORDER ARCHITECTURE
#include "arch/table.def"
#undef ARCHITECTURE
};

const struct unwind_target *unwind_target_of(const struct arch *arch)
{
	for (size_t i = 0; arch && i < COUNT_OF(targets); i++)
		if (text_equal(targets[i].name, arch->name))
			return targets[i].target;
	return NULL;
}
