#include "format/codec/lean/lean_coder.h"

#include "format/codec/dense/sample_coder.h"
#include "format/codec/lean/register_coder.h"
#include "format/codec/lean/tokens.h"

/* One sample on its way through the coder. */
struct lean_coding {
	const struct coders *coders;
	struct lean_model *model;
	struct bit_coder *coder;
	struct lean_thread *thread;
	bool malformed;
};

static inline bool code_flag(struct lean_coding *coding, unsigned flag, bool value)
{
	return code_bit(coding->coder, &coding->model->known.flags[flag], value);
}

enum item code_any_item(const struct coders *coders, enum item item)
{
	struct lean_model *model = coders->lean;

	if (!model)
		return code_item(coders->dense, item);

	/* It counts the lean samples in a row, since rounds come at a steady pace. */
	uint32_t *run = &model->known.sample_run;

	if (code_bit(&model->coder, &model->known.is_lean_sample[*run], item == ITEM_LEAN_SAMPLE)) {
		*run += *run < COUNT_OF(model->known.is_lean_sample) - 1;
		return ITEM_LEAN_SAMPLE;
	}
	model->known.last_item = code_tree(
		&model->coder,
		context_with(CONTEXT_ITEM, *run ? ITEM_LEAN_SAMPLE : model->known.last_item), 3,
		item);
	*run = 0;
	return model->known.last_item;
}

static struct lean_coding begin_thread(const struct coders *coders, uint32_t *tid)
{
	struct lean_knowledge *known = &coders->lean->known;
	struct lean_thread *last = &known->threads[known->last_tid % LEAN_THREADS];
	struct lean_coding coding = { coders, coders->lean, &coders->lean->coder, NULL, false };

	if (code_flag(&coding, FLAG_SAME_THREAD, *tid == known->last_tid))
		*tid = known->last_tid;
	else if (code_flag(&coding, FLAG_NEXT_THREAD, *tid == last->next_tid))
		*tid = last->next_tid;
	else
		*tid = last->next_tid =
			(uint32_t)code_near(coding.coder, CONTEXT_THREAD, known->last_tid, *tid);
	coding.thread = &known->threads[*tid % LEAN_THREADS];
	/* A thread that is new is most like the one before. */
	if (coding.thread->tid != *tid && coding.thread != last)
		*coding.thread = *last;
	coding.thread->tid = known->last_tid = *tid;
	return coding;
}

static void code_fields(struct lean_coding *coding, const uint64_t *values)
{
	uint64_t *fields = coding->thread->fields;
	size_t size = sizeof(coding->thread->fields);
	unsigned changed = 0;

	if (!code_flag(coding, FLAG_NEW_FIELDS,
		       coding->model->count_equal((const void *)values, (const void *)fields,
						  size) < size))
		return;
	for (unsigned i = 0; i < LEAN_FIELDS; i++)
		changed |= (unsigned)(values[i] != fields[i]) << i;
	changed = code_tree(coding->coder, context_with(CONTEXT_FIELD, LEAN_FIELDS), LEAN_FIELDS,
			    changed);
	for (unsigned i = 0; i < LEAN_FIELDS; i++) {
		/* A new process has its first thread's id. */
		uint64_t base = i == LEAN_PID ? coding->thread->tid : fields[i];

		if (changed >> i & 1)
			fields[i] = code_near(
				coding->coder,
				context_with(CONTEXT_FIELD, i + ((fields[i] & 3) + 1) * 16), base,
				values[i]);
	}
}

