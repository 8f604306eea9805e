#include "host/output/script/registers.h"

#include "base/text.h"

uint64_t registers_asked_for(const struct catalog *catalog, const struct sample *sample)
{
	if (!sample->user.mask || !(sample->type & PERF_SAMPLE_STACK_USER))
		return sample->user.mask;

	const char *asked = catalog_property(catalog, PROPERTY_USER_REGISTERS);

	return asked ? sample->user.mask & strtoull(asked, NULL, 16) : 0;
}

bool registers_exceed_unwinding(const struct catalog *catalog, const struct sample *sample)
{
	const struct arch *arch = catalog->arch;

	return arch && (sample->user.mask & arch->all_registers & ~arch->unwind_registers);
}

void registers_name(const struct catalog *catalog, const struct sample_registers *registers,
		    uint64_t mask, struct named_registers *out)
{
	out->count = 0;
	for (mask &= registers->mask; mask; mask &= mask - 1) {
		unsigned number = (unsigned)__builtin_ctzll(mask);
		struct named_register *item = &out->items[out->count++];
		/* A mask is in the kernel's terms, also for a 32-bit process. */
		const struct arch_register *known =
			catalog->arch ? arch_register_by_perf(catalog->arch, number) : NULL;

		sample_register(registers, number, &item->value);
		if (known)
			text_copy(item->name, sizeof(item->name), known->name);
		else
			text_format(item->name, sizeof(item->name), "reg%u", number);
	}
}
