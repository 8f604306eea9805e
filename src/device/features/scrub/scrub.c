#include "device/features/scrub/scrub.h"

#include "device/features/scrub/code_map.h"

/* How far above its pointer a stack may reach. In 32 bits, other data falls into a range sooner. */
#define STACK_REACH_64 (8 * MIB)
#define STACK_REACH_32 MIB

struct scrub {
	struct code_map code;
	uint64_t tables[];
};

/* What may stay in one sample. */
struct sieve {
	const struct code_map *code;
	uint64_t space;
	uint64_t code_mask;
	uint64_t sp;
	uint64_t reach;
};

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)plan;
	return ((const struct scrub_settings *)settings)->asked;
}

static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	(void)err;
	plan->scrubbed |= wanted(settings, plan);
	return 0;
}

static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	bool had_fields = false;

	(void)settings, (void)err;
	for (size_t i = 0; i < plan->events.count; i++) {
		struct event_spec *spec = &plan->events.events[i];

		if (spec->roles != ROLE_SAMPLED)
			continue;
		had_fields |= (spec->attr.sample_type & PERF_SAMPLE_RAW) != 0;
		spec->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
	}
	if (had_fields)
		notify(plan->notifier, "--scrub leaves out the fields of tracepoints and probes");

	return 0;
}

static size_t table_size(const struct event_plan *plan)
{
	if (plan->options->memory)
		return plan->options->memory / 16;
	return plan->target.kind == TARGET_SYSTEM ? 256 * KIB : 96 * KIB;
}

static struct feature_memory more_memory(const void *settings, const struct event_plan *plan)
{
	(void)settings;
	return (struct feature_memory){ .state = table_size(plan) };
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct scrub *scrub = use->state;

	(void)drain, (void)err;
	code_map_start(&scrub->code, scrub->tables, table_size(plan));
	return 0;
}

static void describe(void *state, struct drain *drain)
{
	(void)state;
	drain_put_property(drain, PROPERTY_SCRUBBED, "yes");
}

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	(void)drain;
	code_map_see(&((struct scrub *)state)->code, record);
	return true;
}

/* A return address is kept without its signature: if the word only looks like one, that is data. */
static inline uint64_t sift(const struct sieve *sieve, uint64_t word)
{
	if (code_map_has(sieve->code, sieve->space, word & sieve->code_mask))
		return word & sieve->code_mask;
	return word - sieve->sp < sieve->reach ? word : 0;
}

static void sift_registers(const struct sieve *sieve, const struct arch *arch,
			   struct sample_registers *registers, struct builder *room)
{
	const uint64_t *from = registers->values;
	uint64_t *to = builder_reserve(room, count_bits(registers->mask) * sizeof(*to));

	registers->values = to;
	for (uint64_t mask = registers->mask; mask; mask &= mask - 1, from++)
		*to++ = mask & -mask & (bit(arch->pc) | bit(arch->sp)) ? *from : sift(sieve, *from);
}

/* Following a frame pointer that is none, the kernel reads any data for a return address. */
static void sift_callchain(const struct sieve *sieve, struct sample *sample, struct builder *room)
{
	uint64_t *to = builder_reserve(room, sample->callchain_count * sizeof(*to));
	size_t user_frames = 0;

	for (size_t i = 0; i < sample->callchain_count; i++) {
		uint64_t entry = sample->callchain[i];

		/* After the marker comes the program counter. */
		user_frames += user_frames || entry == (uint64_t)PERF_CONTEXT_USER;
		to[i] = user_frames > 2 ? sift(sieve, entry) : entry;
	}
	sample->callchain = to;
}

static void sift_stack(const struct sieve *sieve, size_t width, struct bytes *stack,
		       struct builder *room)
{
	const struct sieve local = *sieve;
	/* What the room does not hold, a record would not either. */
	const struct bytes from = { stack->data,
				    min_u64(stack->size, room->capacity - room->size) };
	uint8_t *to = memset(builder_reserve(room, from.size), 0, from.size);

	for (size_t at = -(size_t)sieve->sp & (width - 1); at + width <= from.size; at += width) {
		uint64_t word = 0;

		/* Copies of a constant size become plain loads and stores. */
		if (width == 8)
			__builtin_memcpy(&word, from.data + at, 8);
		else
			__builtin_memcpy(&word, from.data + at, 4);
		word = sift(&local, word);
		if (width == 8)
			__builtin_memcpy(to + at, &word, 8);
		else
			__builtin_memcpy(to + at, &word, 4);
	}
	*stack = (struct bytes){ to, from.size };
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	const struct code_map *code = &((struct scrub *)state)->code;
	const struct arch *arch = drain_plan(drain)->arch;
	bool narrow = sample->user.abi == PERF_SAMPLE_REGS_ABI_32;
	struct sieve sieve = { .code = code, .space = code_map_space(code, sample->pid) };
	/* This feature comes last, so nothing else uses the buffer until the sample is stored. */
	struct builder room =
		builder_over(drain_buffer(drain)->bytes, sizeof(*drain_buffer(drain)));

	(void)event;
	if (sample_register(&sample->user, arch->sp, &sieve.sp))
		sieve.reach = narrow ? STACK_REACH_32 : STACK_REACH_64;
	sieve.code_mask = arch_code_mask(arch, sieve.sp) | 1; /* with Thumb's bit */
	sift_registers(&sieve, arch, &sample->user, &room);
	sift_registers(&sieve, arch, &sample->interrupt, &room);
	sift_callchain(&sieve, sample, &room);
	sift_stack(&sieve, narrow ? 4 : 8, &sample->stack, &room);
	return true;
}

static void stop(void *state, struct drain *drain)
{
	if (((struct scrub *)state)->code.overflowed)
		notify(drain_plan(drain)->notifier,
		       "--scrub had no room for some mappings, so stacks through "
		       "them are cut\nraise --memory");
}

const struct option_spec scrub_options[] = {
	{ "scrub", 0, NULL, option_flag, offsetof(struct scrub_settings, asked),
	  "keep only the stack words and registers that point into code or the stack" },
	{ 0 },
};

const struct feature scrub_feature = {
	.stage = STAGE_STORE,
	.prepare = prepare,
	.wanted = wanted,
	.adjust_events = adjust_events,
	.memory.state = sizeof(struct scrub),
	.more_memory = more_memory,
	.start = start,
	.describe = describe,
	.see_record = see_record,
	.see_sample = see_sample,
	.stop = stop,
};
