/*
 * Names kernel addresses, on the writer thread. It asks the kernel for each. Where it cannot, it
 * gathers them and now and then reads kallsyms, which is slow.
 */
#ifndef DEVICE_FEATURES_KERNEL_SYMBOLS_NAMER_H
#define DEVICE_FEATURES_KERNEL_SYMBOLS_NAMER_H

#include "device/features/kernel_symbols/symbol_lookup.h"
#include "device/output/writer_turn.h"

#define PENDING_SIZE 1536
#define KNOWN_SIZE 1024

struct known_symbol {
	uint64_t address;
	uint64_t end;
};

/* Start with zeros. */
struct kernel_namer {
	uint64_t pending[PENDING_SIZE]; /* sorted: addresses that wait for a reading of kallsyms */
	uint64_t workspace[PENDING_SIZE];
	size_t pending_count;
	struct known_symbol known[KNOWN_SIZE]; /* sorted: put already; emptied when full */
	size_t known_count;
	uint64_t next_scan;
	struct symbol_lookup lookup;
	bool lookup_tried;
	struct writer_turn *turn;
};

/* These are the feature's hooks. A message is an address. */
void kernel_namer_receive(void *state, struct writer_turn *turn, const void *message);
void kernel_namer_forget(void *state, struct writer_turn *turn);
void kernel_namer_supplement(void *state, struct writer_turn *turn);

#endif
