/*
 * Decides a file's architecture. Its name may be that of a family, as "x86" is in perf 7.2, or
 * that of a 32-bit personality on a 64-bit kernel. The ELF machine may be that of a 32-bit process.
 * So the first records have the last word on the size of the kernel's addresses.
 */
#include <elf.h>

#include "base/text.h"
#include "host/input/perfdata/header.h"

/* The descriptor of `arch`'s family that has this word size, or NULL. */
static const struct arch *with_word_size(const struct arch *arch, unsigned word_size)
{
	const struct arch *wide;

	if (arch->word_size == word_size)
		return arch;
	if (arch->word_size == 8)
		return arch->partner;
	for (size_t i = 0; (wide = arch_at(i)) && wide->partner != arch; i++)
		continue;
	return wide;
}

/* perf asks for every register that there is. NULL if the mask is no architecture's. */
static const struct arch *by_registers(uint64_t registers)
{
	const struct arch *arch = arch_native;

	for (size_t i = 0; arch && arch->all_registers != registers; i++)
		arch = arch_at(i);
	return arch;
}

static const struct arch *by_elf_machine(const struct header_machine *machine)
{
	const struct arch *wide = arch_by_elf((uint16_t)machine->elf_machine, 8, false);

	return wide ? wide : arch_by_elf((uint16_t)machine->elf_machine, 4, false);
}

/* Of the family whose 64-bit member is `wide`. */
static const struct arch *choose_member(const struct header_machine *machine,
					const struct arch *wide)
{
	const struct arch *hinted = by_registers(machine->registers);

	if (machine->word_size)
		return with_word_size(wide, machine->word_size);
	if (!hinted || (hinted != wide && hinted != wide->partner))
		hinted = by_elf_machine(machine);
	return hinted && hinted == wide->partner ? hinted : wide;
}

/* The result may be of the other byte order. */
static const struct arch *choose(const struct header_machine *machine, bool big_endian)
{
	const struct arch *arch = arch_by_name(machine->name);

	if (text_equal(machine->name, "x86"))
		return choose_member(machine, arch_by_name("x86_64"));
	if (text_equal(machine->name, "riscv"))
		return choose_member(machine, arch_by_name("riscv64"));
	if (!arch && machine->elf_machine)
		arch = machine->name[0] ? NULL : by_elf_machine(machine);
	/* An unfinished file has no features. */
	else if (!machine->name[0] && machine->registers)
		arch = by_registers(machine->registers) || big_endian
			       ? by_registers(machine->registers)
			       : arch_native;
	if (!arch || machine->word_size != 8 || arch->elf_machine == EM_MIPS)
		return arch;
	return with_word_size(arch, 8);
}

/* A relative of an architecture that has a descriptor must not get that one's name. */
static const char *name_of(const struct header_machine *machine, bool big_endian)
{
	const struct arch *arch = choose(machine, big_endian);
	const struct arch *in_order = arch_in_order(arch, big_endian);

	if (!arch)
		return machine->name;
	if (arch->elf_machine == EM_MIPS &&
	    (machine->word_size == 8 || text_after(machine->name, "mips64")))
		return big_endian ? "mips64" : "mips64el";
	if (in_order)
		return in_order->name;
	return arch->elf_machine == EM_ARM	 ? "armeb"
	       : arch->elf_machine == EM_AARCH64 ? "aarch64_be"
						 : machine->name;
}

void header_announce_machine(struct perf_data_header *header)
{
	const char *name = name_of(&header->machine, header->catalog.big_endian);

	if (name[0])
		header_put_property(header, PROPERTY_ARCH, name);
}

/* The word size of the kernel as far as a record shows it, or 0. */
static unsigned word_size_shown(const struct catalog *catalog,
				const struct perf_event_header *record)
{
	bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	struct mmap_record mapping;
	struct sample sample;
	uint64_t address = 0;

	if (record->type == PERF_RECORD_SAMPLE && catalog_parse_sample(catalog, record, &sample)) {
		if (sample.user.abi == PERF_SAMPLE_REGS_ABI_64 ||
		    sample.interrupt.abi == PERF_SAMPLE_REGS_ABI_64)
			return 8;
		address = sample.ip;
	} else if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
		   mmap_record_parse(record, &mapping)) {
		address = mapping.start;
	}
	return address > UINT32_MAX ? 8 : address && in_kernel ? 4 : 0;
}

void header_see_addresses(struct perf_data_header *header, const struct perf_event_header *record)
{
	struct header_machine *machine = &header->machine;

	machine->word_size = (uint8_t)word_size_shown(&header->catalog, record);
	machine->is_settled = machine->word_size || record->type == PERF_RECORD_SAMPLE;
	if (machine->word_size)
		header_announce_machine(header);
}
