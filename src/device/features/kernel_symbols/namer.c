#include "device/features/kernel_symbols/namer.h"

#include "base/clock.h"
#include "base/sort.h"
#include "device/features/kernel_symbols/kallsyms_scan.h"
#include "device/kernel/procfs.h"

/* Time between scans, as a multiple of what one takes. A file's reader finds late names. */
#define LIVE_PAUSE 4
#define FILE_PAUSE 200
#define FIRST_FILE_SCAN (5 * SECOND)

static void put_symbol(void *context, const struct name_record *symbol)
{
	struct kernel_namer *namer = context;
	struct known_symbol *known = namer->known;

	turn_put_name(namer->turn, symbol);
	if (namer->known_count == KNOWN_SIZE)
		namer->known_count = 0;

	size_t at = count_up_to(known, namer->known_count, sizeof(*known), symbol->key);

	memmove(known + at + 1, known + at, (namer->known_count++ - at) * sizeof(*known));
	known[at] = (struct known_symbol){ symbol->key, symbol->key + symbol->size };
}

static void scan(struct kernel_namer *namer)
{
	const struct kallsyms_query query = { namer->pending, namer->pending_count,
					      namer->workspace, put_symbol, namer };
	uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

	kallsyms_scan(procfs(), "kallsyms", &query);
	namer->pending_count = 0;
	namer->next_scan =
		clock_now() + (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) *
				      (turn_facts(namer->turn).live ? LIVE_PAUSE : FILE_PAUSE);
}

static bool is_known(const struct kernel_namer *namer, uint64_t address)
{
	size_t at = count_up_to(namer->known, namer->known_count, sizeof(*namer->known), address);

	return at && address < namer->known[at - 1].end;
}

static void add_pending(struct kernel_namer *namer, uint64_t address)
{
	uint64_t *pending = namer->pending;
	size_t at = count_up_to(pending, namer->pending_count, sizeof(*pending), address);

	if (at && pending[at - 1] == address)
		return;
	memmove(pending + at + 1, pending + at, (namer->pending_count++ - at) * sizeof(*pending));
	pending[at] = address;
}

/* A return address may be the first byte after the function that made the call. */
static void ask_for(struct kernel_namer *namer, uint64_t address)
{
	struct name_record symbol;

	if (!namer->lookup_tried)
		symbol_lookup_open(&namer->lookup);
	namer->lookup_tried = true;
	for (unsigned before = 0; before <= 1; before++) {
		if (is_known(namer, address - before))
			continue;
		if (!namer->lookup.program)
			add_pending(namer, address);
		else if (symbol_lookup_find(&namer->lookup, address - before, &symbol))
			put_symbol(namer, &symbol);
	}
}

void kernel_namer_receive(void *state, struct writer_turn *turn, const void *message)
{
	struct kernel_namer *namer = state;

	namer->turn = turn;
	ask_for(namer, *(const uint64_t *)message);
	if (namer->pending_count == PENDING_SIZE)
		scan(namer);
}

/* What is pending stays: its names then come after the checkpoint, and serve all the same. */
void kernel_namer_forget(void *state, struct writer_turn *turn)
{
	(void)turn;
	((struct kernel_namer *)state)->known_count = 0;
}

void kernel_namer_supplement(void *state, struct writer_turn *turn)
{
	const struct turn_facts facts = turn_facts(turn);
	struct kernel_namer *namer = state;

	if (!namer->next_scan && !facts.live)
		namer->next_scan = clock_now() + FIRST_FILE_SCAN;
	if (!namer->pending_count)
		return;

	/* Near a size limit, there may be no room for the names later. */
	bool urgent = facts.last || facts.hurried ||
		      facts.size_room < 4 * facts.batch.size + 32 * namer->pending_count;

	if (urgent || (clock_now() >= namer->next_scan && !facts.withheld))
		scan(namer);
	else
		turn_call_again(turn);
}