/* A clock event's period is in nanoseconds; other events come about as fast as they just did. */
static uint64_t code_time(struct lean_coding *coding, uint64_t time)
{
	struct lean_knowledge *known = &coding->model->known;
	struct lean_thread *thread = coding->thread;
	const uint64_t bases[] = { thread->time + thread->fields[LEAN_PERIOD],
				   thread->time + thread->step, known->last_time };
	unsigned best = 0;

	for (unsigned i = 1; i < 3; i++) {
		if (zigzag(time - bases[i]) < zigzag(time - bases[best]) >> 4)
			best = i;
	}
	best = code_flag(coding, FLAG_OTHER_BASE + known->last_time_base, best)
		       ? 1 + code_flag(coding, FLAG_THIRD_BASE + known->last_time_base, best == 2)
		       : 0;

	/* The low bits are jitter, unless the time is rounded. */
	uint64_t high = code_near(coding->coder, context_with(CONTEXT_TIME, best), bases[best] >> 8,
				  time >> 8);

	time = high << 8 | (code_flag(coding, FLAG_FINE_TIME, (uint8_t)time)
				    ? code_plain(coding->coder, 8, (unsigned)time)
				    : 0);
	known->last_time_base = best;
	thread->step = time - thread->time;
	return known->last_time = thread->time = time;
}

static struct lean_stack stack_of(const struct lean_coding *coding, unsigned word_size)
{
	const struct coders *coders = coding->coders;

	return (struct lean_stack){ .mode = coding->thread->fields[LEAN_MODE] % 4,
				    .word_size = word_size,
				    .sieve = coders->sieve,
				    .owner = (uint32_t)coding->thread->fields[LEAN_PID] };
}

/* Codes a stack that ends at `end`. `last_top` is the number of the top of the one before. */
static void code_placed_stack(struct lean_coding *coding, struct lean_stack *stack,
			      uint64_t *last_top, uint64_t end)
{
	uint64_t top = (end + LEAN_BLOCK_SIZE - 1) / LEAN_BLOCK_SIZE;

	if (code_flag(coding, FLAG_NEW_TOP, top != *last_top))
		*last_top = code_near(coding->coder, CONTEXT_TOP, *last_top, top);
	stack->top = *last_top * LEAN_BLOCK_SIZE;
	coding->malformed |= !code_stack(coding->model, stack);
}

/* Returns the stack pointer. Bytes outside whole words are not coded. */
static uint64_t code_dump(struct lean_coding *coding, struct sample *sample,
			  struct lean_stack *stack, uint64_t sp)
{
	struct lean_thread *thread = coding->thread;
	size_t size = sample->type & PERF_SAMPLE_STACK_USER ? sample->stack.size : 0;
	size_t word_size = stack->word_size;
	size_t skipped = -(size_t)sp & (word_size - 1);

	stack->address = sp + skipped;
	if (size > skipped)
		stack->data = (struct bytes){ sample->stack.data + skipped,
					      (size - skipped) & -word_size };
	code_placed_stack(coding, stack, &thread->top[0], sp + (size > skipped ? size : skipped));

	/* A dump mostly fills its room, or ends where the thread's stack does. */
	const uint64_t sizes[] = { sample->stack_room, thread->stack_end - stack->address };
	bool is_deep = sizes[1] >= sizes[0];

	if (code_flag(coding, FLAG_USUAL_SIZE + is_deep, !skipped && size == sizes[!is_deep])) {
		size = (size_t)sizes[!is_deep];
		skipped = 0;
	} else {
		skipped = code_tree(coding->coder, context_with(CONTEXT_SIZE, 2), 3,
				    (unsigned)skipped);
		size = (size_t)code_near(coding->coder, context_with(CONTEXT_SIZE, 3),
					 stack->top - stack->address, size);
		thread->stack_end = stack->address - skipped + size;
	}
	sp = stack->address - skipped;
	coding->malformed |= skipped >= word_size || size > stack->top - sp;
	if (coding->coder->decoding)
		sample->stack = (struct bytes){ stack->data.data - skipped, size };
	return sp;
}

/* It is coded as a stack that ends at address 0. Without user frames, a CPU's are most alike. */
static void code_chain(struct lean_coding *coding, struct sample *sample)
{
	size_t size = sample->callchain_count * sizeof(uint64_t);
	struct lean_images *images = coding->coders->images;
	struct lean_stack chain = { .mode = MODE_CHAIN,
				    .word_size = sizeof(uint64_t),
				    .owner = sample->stack_room > LEAN_BLOCK_SIZE ? sample->cpu
										  : sample->tid,
				    .image = images ? &images->chain : NULL,
				    .address = -(uint64_t)size,
				    .data = { (const uint8_t *)sample->callchain, size } };

	if (!code_flag(coding, FLAG_HAS_CHAIN + sample->misc % 8, size))
		return;
	coding->malformed |= !code_stack(coding->model, &chain);
	sample->callchain = (const void *)chain.data.data;
	sample->callchain_count = coding->malformed ? 0 : (size_t)-chain.address / sizeof(uint64_t);
}

