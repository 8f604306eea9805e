#include "arch/arch.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>

#include "base/text.h"

/* A device build links only its own descriptor and its partner's. */
#define ARCHITECTURE(name) extern const struct arch arch_##name OPTIONAL;
#define OTHER_ORDER ARCHITECTURE
#include "arch/table.def"
#undef ARCHITECTURE

static const struct arch *const table[] = {
#define ARCHITECTURE(name) &arch_##name,
#define OTHER_ORDER ARCHITECTURE
#include "arch/table.def"
#undef ARCHITECTURE
};

const struct arch *arch_at(size_t index)
{
	for (size_t i = 0; i < COUNT_OF(table); i++) {
		if (table[i] && index-- == 0)
			return table[i];
	}
	return NULL;
}

/* Takes the longest prefix, since "arm64" is not an "arm". */
const struct arch *arch_by_name(const char *name)
{
	const struct arch *best = NULL;
	const struct arch *arch;
	size_t longest = 0;

	for (size_t i = 0; (arch = arch_at(i)); i++) {
		if (text_equal(name, arch->name))
			return arch;
		for (const char *const *machine = arch->machines; *machine; machine++) {
			if (text_after(name, *machine) && strlen(*machine) > longest) {
				longest = strlen(*machine);
				best = arch;
			}
		}
	}
	return best;
}

const struct arch *arch_by_elf(uint16_t machine, unsigned word_size, bool big_endian)
{
	const struct arch *arch;

	for (size_t i = 0; (arch = arch_at(i)); i++) {
		if (arch->elf_machine == machine && arch->word_size == word_size &&
		    arch->big_endian == big_endian)
			return arch;
	}
	return NULL;
}

const struct arch *arch_in_order(const struct arch *arch, bool big_endian)
{
	return arch ? arch_by_elf(arch->elf_machine, arch->word_size, big_endian) : NULL;
}

const struct arch *arch_for_abi(const struct arch *kernel, uint64_t abi)
{
	if (kernel && kernel->partner && abi == PERF_SAMPLE_REGS_ABI_32)
		return kernel->partner;
	return kernel;
}

uint64_t arch_code_mask(const struct arch *arch, uint64_t highest)
{
	/* The kernel puts the stack and the libraries in the upper half of user space. */
	for (const uint8_t *size = arch->address_sizes; size && *size; size++) {
		if (highest >> (*size - 1) == 1)
			return arch->code_address_mask & (bit(*size) - 1);
	}
	return arch->code_address_mask;
}

bool arch_samples_precisely(const struct arch *arch)
{
	for (size_t i = 0; i < arch->unit_count; i++) {
		if (arch->units[i].kind == ARCH_UNIT_PRECISE)
			return true;
	}
	return false;
}

const struct arch_unit *arch_unit_by_pmu(const struct arch *arch, const char *pmu)
{
	for (size_t i = 0; i < arch->unit_count; i++) {
		const char *rest = text_after(pmu, arch->units[i].pmu);

		if (rest && (!*rest || (rest[0] == '_' && rest[1] >= '0' && rest[1] <= '9')))
			return &arch->units[i];
	}
	return NULL;
}

const struct arch *arch_of_kernel(void)
{
	struct utsname system;
	const struct arch *arch = uname(&system) == 0 ? arch_by_name(system.machine) : NULL;

	return arch && arch->word_size > arch_native->word_size ? arch : arch_native;
}

unsigned arch_kernel_word_size(void)
{
	struct utsname system;

	return sizeof(long) == 8 || (uname(&system) == 0 && strstr(system.machine, "64")) ? 8 : 4;
}
