#include "format/codec/dense/sample_coder.h"

#include "format/codec/dense/words.h"

/* Registers and the innermost frame are used alike throughout a stretch of code, of this many
 * address bits. */
#define STRETCH_BITS 8

/* These number the contexts, and so are part of the format. */
enum field {
	FIELD_EVENT = 1,
	FIELD_LAYOUT,
	FIELD_THREAD,
	FIELD_SHAPE,
	FIELD_IP,
	FIELD_CPU,
	FIELD_CALLCHAIN,
	FIELD_READ,
	FIELD_RAW,
	FIELD_BRANCHES,
	FIELD_BRANCH_INDEX,
	FIELD_BRANCH_COUNTERS,
	FIELD_USER_REGISTERS,
	FIELD_INTERRUPT_REGISTERS,
	FIELD_STACK,
	FIELD_AUX,
	FIELD_REST,
	FIELD_FIRST_SCALAR,
};

static const struct {
	uint32_t type;
	uint16_t offset;
} scalars[] = {
	{ PERF_SAMPLE_IDENTIFIER, offsetof(struct sample, identifier) },
	{ PERF_SAMPLE_ADDR, offsetof(struct sample, address) },
	{ PERF_SAMPLE_ID, offsetof(struct sample, id) },
	{ PERF_SAMPLE_STREAM_ID, offsetof(struct sample, stream_id) },
	{ PERF_SAMPLE_PERIOD, offsetof(struct sample, period) },
	{ PERF_SAMPLE_STACK_USER, offsetof(struct sample, stack_room) },
	{ PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, offsetof(struct sample, weight) },
	{ PERF_SAMPLE_DATA_SRC, offsetof(struct sample, data_source) },
	{ PERF_SAMPLE_TRANSACTION, offsetof(struct sample, transaction) },
	{ PERF_SAMPLE_PHYS_ADDR, offsetof(struct sample, physical_address) },
	{ PERF_SAMPLE_CGROUP, offsetof(struct sample, cgroup) },
	{ PERF_SAMPLE_DATA_PAGE_SIZE, offsetof(struct sample, data_page_size) },
	{ PERF_SAMPLE_CODE_PAGE_SIZE, offsetof(struct sample, code_page_size) },
};

/* One sample on its way through the coder. */
struct coding {
	struct model *model;
	const struct coded_event *event;
	struct sample *sample;
	struct coded_thread *thread;
	uint64_t thread_key;
};

/* A field's first guess is what it was the last time in this context. */
static uint64_t code_field(struct model *model, unsigned field, uint64_t key, uint64_t value)
{
	struct value_slot slot = { .kind = VALUE_FIELD,
				   .width = 8,
				   .context = context_of(field, key) };

	slot.old = site_of(model, &slot)->first;
	return code_value(model, &slot, value);
}

static void code_event(struct model *model, struct coded_event *event)
{
	struct knowledge *known = &model->known;
	struct sample_layout *layout = &event->layout;
	struct coded_event *kept;
	uint64_t registers = event->pc | event->sp << 8;
	uint64_t *const parts[] = { &layout->sample_type,	  &layout->read_format,
				    &layout->branch_sample_type,  &layout->user_registers,
				    &layout->interrupt_registers, &registers };

	event->index = (uint32_t)code_field(model, FIELD_EVENT, known->last_event, event->index);
	known->last_event = event->index;
	kept = &known->events[event->index % MODEL_EVENTS];
	if (!code_symbol(&model->coder, &known->new_layout, NULL, !same_layout(event, kept))) {
		*event = *kept;
		return;
	}
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		*parts[i] = code_field(model, FIELD_LAYOUT, i, *parts[i]);
	event->pc = (uint8_t)registers;
	event->sp = (uint8_t)(registers >> 8);
	*kept = *event;
}

static void code_thread(struct coding *coding)
{
	struct knowledge *known = &coding->model->known;
	struct sample *sample = coding->sample;
	uint64_t key = 0;

	if (sample->type & PERF_SAMPLE_TID) {
		const struct value_slot slot = { .kind = VALUE_FIELD,
						 .width = 8,
						 .context = context_of(FIELD_THREAD,
								       known->last_thread),
						 .old = known->last_thread };

		key = code_value(coding->model, &slot, (uint64_t)sample->pid << 32 | sample->tid);
	}
	sample->pid = (uint32_t)(key >> 32);
	sample->tid = (uint32_t)key;
	coding->thread_key = known->last_thread = key;
	coding->thread = &known->threads[sample->tid % MODEL_THREADS];
}