/* In user code it is the program counter, and in the kernel it follows the chain's first mark. */
static void code_ip(struct lean_coding *coding, struct sample *sample, uint64_t pc)
{
	uint64_t guess = sample->type & PERF_SAMPLE_CALLCHAIN && sample->callchain_count > 1
				 ? sample->callchain[1]
				 : pc;

	sample->ip = code_flag(coding, FLAG_USUAL_IP + sample->misc % 8, sample->ip == guess)
			     ? guess
			     : code_pc(coding->model, sample->tid, sample->ip);
}

static bool has_other_fields(const struct coded_event *event, const struct sample *sample)
{
	return event->layout.sample_type & ~(uint64_t)LEAN_TYPE || sample->rest.size;
}

bool lean_takes(const struct coded_event *event, const struct sample *sample, bool sieved)
{
	uint64_t type = event->layout.sample_type, mask = sample->user.mask, sp = 0;
	bool has_registers = type & PERF_SAMPLE_REGS_USER && sample->user.abi;
	size_t dump = type & PERF_SAMPLE_STACK_USER ? sample->stack.size : 0;

	/* Without registers, the dense coder gains more from other fields than this one saves. */
	if ((type & LEAN_NEEDED_TYPE) != LEAN_NEEDED_TYPE ||
	    (has_other_fields(event, sample) && !(has_registers && has_dense_coder)))
		return false;
	if (!has_registers)
		return !dump;
	if (event->pc >= 64 || event->sp >= 64 || event->sp == event->pc ||
	    !(mask >> event->pc & mask >> event->sp & 1))
		return false;
	/* Only a sieve may drop the bytes outside whole words. */
	return sieved || (sample_register(&sample->user, event->sp, &sp) &&
			  !((sp | dump) & (sample_word_size(sample) - 1)));
}

static enum stack_mode mode_of(struct sieve *sieve)
{
	return sieve ? MODE_SIEVED + sieve->strict : MODE_WHOLE;
}

static uint8_t place_in(uint64_t mask, unsigned number)
{
	return (uint8_t)count_bits(mask & (bit(number % 64) - 1));
}

static const struct lean_event *code_layout(struct lean_coding *coding, struct coded_event *event)
{
	struct lean_event *kept = &coding->model->known.events[event->index % LEAN_EVENTS];
	struct sample_layout *layout = &event->layout;

	if (!code_flag(coding, FLAG_NEW_LAYOUT, !same_layout(event, &kept->coded))) {
		*event = kept->coded;
		return kept;
	}

	uint64_t registers = event->pc | event->sp << 8;
	uint64_t *const parts[] = { &layout->sample_type,	  &layout->read_format,
				    &layout->branch_sample_type,  &layout->user_registers,
				    &layout->interrupt_registers, &registers };

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		*parts[i] = code_size(coding->coder, CONTEXT_LAYOUT, *parts[i]);
	event->pc = (uint8_t)registers;
	event->sp = (uint8_t)(registers >> 8);
	*kept = (struct lean_event){ *event, (uint8_t)count_bits(layout->user_registers),
				     place_in(layout->user_registers, event->pc),
				     place_in(layout->user_registers, event->sp) };
	return kept;
}

static void code_other_fields(struct lean_coding *coding, struct coded_event event,
			      struct sample *sample)
{
	/* The dense coder clears the fields that it is not given. */
	struct sample others = *sample;

	code_sample(coding->coders->dense, &event, coding->coder->decoding ? sample : &others,
		    LEAN_TYPE);
	coding->malformed |= !has_dense_coder;
}

