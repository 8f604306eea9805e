#include "device/kernel/events/perf_lack.h"

#include <errno.h>
#include <unistd.h>

#include "arch/arch.h"
#include "device/kernel/events/event_open.h"
#include "format/sample.h"

/* Opens a dummy event on this thread, with or without a dump. Returns 0, or the errno. */
static int try_perf_events(bool dump)
{
	struct event_spec spec = { .attr = { .type = PERF_TYPE_SOFTWARE,
					     .config = PERF_COUNT_SW_DUMMY,
					     .sample_period = SECOND,
					     .disabled = 1,
					     .exclude_kernel = 1 } };
	struct error err;

	if (dump) {
		spec.attr.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		spec.attr.sample_regs_user = arch_of_kernel()->unwind_registers;
		spec.attr.sample_stack_user = CHAIN_DUMP_SIZE;
	}

	int fd = event_open(&(struct event_opener){ 0 }, &spec,
			    &(struct event_place){ 0, -1, -1, false }, &err);

	close(fd);
	return fd < 0 ? err.number : 0;
}

const char *perf_lack_find(bool needs_stacks)
{
	int number = try_perf_events(needs_stacks);

	if (number && needs_stacks && !try_perf_events(false))
		return "this kernel's perf events give no registers or stacks\n"
		       "add --sampler perf";
	if (number == ENOSYS)
		return "the kernel has no perf events (CONFIG_PERF_EVENTS), or hides them\n"
		       "without them, only cpu-clock can be sampled";
	if (number == EACCES && event_setting(&(struct event_opener){ 0 }, "paranoid") > 2)
		return "kernel.perf_event_paranoid forbids perf events to this user\n"
		       "run as root, or set it to 2";
	if (number == EACCES || number == EPERM)
		return "a seccomp filter or a security module forbids perf events\n"
		       "start a container with --cap-add PERFMON";
	return NULL;
}

int perf_lack_refuse(const char *lack, const char *what, const char *also, struct error *err)
{
	error_set(err, 0, *lack == '-',
		  "%s needs perf events, but %s\nit takes a kernel with CONFIG_PERF_EVENTS%s", what,
		  lack, also);
	return -1;
}

int perf_lack_check(const char *command, struct error *err)
{
	const char *lack = perf_lack_find(false);

	return lack ? perf_lack_refuse(lack, command, "", err) : 0;
}
