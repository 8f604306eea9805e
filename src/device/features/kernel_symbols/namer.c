#include "device/features/kernel_symbols/namer.h"

#include "base/clock.h"
#include "base/sort.h"
#include "base/text.h"
#include "device/features/kernel_symbols/kallsyms_scan.h"
#include "device/kernel/procfs.h"

/* Time between scans, as a multiple of what one takes. A file's reader finds late names. */
#define LIVE_PAUSE 4
#define FILE_PAUSE 200
#define FIRST_FILE_SCAN (5 * SECOND)

/*
 * A module that has just come may soon go, so a few scans follow with a shorter pause. They wait
 * for the modules that come along with it, since no census is taken during a scan.
 */
#define EARLY_DELAY (500 * MILLISECOND)
#define EARLY_SCANS 4
#define EARLY_PAUSE 10

static uint64_t now_of(const struct kernel_namer *namer)
{
	return event_clock_now(namer->clock, shared_number_get(&namer->drained));
}

void kernel_namer_start(struct kernel_namer *namer, const struct event_clock *clock)
{
	namer->clock = clock;
	/* Its program gets the newest id, so the census can tell which later ones it has missed. */
	symbol_lookup_open(&namer->lookup);
	namer->census_time = now_of(namer);
	kernel_census_take(&namer->census);
}

static void take_census(struct kernel_namer *namer)
{
	struct name_record change = { .time = namer->census_time,
				      .kind = NAME_KERNEL_CHANGE,
				      .text = "" };
	uint32_t newest_program = namer->census.newest_program;
	uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

	namer->census_wanted = false;
	namer->census_time = now_of(namer);
	change.key = kernel_census_take(&namer->census);
	namer->census_cost = (unsigned)(clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
	if (!change.key && newest_program == namer->census.newest_program)
		return;
	namer->known_count = 0;
	namer->generation++;
	if (!change.key)
		return;
	change.size = now_of(namer) - change.time;
	turn_put_name(namer->turn, &change);
	if (change.key == bit(KERNEL_GROUP_OTHER))
		return;
	namer->early_scans = EARLY_SCANS;
	namer->next_early_scan = max_u64(namer->next_early_scan, clock_now() + EARLY_DELAY);
}

static void put_symbol(void *context, struct name_record *symbol)
{
	struct kernel_namer *namer = context;
	struct known_symbol *known = namer->known;

	/* Asked for one address, the kernel names no module for a BPF program. */
	if (strchr(symbol->text, '\t') || text_after(symbol->text, "bpf_")) {
		symbol->time = now_of(namer);
		namer->census_wanted = true;
	}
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

	uint64_t took = clock_read(CLOCK_THREAD_CPUTIME_ID) - began, now = clock_now();

	namer->next_scan = now + took * (turn_facts(namer->turn).live ? LIVE_PAUSE : FILE_PAUSE);
	namer->next_early_scan = now + took * EARLY_PAUSE;
	namer->early_scans -= namer->early_scans > 0;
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
	uint64_t address = *(const uint64_t *)message;
	struct kernel_namer *namer = state;

	namer->turn = turn;
	if (address)
		ask_for(namer, address);
	else
		namer->census_wanted = true;
	if (namer->pending_count == PENDING_SIZE)
		scan(namer);
}

/* What is pending stays: its names then come after the checkpoint, and serve all the same. */
void kernel_namer_forget(void *state, struct writer_turn *turn)
{
	(void)turn;
	((struct kernel_namer *)state)->known_count = 0;
}

static void scan_if_due(struct kernel_namer *namer, const struct turn_facts *facts)
{
	uint64_t now = clock_now();

	if (!namer->next_scan && !facts->live)
		namer->next_scan = now + FIRST_FILE_SCAN;
	if (!namer->pending_count)
		return;

	/* Near a size limit, there may be no room for the names later. */
	bool urgent = facts->last || facts->hurried ||
		      facts->size_room < 4 * facts->batch.size + 32 * namer->pending_count;
	bool due = now >= namer->next_scan || (namer->early_scans && now >= namer->next_early_scan);

	if (urgent || (due && !facts->withheld))
		scan(namer);
	else
		turn_call_again(namer->turn);
}

/* A census comes after the names that it vouches for, and before the samples that need it. */
void kernel_namer_supplement(void *state, struct writer_turn *turn)
{
	const struct turn_facts facts = turn_facts(turn);
	struct kernel_namer *namer = state;

	namer->turn = turn;
	scan_if_due(namer, &facts);
	if (namer->clock && (namer->census_wanted || facts.batch.size))
		take_census(namer);
}
