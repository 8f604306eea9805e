/*
 * A witness is a string, and is as long as the program's memory makes it. If a uprobe's strings
 * nearly fill a page, old kernels overrun their buffer, and the others log a warning.
 */
#include "device/features/probes/witness_choice.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/bpf/assembler.h"
#include "device/kernel/kernel_version.h"

/* The fix is "uprobe: avoid out-of-bounds memory access of fetching args". */
static bool bounds_strings(uint32_t version)
{
	static const uint32_t backports[] = { KERNEL_VERSION_OF(6, 1) + 118,
					      KERNEL_VERSION_OF(6, 6) + 59,
					      KERNEL_VERSION_OF(6, 11) + 6 };
	struct utsname system = { 0 };

	/* Debian's release stays 6.1.0-N through its updates, and only its version tells them
	 * apart. */
	uname(&system);
	if (version == KERNEL_VERSION_OF(6, 1))
		return text_number_after(system.version, "Debian 6.1.") >= 118;
	for (size_t i = 0; i < COUNT_OF(backports); i++) {
		if (version >> 8 == backports[i] >> 8)
			return version >= backports[i];
	}
	return version >= KERNEL_VERSION_OF(6, 12);
}

static bool can_load_program(void)
{
	struct bpf_insn code[2];
	struct assembler as = ASSEMBLER_OVER(code);

	asm_leave_with(&as, 1);
	return close(asm_load_program(&as, BPF_PROG_TYPE_KPROBE)) == 0;
}

bool witness_is_chosen(enum fetch_kind kind)
{
	uint32_t version = kernel_version();

	/* A number's last byte is mostly 0, which makes its witness empty. Bytes are often text. */
	if (version >= KERNEL_VERSION_OF(6, 12) && kind != FETCH_BYTES)
		return true;
	return bounds_strings(version) && !can_load_program();
}
