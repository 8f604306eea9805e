/*
 * The kernel's part of a sample's stack. arm's unwinder takes the link register for a caller even
 * where a function keeps data in it, and stops only after it has put that in the chain.
 */
#include <elf.h>

#include "base/text.h"
#include "host/resolve/session/stack_job.h"

/* On arm the kernel and its modules lie within this, so that they can call each other. */
#define ARM_CODE_SPAN (64 * MIB)

static bool is_arm(const struct stack_job *job)
{
	const struct arch *arch = job->session->catalog.arch;

	return arch && arch->elf_machine == EM_ARM;
}

/* The last entry of a sound chain is in the kernel's own entry code, which always has a name. */
static bool is_junk(const struct stack_job *job, const struct named_site *site, uint64_t callee)
{
	const struct runtime_names *names = &job->session->names;
	const struct frame *frame = &site->frames[site->count - 1];
	const char *name = frame->function->mangled_name;

	if (name)
		return is_arm(job) &&
		       (text_equal(name, "_etext") || text_equal(name, "_einittext") ||
			host_kernel_has_data_at(names, frame->address));
	if ((job->session->namer.needs & NEEDS_SYMBOLS) &&
	    text_equal(frame->mapping->module->path, KERNEL_PATH) &&
	    (!site->lacks_files || kernel_names_were_recorded(names) ||
	     host_kernel_has_names(names)))
		return true;
	return is_arm(job) && frame->address - callee + ARM_CODE_SPAN > 2 * ARM_CODE_SPAN;
}

void stack_job_add_kernel_frames(struct stack_job *job)
{
	const uint64_t *addresses = job->kernel.addresses;
	size_t count = job->kernel.count;

	if (!count && job->mode != PERF_RECORD_MISC_USER && job->mode)
		stack_job_add_own_address(job);
	/* A 64-bit kernel has all its code in one half of the addresses. */
	for (size_t i = 0; i < count && addresses[i] && !((addresses[i] ^ addresses[0]) >> 63);
	     i++) {
		const struct named_site *site =
			namer_kernel_site(&job->session->namer, addresses[i], i);

		if (!i || i + 1 < count || !is_junk(job, site, addresses[i - 1]))
			stack_job_add_site(job, site);
	}
}
