/* The sample of a stopped thread: its registers, its stack and the mappings that go with them. */
#include "device/samplers/ptrace/tracer.h"

/* `number` is the kernel's. Its partner has the special registers under other numbers. */
static uint64_t value_of(const struct arch *kernel, const struct thread_registers *registers,
			 unsigned number)
{
	const struct arch *own = registers->arch;
	const struct arch_register *found =
		arch_register_by_perf(own, number == kernel->pc	    ? own->pc
					   : number == kernel->sp   ? own->sp
					   : number == kernel->link ? own->link
								    : number);

	return found ? thread_register(registers, found->slot) : 0;
}

/* What lies beyond the stack's mapping may be a device's registers, or a file on slow storage. */
void capture_stack(struct tracer *tracer, struct traced_task *task, uint64_t sp,
		   struct sample *sample)
{
	const struct tracer_wishes *wishes = tracer->setup.wishes;
	size_t whole = (size_t)(task->stack_end - sp);

	sample->stack_room = tracer->channel->dump_limit;
	if (sample->stack_room && task_knows_stack(task, sp))
		sample->stack.size = task_file_read(
			task, FILE_MEMORY, tracer->dump,
			wishes->copies_whole && wishes->copies_whole(tracer, task, whole)
				? whole
				: min_size(whole, (size_t)sample->stack_room),
			sp);
}

void capture_take(struct tracer *tracer, struct traced_task *task,
		  const struct thread_registers *registers, struct capture *capture)
{
	const struct perf_event_attr *attr = &tracer->setup.events->events[0].attr;
	const struct arch *arch = tracer->setup.arch;
	struct sample *sample = &capture->sample;
	uint64_t *value = capture->values;

	send_sample_start(tracer, task, sample);
	sample->ip = value_of(arch, registers, arch->pc);
	sample->user.values = value;
	if ((sample->user.mask = attr->sample_regs_user))
		sample->user.abi = registers->arch->word_size == 8 ? PERF_SAMPLE_REGS_ABI_64
								   : PERF_SAMPLE_REGS_ABI_32;
	for (unsigned number = 0; number < ARCH_MAX_REGISTERS; number++) {
		if (sample->user.mask & bit(number))
			*value++ = value_of(arch, registers, number);
	}
	capture->sp = value_of(arch, registers, arch->sp);
	capture->has_mappings = !task->is_urgent &&
				(task->process->unsettled || !task_knows_stack(task, capture->sp));
	if (capture->has_mappings)
		mappings_update(tracer, task, capture->sp);
	capture_stack(tracer, task, capture->sp, sample);
	sample->time = send_time(tracer); /* after the mappings */
}

/*
 * Mappings are read once the thread runs again, unless they have lately changed. If they then turn
 * out to have, the sample may be from before or after, and the next one is paid its time instead.
 */
void capture_finish(struct tracer *tracer, struct traced_task *task, struct capture *capture,
		    enum stop_place place)
{
	if (!capture->has_mappings &&
	    !mappings_confirm(tracer, task, capture->sp, capture->sample.time))
		return;
	if (!task->weight) /* reading the mappings has shown an exec, which voids it */
		return;
	weights_pay(task, capture->sample.period, place);
	if (!task->process->mappings_hash)
		tracer->channel->losses[LOSS_RING_FULL]++;
	else if (place != STOP_AFTER_CALL || !tracer->setup.events->events[0].attr.exclude_kernel)
		send_sample(tracer, &capture->sample);
}
