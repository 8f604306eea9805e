#include "arch/call_abi.h"

#define ARCHITECTURE(name)                                                                         \
	extern const struct arch arch_##name OPTIONAL;                                             \
	extern const struct call_abi call_abi_##name OPTIONAL;
#include "arch/table.def"
#undef ARCHITECTURE

const struct call_abi *call_abi_of(const struct arch *arch)
{
#define ARCHITECTURE(folder)                                                                       \
	if (arch && &arch_##folder && arch->elf_machine == arch_##folder.elf_machine)              \
		return &call_abi_##folder;
#include "arch/table.def"
#undef ARCHITECTURE
	return NULL;
}
