/*
 * The drain thread queues addresses that are new to it, and the writer thread asks the kernel for
 * each. Where it cannot, it gathers them and now and then reads kallsyms, which is slow.
 */
#include "device/features/kernel_symbols/kernel_symbols.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/sort.h"
#include "device/features/kernel_symbols/kallsyms_scan.h"
#include "device/features/kernel_symbols/symbol_lookup.h"
#include "device/kernel/procfs.h"
#include "device/recorder/synthesis.h"

#define SEEN_COUNT 2048
#define QUEUE_SIZE 2048
#define PENDING_SIZE 1536
#define KNOWN_SIZE 1024

/* Time between scans, as a multiple of what one takes. A file's reader finds late names. */
#define LIVE_PAUSE 4
#define FILE_PAUSE 200
#define FIRST_FILE_SCAN (5 * SECOND)

struct known_symbol {
	uint64_t address;
	uint64_t end;
};

struct kernel_symbols {
	/* The drain thread's. */
	bool readable;
	bool described;
	uint64_t seen[SEEN_COUNT]; /* a collision evicts */

	/* When it is full, an address is asked for at its next sample. */
	uint64_t queue[QUEUE_SIZE];
	atomic_uint queue_head;
	atomic_uint queue_tail;

	/* The writer thread's. */
	uint64_t pending[PENDING_SIZE]; /* sorted */
	uint64_t workspace[PENDING_SIZE];
	size_t pending_count;
	struct known_symbol known[KNOWN_SIZE]; /* sorted; emptied when full */
	size_t known_count;
	uint64_t next_scan;
	struct symbol_lookup lookup;
	bool lookup_tried;
	const struct writer_turn *turn;
};

extern const struct feature kernel_symbols_feature;

static bool samples_kernel(const struct recorder *recorder)
{
	for (size_t i = 0; i < recorder->events.count; i++) {
		if (!recorder->events.events[i].attr.exclude_kernel)
			return true;
	}
	return false;
}

static bool wanted(const struct recorder *recorder)
{
	const struct record_options *options = recorder->options;

	return samples_kernel(recorder) || options->syscalls || options->locks || options->off_cpu;
}

static void describe(struct recorder *recorder, void *state)
{
	struct kernel_symbols *symbols = state;

	memset(symbols->seen, 0, sizeof(symbols->seen));
	symbols->readable = samples_kernel(recorder) && synthesize_kernel(recorder);
	if (!symbols->readable && !symbols->described && samples_kernel(recorder))
		notify(recorder->notifier,
		       "kernel frames will have no names: /proc/kallsyms is absent or hides "
		       "addresses\n"
		       "run as root, with kernel.kptr_restrict below 2 and CONFIG_KALLSYMS");
	symbols->described = true;
}

static void want(struct recorder *recorder, struct kernel_symbols *symbols, uint64_t address)
{
	uint64_t *seen = &symbols->seen[hash_u64(address) % SEEN_COUNT];

	if (*seen == address)
		return;

	unsigned head = symbols->queue_head;
	unsigned queued = head - symbols->queue_tail;

	if (queued == QUEUE_SIZE)
		return;
	*seen = symbols->queue[head % QUEUE_SIZE] = address;
	symbols->queue_head = head + 1;
	if (queued == QUEUE_SIZE / 4)
		writer_wake(&recorder->writer);
}

void kernel_symbols_want(struct recorder *recorder, uint64_t address)
{
	struct kernel_symbols *symbols = feature_state(recorder, &kernel_symbols_feature);

	if (symbols && symbols->readable)
		want(recorder, symbols, address);
}

static bool see_sample(struct recorder *recorder, void *state, uint32_t event,
		       struct sample *sample)
{
	struct kernel_symbols *symbols = state;
	uint64_t context = 0;