static void code_scalars(struct coding *coding)
{
	struct model *model = coding->model;
	struct sample *sample = coding->sample;
	uint64_t index = coding->event->index;

	if (sample->type & PERF_SAMPLE_CPU) {
		uint64_t cpu = code_field(model, FIELD_CPU, sample->tid,
					  (uint64_t)sample->cpu_reserved << 32 | sample->cpu);

		sample->cpu = (uint32_t)cpu;
		sample->cpu_reserved = (uint32_t)(cpu >> 32);
	}
	for (unsigned i = 0; i < COUNT_OF(scalars); i++) {
		uint64_t *value = (void *)((char *)sample + scalars[i].offset);

		if (sample->type & scalars[i].type)
			*value = code_field(model, FIELD_FIRST_SCALAR + i,
					    index << 16 | sample->cpu, *value);
	}
	sample->misc = (uint16_t)code_field(model, FIELD_SHAPE, index, sample->misc);
}

/* A clock event's period is in nanoseconds; other events come about as fast as they just did. */
static void code_time(struct coding *coding)
{
	struct knowledge *known = &coding->model->known;
	struct range_coder *coder = &coding->model->coder;
	struct coded_thread *thread = coding->thread;
	const uint64_t bases[] = { thread->time + coding->sample->period,
				   thread->time + thread->step, known->last_time };
	uint64_t time = coding->sample->time;
	unsigned best = 0;

	for (unsigned i = 1; i < COUNT_OF(bases); i++) {
		if (zigzag(time - bases[i]) < zigzag(time - bases[best]) >> 4)
			best = i;
	}
	best = code_symbol(coder, &known->time_base[known->last_time_base], NULL, best) %
	       COUNT_OF(bases);
	time = bases[best] +
	       unzigzag(code_number(coder, &known->time[best], NULL, zigzag(time - bases[best])));
	known->last_time_base = best;
	thread->step = time - thread->time;
	coding->sample->time = known->last_time = thread->time = time;
}

static uint64_t code_ip(struct coding *coding, uint64_t ip)
{
	const struct value_slot slot = { .kind = VALUE_FIELD,
					 .width = 8,
					 .context = context_of(FIELD_IP, coding->event->index),
					 .old = coding->thread->ip };

	ip = code_value(coding->model, &slot, ip);
	*code_area(coding->model, ip) = 1;
	return coding->thread->ip = ip;
}

/* Sizes are below 65536, like the record's. */
static struct bytes code_array(struct coding *coding, enum field field, const void *data,
			       size_t size)
{
	uint64_t index = coding->event->index;
	struct word_array array = { .word_size = 8, .owner = context_of(field, index) };

	array.anchor = array.owner;
	size = (uint16_t)code_field(coding->model, field, index, size);
	if (field == FIELD_CALLCHAIN) {
		/* A thread's chains share their outer ends. */
		array.owner = context_of(field, coding->thread_key);
		array.address = -(uint64_t)(size & ~(size_t)7);
		array.anchor = coding->sample->ip >> STRETCH_BITS;
	}
	if (!size)
		return (struct bytes){ 0 };
	return code_words(coding->model, &array, (struct bytes){ data, size });
}

static void code_bytes(struct coding *coding, enum field field, struct bytes *bytes)
{
	*bytes = code_array(coding, field, bytes->data, bytes->size);
}

static void code_arrays(struct coding *coding)
{
	struct sample *sample = coding->sample;
	struct bytes array;

	if (sample->type & PERF_SAMPLE_CALLCHAIN) {
		array = code_array(coding, FIELD_CALLCHAIN, sample->callchain,
				   sample->callchain_count * sizeof(uint64_t));
		sample->callchain = (const void *)array.data;
		sample->callchain_count = array.size / sizeof(uint64_t);
	}
	if (sample->type & PERF_SAMPLE_READ)
		code_bytes(coding, FIELD_READ, &sample->read);
	if (sample->type & PERF_SAMPLE_RAW)
		code_bytes(coding, FIELD_RAW, &sample->raw);
	if (sample->type & PERF_SAMPLE_BRANCH_STACK) {
		array = code_array(coding, FIELD_BRANCHES, sample->branches,
				   sample->branch_count * sizeof(*sample->branches));
		sample->branches = (const void *)array.data;
		sample->branch_count = array.size / sizeof(*sample->branches);
		sample->branch_index =
			code_field(coding->model, FIELD_BRANCH_INDEX, 0, sample->branch_index);
		code_bytes(coding, FIELD_BRANCH_COUNTERS, &sample->branch_counters);
	}
	if (sample->type & PERF_SAMPLE_AUX)
		code_bytes(coding, FIELD_AUX, &sample->aux);
	code_bytes(coding, FIELD_REST, &sample->rest);
}

static unsigned place_in(uint64_t mask, unsigned number)
{
	return number < 64 && mask & bit(number) ? count_bits(mask & (bit(number) - 1)) : 64;
}

/* The program counter and the stack pointer go first, since they explain the others. */
static void code_registers(struct coding *coding, enum field field, uint64_t mask,
			   struct sample_registers *registers)
{
	struct model *model = coding->model;
	struct coded_thread *thread = coding->thread;
	struct value_slot slot = { .kind = VALUE_REGISTER, .width = 8 };
	unsigned count = count_bits(mask);
	unsigned pc = place_in(mask, coding->event->pc);
	unsigned sp = place_in(mask, coding->event->sp);
	const uint64_t *values = registers->values;
	uint64_t ip = coding->sample->ip;
	uint64_t *shadow;
	bool is_new;

