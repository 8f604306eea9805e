/* --scrub: of a program's memory and registers, only what points into code or the stack is kept. */
#include "device/features/scrub/code_map.h"
#include "device/recorder/recorder.h"
#include "device/recorder/synthesis.h"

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

static bool wanted(const struct recorder *recorder)
{
	return recorder->options->scrub;
}

static int adjust_events(struct recorder *recorder, struct error *err)
{
	const struct event_arguments *arguments = &recorder->options->events;
	bool had_fields = false;

	for (size_t i = 0; i < arguments->count; i++) {
		if (arguments->items[i].fetches[0])
			return fail_usage(
				err, "--fetch records data, which --scrub forbids\nleave one out");
	}
	for (size_t i = 0; i < recorder->events.count; i++) {
		struct event_spec *spec = &recorder->events.events[i];

		if (spec->roles != ROLE_SAMPLED)
			continue;
		had_fields |= (spec->attr.sample_type & PERF_SAMPLE_RAW) != 0;
		spec->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
	}
	if (had_fields)
		notify(recorder->notifier,
		       "--scrub leaves out the fields of tracepoints and probes");
	if (recorder->options->syscalls)
		notify(recorder->notifier, "--scrub keeps the arguments and paths of system calls");
	return 0;
}

static size_t table_size(const struct recorder *recorder)
{
	if (recorder->options->memory)
		return recorder->options->memory / 16;
	return recorder->target.kind == TARGET_SYSTEM ? 256 * KIB : 96 * KIB;
}

static int start(struct recorder *recorder, void *state, struct error *err)
{
	struct scrub *scrub = state;

	(void)err;
	code_map_start(&scrub->code, scrub->tables, table_size(recorder));
	return 0;
}

static void describe(struct recorder *recorder, void *state)
{
	(void)state;
	synthesize_property(recorder, PROPERTY_SCRUBBED, "yes");
}

static bool see_record(struct recorder *recorder, void *state,
		       const struct perf_event_header *record)
{
	(void)recorder;
	code_map_see(&((struct scrub *)state)->code, record);
	return true;
}

/* A return address loses its signature, whose bits could be anything in a word that only looks so.
 */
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
	uint8_t *to = memset(builder_reserve(room, stack->size), 0, stack->size);
	const struct bytes from = *stack;

	for (size_t at = -(size_t)sieve->sp & (width - 1); at + width <= from.size; at += width) {
		/* A record goes on after its dump, so eight bytes can be read and written anywhere.
		 */
		uint64_t word;

		__builtin_memcpy(&word, from.data + at, sizeof(word));
		word = sift(&local, width == sizeof(word) ? word : (uint32_t)word);
		__builtin_memcpy(to + at, &word, sizeof(word));
	}
	stack->data = to;
}

static bool see_sample(struct recorder *recorder, void *state, uint32_t event,
		       struct sample *sample)
{
	const struct code_map *code = &((struct scrub *)state)->code;
	const struct arch *arch = recorder->arch;
	bool narrow = sample->user.abi == PERF_SAMPLE_REGS_ABI_32;
	struct sieve sieve = { .code = code, .space = code_map_space(code, sample->pid) };
	/* The parts come from one record, so they fit in a record's room. */
	struct builder room = builder_over(recorder->buffer->bytes, sizeof(*recorder->buffer));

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

static void stop(struct recorder *recorder, void *state)
{
	if (((struct scrub *)state)->code.overflowed)
		notify(recorder->notifier,
		       "--scrub had no room for some mappings, so stacks through "
		       "them are cut\nraise --memory");
}

const struct feature scrub_feature = {
	.wanted = wanted,
	.adjust_events = adjust_events,
	.state_size = sizeof(struct scrub),
	.state_extra = table_size,
	.start = start,
	.describe = describe,
	.see_record = see_record,
	.see_sample = see_sample,
	.stop = stop,
};
