/* The encoder sifts the dump, since it knows which words have changed. The rest is sifted here. */
#include "device/features/sieve/sieve.h"

#include "device/features/sieve/code_map.h"

#define MOST_REGISTERS 64
#define MOST_SIFTED_CHAIN 160 /* the kernel's usual limit is 127 frames, and its marks */

/* Nanoseconds. Less than this of an interrupt's time is noise, and a tenth of a recording. */
#define TIMER_GRAIN 256
#define NO_STACK bit(63) /* an address from which nothing points up a stack */

struct sifting {
	struct sieve sieve; /* set for the latest sample's process */
	uint64_t space_key;
	bool lacked_records;

	/* What that sample points to in place of its own arrays. */
	uint64_t registers[2][MOST_REGISTERS];
	uint64_t chain[MOST_SIFTED_CHAIN];

	struct code_map code;
	uint64_t tables[];
};

static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	plan->stack_data = ((const struct sieve_settings *)settings)->stack_data;
	if (plan->stack_data && plan->scrubbed)
		return fail_usage(err,
				  "--scrub and --stack-data exclude each other\ngive one of them");
	return 0;
}

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)settings;
	return !plan->stack_data;
}

static size_t table_size(const struct event_plan *plan)
{
	if (plan->options->memory)
		return (size_t)plan->options->memory / 64;
	return plan->target.kind == TARGET_SYSTEM ? 160 * KIB : 48 * KIB;
}

static struct feature_memory more_memory(const void *settings, const struct event_plan *plan)
{
	(void)settings;
	return (struct feature_memory){ .state = table_size(plan) };
}

static bool has_code(struct sieve *sieve, uint64_t address)
{
	const struct sifting *sifting = CONTAINER_OF(sieve, struct sifting, sieve);
	const struct code_range *range = code_map_find(&sifting->code, sifting->space_key, address);

	if (!range)
		return false;
	sieve->recent_start = (range->first - sifting->space_key) << CODE_PAGE_BITS;
	sieve->recent_size = (range->end - range->first) << CODE_PAGE_BITS;
	return true;
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct sifting *sifting = use->state;

	(void)drain, (void)err;
	code_map_start(&sifting->code, sifting->tables, table_size(plan));
	sifting->sieve = (struct sieve){ .has_code = has_code,
					 .strict = plan->scrubbed,
					 .areas = sifting->code.areas };
	plan->sieve = &sifting->sieve;
	return 0;
}

static void describe(void *state, struct drain *drain)
{
	(void)state;
	drain_put_property(drain, PROPERTY_STACK_DATA, "no");
}

/* Where there are checkpoints, a description may stop before the last mapping. */
static void describe_process(void *state, struct drain *drain, int pid)
{
	if (!drain_plan(drain)->supplement_limit)
		code_map_trust(&((struct sifting *)state)->code, (uint32_t)pid);
}

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	(void)drain;
	code_map_see(&((struct sifting *)state)->code, record);
	return true;
}

static bool add_mapping(void *code, struct drain *drain, const struct mmap_record *mapping)
{
	(void)drain;
	code_map_add(code, mapping);
	return true;
}

/* A word that was erased is gone for good, so mappings that may be missing are read now. */
static void choose_process(struct sifting *sifting, struct drain *drain,
			   const struct sample *sample)
{
	bool lacks_records = drain_lacks_task_records(drain);

	if (lacks_records && !sifting->lacked_records)
		code_map_doubt(&sifting->code);
	sifting->lacked_records = lacks_records;

	struct code_space space = code_map_space(&sifting->code, sample->pid);

	if (!space.is_whole && sample->pid) {
		drain_visit_mappings(drain, (int)sample->pid, (int)sample->tid, add_mapping,
				     &sifting->code);
		code_map_trust(&sifting->code, sample->pid);
		space = code_map_space(&sifting->code, sample->pid);
	}
	if (sifting->space_key != space.key)
		sifting->sieve.recent_size = 0;
	sifting->space_key = space.key;
	sifting->sieve.generation = space.generation;
}

/* What becomes of one sample's registers. The first two are masks of them. */
struct register_rules {
	uint64_t kept;
	uint64_t ending; /* a zero in these ends a stack, so their data must not read as one */
	uint64_t sp;
	unsigned word_size;
	bool in_kernel; /* where all ones stand for a register that the kernel has not saved */
};

