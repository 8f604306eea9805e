#include "device/samplers/ptrace/repair.h"

#include <errno.h>
#include <sys/ptrace.h>

/* The kernel's own results for a call that it will restart. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

enum stop_place call_repair_at_stop(struct call_repair *repair, int tid, int status,
				    struct thread_registers *registers)
{
	const struct stop_abi *abi = registers->abi;
	int result = (int)thread_register(registers, abi->result);

	(void)repair;
	(void)tid;
	if (abi->number != abi->result || (int)thread_register(registers, abi->saved) < 0)
		return STOP_IN_PROGRAM;
	if (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK)
		return STOP_IN_WAIT;
	if (result != -EINTR || status >> 8 != (PTRACE_EVENT_STOP << 8 | 5))
		return STOP_AFTER_CALL;
	thread_register_set(registers, abi->result, (unsigned long)-ERESTARTNOHAND);
	thread_registers_write(registers);
	return STOP_IN_WAIT;
}
