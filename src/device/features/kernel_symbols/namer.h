/*
 * Names kernel addresses, on the writer thread. It asks the kernel for each. Where it cannot, it
 * gathers them and now and then reads kallsyms, which is slow.
 *
 * The name of a module's or a BPF program's code is dated. A reader uses it only for samples that
 * no NAME_KERNEL_CHANGE of its group separates from that date.
 */
#ifndef DEVICE_FEATURES_KERNEL_SYMBOLS_NAMER_H
#define DEVICE_FEATURES_KERNEL_SYMBOLS_NAMER_H

#include <stdatomic.h>

#include "base/shared_number.h"
#include "device/features/kernel_symbols/census.h"
#include "device/features/kernel_symbols/symbol_lookup.h"
#include "device/kernel/event_clock.h"
#include "device/output/writer_turn.h"

#define PENDING_SIZE 1536
#define KNOWN_SIZE 1024

struct known_symbol {
	uint64_t address;
	uint64_t end;
};

/* Start with zeros. */
struct kernel_namer {
	/* Shared with the drain thread. */
	atomic_uint generation;	      /* grows when an address that was sent may have a new name */
	atomic_uint census_cost;      /* the CPU time that the last one took */
	struct shared_number drained; /* the newest record's time */

	const struct event_clock *clock; /* NULL unless kernel_namer_start() was called */
	struct writer_turn *turn;
	bool census_wanted;
	uint8_t early_scans;  /* how many are left */
	uint64_t census_time; /* when the last one began */
	uint64_t next_scan;
	uint64_t next_early_scan;
	size_t pending_count;
	size_t known_count;
	struct kernel_census census;
	struct symbol_lookup lookup;
	uint64_t pending[PENDING_SIZE]; /* sorted: addresses that wait for a reading of kallsyms */
	uint64_t workspace[PENDING_SIZE];
	struct known_symbol known[KNOWN_SIZE]; /* sorted: put already; emptied when full */
};

/* Before the first sample, and before the writer thread exists. */
void kernel_namer_start(struct kernel_namer *namer, const struct event_clock *clock);

/* These are the feature's hooks. A message is an address, or 0 to ask for a census. */
void kernel_namer_receive(void *state, struct writer_turn *turn, const void *message);
void kernel_namer_forget(void *state, struct writer_turn *turn);
void kernel_namer_supplement(void *state, struct writer_turn *turn);

#endif
