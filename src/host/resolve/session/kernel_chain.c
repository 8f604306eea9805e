/* The kernel's part of a sample's stack. */
#include "host/resolve/session/stack_job.h"

void stack_job_add_kernel_frames(struct stack_job *job)
{
	if (!job->kernel.count && job->mode != PERF_RECORD_MISC_USER && job->mode)
		stack_job_add_own_address(job);
	for (size_t i = 0; i < job->kernel.count && job->kernel.addresses[i]; i++)
		stack_job_add_site(
			job, namer_kernel_site(&job->session->namer, job->kernel.addresses[i], i));
}