	registers->abi = code_field(model, field, coding->event->index, registers->abi);
	if (!registers->abi)
		return;
	shadow = (void *)shadow_block(&model->shadow, context_of(field, coding->thread_key), 0,
				      sizeof(*shadow), &is_new);
	if (model->coder.decoding)
		values = shadow;
	if (pc < count) {
		if (code_field(model, field, ~(uint64_t)coding->sample->misc, values[pc] == ip) !=
		    1)
			ip = code_ip(coding, values[pc]);
		shadow[pc] = ip;
	}
	slot.context = context_of(field, ip >> STRETCH_BITS);
	slot.address = thread->sp;
	prefetch_sites(model, slot.context, count);
	for (unsigned step = 0; step <= count; step++) {
		unsigned i = step ? step - 1 : sp;

		if (i >= count || i == pc || (step && i == sp))
			continue;
		slot.place = i;
		slot.old = shadow[i];
		shadow[i] = code_value(model, &slot, values[i]);
		if (i == sp)
			slot.address = thread->sp = shadow[i];
	}
	if (model->coder.decoding) {
		registers->mask = mask;
		registers->values = (const void *)(model->scratch.data + model->scratch.size);
		builder_put(&model->scratch, shadow, count * sizeof(*shadow));
	}
}

/* A dump either fills its room or ends where the thread's stack does. */
static size_t code_stack_size(struct coding *coding, uint64_t sp)
{
	struct knowledge *known = &coding->model->known;
	struct range_coder *coder = &coding->model->coder;
	uint64_t size = coding->sample->stack.size;
	uint64_t to_end = coding->thread->stack_end - sp;
	uint64_t room = coding->sample->stack_room;
	bool deep = to_end >= room;

	if (code_symbol(coder, &known->stack_end[deep], NULL, size == (deep ? room : to_end)))
		return (uint16_t)(deep ? room : to_end);
	size = (uint16_t)code_number(coder, &known->length, NULL, size);
	if (size)
		coding->thread->stack_end = sp + size;
	return size;
}

static void code_dump(struct coding *coding)
{
	struct relative *relatives = coding->model->known.relatives;
	struct sample *sample = coding->sample;
	struct word_array array = { .word_size = sample_word_size(sample),
				    .owner = context_of(FIELD_STACK, sample->pid),
				    .anchor = coding->thread->ip >> STRETCH_BITS,
				    .relative = &relatives[1] };
	uint64_t sp = 0;
	bool has_sp = sample_register(&sample->user, coding->event->sp, &sp);

	sample->stack.size = code_stack_size(coding, sp);
	if (!sample->stack.size)
		return;
	if (!has_sp)
		sp = ((uint64_t)sample->tid << 20) - sample->stack.size;
	if (relatives[0].thread != coding->thread_key)
		relatives[1] = relatives[0];
	array.address = sp & ~(uint64_t)(array.word_size - 1);
	relatives[0] = (struct relative){ coding->thread_key, array.owner,
					  array.address + sample->stack.size };
	sample->stack = code_words(coding->model, &array, sample->stack);
}

/* These fields are contexts for others. The decoder has zeros for those that the layout lacks. */
static void clear_absent_contexts(struct sample *sample)
{
	if (!(sample->type & PERF_SAMPLE_IP))
		sample->ip = 0;
	if (!(sample->type & PERF_SAMPLE_CPU))
		sample->cpu = 0;
	if (!(sample->type & PERF_SAMPLE_PERIOD))
		sample->period = 0;
	if (!(sample->type & PERF_SAMPLE_REGS_USER))
		sample->user = (struct sample_registers){ 0 };
}

void code_sample(struct model *model, struct coded_event *event, struct sample *sample,
		 uint64_t left_out)
{
	struct coding coding = { .model = model, .event = event, .sample = sample };

	code_event(model, event);
	sample->type = event->layout.sample_type & ~left_out;
	clear_absent_contexts(sample);
	code_thread(&coding);
	code_scalars(&coding);
	if (sample->type & PERF_SAMPLE_TIME)
		code_time(&coding);
	if (sample->type & PERF_SAMPLE_IP)
		sample->ip = code_ip(&coding, sample->ip);
	code_arrays(&coding);
	if (sample->type & PERF_SAMPLE_REGS_INTR)
		code_registers(&coding, FIELD_INTERRUPT_REGISTERS,
			       event->layout.interrupt_registers, &sample->interrupt);
	if (sample->type & PERF_SAMPLE_REGS_USER)
		code_registers(&coding, FIELD_USER_REGISTERS, event->layout.user_registers,
			       &sample->user);
	if (sample->type & PERF_SAMPLE_STACK_USER && sample->stack_room &&
	    !builder_overflowed(&model->scratch))
		code_dump(&coding);
}