static const struct lean_event *code_head(struct lean_coding *coding, struct coded_event *event,
					  struct sample *sample)
{
	const uint64_t *fields = coding->thread->fields;

	code_fields(coding,
		    (const uint64_t[LEAN_FIELDS]){
			    event->index, sample->pid,
			    (uint64_t)sample->cpu_reserved << 32 | sample->cpu, sample->misc,
			    sample->identifier, sample->period, sample->stack_room,
			    sample->user.abi, mode_of(coding->coders->sieve) });
	event->index = (uint32_t)fields[LEAN_EVENT];

	const struct lean_event *kept = code_layout(coding, event);

	if (code_flag(coding, FLAG_DENSE_PART, has_other_fields(event, sample)))
		code_other_fields(coding, *event, sample);
	sample->type = event->layout.sample_type;
	sample->tid = coding->thread->tid;
	sample->pid = (uint32_t)fields[LEAN_PID];
	sample->cpu = (uint32_t)fields[LEAN_CPU];
	sample->cpu_reserved = (uint32_t)(fields[LEAN_CPU] >> 32);
	sample->misc = (uint16_t)fields[LEAN_MISC];
	sample->identifier = fields[LEAN_IDENTIFIER];
	sample->period = fields[LEAN_PERIOD];
	sample->stack_room = fields[LEAN_ROOM];
	sample->user.abi = fields[LEAN_ABI];
	return kept;
}

bool code_lean_sample(const struct coders *coders, struct coded_event *event, struct sample *sample)
{
	struct lean_coding coding = begin_thread(coders, &sample->tid);
	const struct lean_event *kept = code_head(&coding, event, sample);
	uint64_t pc = 0, sp = 0;

	sample->time = code_time(&coding, sample->time);
	if (sample->type & PERF_SAMPLE_REGS_USER && sample->user.abi) {
		struct lean_stack stack = stack_of(&coding, sample_word_size(sample));

		if (coding.coder->decoding) {
			stack.image = &coders->images->dumps[sample->tid % LEAN_DUMP_IMAGES];
		} else {
			pc = sample->user.values[kept->pc_place];
			sp = sample->user.values[kept->sp_place];
		}
		sp = code_dump(&coding, sample, &stack, sp);
		pc = code_pc(coding.model, stack.last_context, pc);
		code_registers(coding.model, kept, sample, pc, sp,
			       coders->images ? coders->images->registers : NULL);
	}
	if (sample->type & PERF_SAMPLE_CALLCHAIN)
		code_chain(&coding, sample);
	code_ip(&coding, sample, pc);
	return !coding.malformed;
}

bool code_outer_stack(const struct coders *coders, struct outer_stack_record *piece,
		      struct bytes *words)
{
	struct lean_coding coding = begin_thread(coders, &piece->tid);
	uint64_t fields[LEAN_FIELDS];

	memcpy(fields, coding.thread->fields, sizeof(fields));
	fields[LEAN_PID] = piece->pid;
	fields[LEAN_MODE] = mode_of(coders->sieve);
	code_fields(&coding, fields);
	piece->pid = (uint32_t)coding.thread->fields[LEAN_PID];
	piece->time = code_time(&coding, piece->time);
	piece->word_size = code_flag(&coding, FLAG_WIDE_WORDS, piece->word_size == 8) ? 8 : 4;
	piece->flags =
		(uint32_t)code_size(coding.coder, context_with(CONTEXT_SIZE, 5), piece->flags);

	struct lean_stack stack = stack_of(&coding, piece->word_size);

	stack.image = coders->images ? &coders->images->chain : NULL;
	stack.address = piece->address;
	stack.data = *words;
	code_placed_stack(&coding, &stack, &coding.thread->top[1], piece->address + words->size);
	piece->address = stack.address;

	/* From its end up to the top. */
	uint64_t rest = code_size(coding.coder, context_with(CONTEXT_SIZE, 6),
				  stack.top - stack.address - words->size);

	*words = (struct bytes){ stack.data.data, (size_t)(stack.top - stack.address - rest) };
	return !coding.malformed && rest <= stack.top - stack.address;
}