	(void)event;
	if (!symbols->readable)
		return true;
	if ((sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		want(recorder, symbols, sample->ip);
	for (size_t i = 0; i < sample->callchain_count; i++) {
		if (sample->callchain[i] >= (uint64_t)PERF_CONTEXT_MAX)
			context = sample->callchain[i];
		else if (context == (uint64_t)PERF_CONTEXT_KERNEL)
			want(recorder, symbols, sample->callchain[i]);
	}
	for (size_t i = 0; i < sample->branch_count; i++) {
		if ((int64_t)sample->branches[i].from < 0)
			want(recorder, symbols, sample->branches[i].from);
		if ((int64_t)sample->branches[i].to < 0)
			want(recorder, symbols, sample->branches[i].to);
	}
	return true;
}

static void put_symbol(void *context, const struct name_record *symbol)
{
	struct kernel_symbols *symbols = context;
	struct known_symbol *known = symbols->known;
	struct error ignored;

	sink_put(symbols->turn->sink, name_record_build(symbols->turn->buffer, symbol), &ignored);
	if (symbols->known_count == KNOWN_SIZE)
		symbols->known_count = 0;

	size_t at = count_up_to(known, symbols->known_count, sizeof(*known), symbol->key);

	memmove(known + at + 1, known + at, (symbols->known_count++ - at) * sizeof(*known));
	known[at] = (struct known_symbol){ symbol->key, symbol->key + symbol->size };
}

static void scan(struct recorder *recorder, struct kernel_symbols *symbols)
{
	const struct kallsyms_query query = { symbols->pending, symbols->pending_count,
					      symbols->workspace, put_symbol, symbols };
	uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

	kallsyms_scan(procfs(), "kallsyms", &query);
	symbols->pending_count = 0;
	symbols->next_scan = clock_now() +
			     (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) *
				     (recorder->writer.destination->live ? LIVE_PAUSE : FILE_PAUSE);
}

static bool is_known(const struct kernel_symbols *symbols, uint64_t address)
{
	size_t at =
		count_up_to(symbols->known, symbols->known_count, sizeof(*symbols->known), address);

	return at && address < symbols->known[at - 1].end;
}

static void add_pending(struct kernel_symbols *symbols, uint64_t address)
{
	uint64_t *pending = symbols->pending;
	size_t at = count_up_to(pending, symbols->pending_count, sizeof(*pending), address);

	if (at && pending[at - 1] == address)
		return;
	memmove(pending + at + 1, pending + at, (symbols->pending_count++ - at) * sizeof(*pending));
	pending[at] = address;
}

/* A return address may be the first byte after the function that made the call. */
static void ask_for(struct kernel_symbols *symbols, uint64_t address)
{
	struct name_record symbol;

	if (!symbols->lookup_tried)
		symbol_lookup_open(&symbols->lookup);
	symbols->lookup_tried = true;
	for (unsigned before = 0; before <= 1; before++) {
		if (is_known(symbols, address - before))
			continue;
		if (!symbols->lookup.program)
			add_pending(symbols, address);
		else if (symbol_lookup_find(&symbols->lookup, address - before, &symbol))
			put_symbol(symbols, &symbol);
	}
}

static void supplement(struct recorder *recorder, void *state, const struct writer_turn *turn)
{
	struct kernel_symbols *symbols = state;
	const struct writer *writer = &recorder->writer;

	symbols->turn = turn;
	if (turn->checkpoint)
		symbols->known_count = 0;
	if (!symbols->next_scan && !writer->destination->live)
		symbols->next_scan = clock_now() + FIRST_FILE_SCAN;
	for (; symbols->queue_tail != symbols->queue_head; symbols->queue_tail++) {
		ask_for(symbols, symbols->queue[symbols->queue_tail % QUEUE_SIZE]);
		if (symbols->pending_count == PENDING_SIZE)
			scan(recorder, symbols);
	}

	/* Near a size limit, there may be no room for them later. */
	bool urgent = turn->last || turn->hurried ||
		      writer->room < 4 * turn->batch.size + 32 * symbols->pending_count;
	bool due = clock_now() >= symbols->next_scan && !writer->destination->withheld;

	if (symbols->pending_count && (urgent || due))
		scan(recorder, symbols);
	if (symbols->pending_count)
		recorder->writer.has_work = true;
}

static void release(struct recorder *recorder, void *state)
{
	struct kernel_symbols *symbols = state;

	(void)recorder;
	if (symbols)
		symbol_lookup_close(&symbols->lookup);
}

const struct feature kernel_symbols_feature = {
	.wanted = wanted,
	.state_size = sizeof(struct kernel_symbols),
	.describe = describe,
	.see_sample = see_sample,
	.supplement = supplement,
	.release = release,
};