static uint64_t sift_register(struct sieve *sieve, const struct register_rules *rules,
			      uint64_t which, uint64_t value)
{
	if (which & rules->kept || (value == UINT64_MAX && rules->in_kernel))
		return value;
	value = sieve_word(sieve, value, rules->sp, rules->word_size);
	return value == SIEVE_ERASED && !(which & rules->ending) ? 0 : value;
}

static void sift_registers(struct sieve *sieve, const struct register_rules *rules,
			   struct sample_registers *registers, uint64_t *to)
{
	const uint64_t *from = registers->values, special = rules->kept | rules->ending;
	const uint8_t *areas = sieve->areas;
	const uint64_t sp = rules->sp;

	registers->values = to;
	for (uint64_t mask = registers->mask; mask; mask &= mask - 1) {
		uint64_t value = *from++, which = mask & -mask;

		/* Most are data, and are known for it at a glance. */
		*to++ = which & special || value - sp < SIEVE_REACH || areas[sieve_area(value)] ||
					!~value
				? sift_register(sieve, rules, which, value)
				: 0;
	}
}

/* Following a frame pointer that is none, the kernel reads any data for a return address. */
static void sift_callchain(struct sifting *sifting, struct sample *sample)
{
	const uint64_t *from = sample->callchain;
	size_t user_frames = 0;

	for (size_t i = 0; i < sample->callchain_count; i++) {
		/* After the marker comes the program counter. */
		user_frames += user_frames || from[i] == (uint64_t)PERF_CONTEXT_USER;

		uint64_t entry = user_frames > 2 ? sieve_word(&sifting->sieve, from[i], NO_STACK, 8)
						 : from[i];

		if (i < MOST_SIFTED_CHAIN)
			sifting->chain[i] = entry;
		if (entry == from[i])
			continue;
		/* A longer chain is cut where it has gone wrong. */
		sample->callchain_count =
			min_u64(sample->callchain_count, max_u64(i, MOST_SIFTED_CHAIN));
		if (i < MOST_SIFTED_CHAIN)
			sample->callchain = sifting->chain;
	}
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	struct sifting *sifting = state;
	const struct event_plan *plan = drain_plan(drain);
	const struct event_spec *spec = &plan->events.events[event];
	const struct arch *arch = plan->arch, *own = arch_for_abi(arch, sample->user.abi);
	struct register_rules rules = {
		.kept = bit(arch->pc) | bit(arch->sp),
		.ending =
			bit(own->frame_pointer) | (own->link < MOST_REGISTERS ? bit(own->link) : 0),
		.word_size = sample_word_size(sample),
		.in_kernel =
			(sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
	};

	/* A crash's address can be worked out from a register that is known to be null. */
	if (spec->is_crash)
		rules.ending = UINT64_MAX;
	/* Rounded up, it stays after the mappings that it needs. */
	if (spec->roles == ROLE_SAMPLED && !spec->every_hit && spec->attr.sample_period > 1)
		sample->time = align_up(sample->time, TIMER_GRAIN);
	if (!sample->user.mask && !sample->interrupt.mask && !sample->callchain_count)
		return true;
	choose_process(sifting, drain, sample);
	sample_register(&sample->user, arch->sp, &rules.sp);
	sifting->sieve.code_mask = arch_code_mask(arch, rules.sp) | 1; /* with Thumb's bit */
	/* The registers at the interrupt are there only if the user has named them. */
	if (plan->scrubbed)
		sift_registers(&sifting->sieve, &rules, &sample->interrupt, sifting->registers[1]);
	else if (spec->roles & ROLE_SAMPLED)
		rules.kept |= plan->named_registers;
	sift_registers(&sifting->sieve, &rules, &sample->user, sifting->registers[0]);
	sift_callchain(sifting, sample);
	return true;
}

const struct option_spec sieve_options[] = {
	{ "stack-data", 0, NULL, option_flag, offsetof(struct sieve_settings, stack_data),
	  "keep all data on stacks and in registers, secrets too, for script --locals" },
	{ 0 },
};

const struct feature sieve_feature = {
	.stage = STAGE_STORE,
	.prepare = prepare,
	.wanted = wanted,
	.memory.state = sizeof(struct sifting),
	.more_memory = more_memory,
	.start = start,
	.describe = describe,
	.describe_process = describe_process,
	.see_record = see_record,
	.see_sample = see_sample,
};
