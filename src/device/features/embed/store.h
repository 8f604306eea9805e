/* The writer thread's part of --embed: it stores each mapped file once a sample has touched it. */
#ifndef DEVICE_FEATURES_EMBED_STORE_H
#define DEVICE_FEATURES_EMBED_STORE_H

#include "base/error.h"
#include "device/features/embed/unsampled.h"
#include "device/output/writer_turn.h"

#define WAITING_SIZE (64 * KIB)
#define DONE_COUNT 1024

/* Start with zeros. */
struct embed_store {
	bool all_code; /* for a hardware trace, which may pass through any file */
	uint64_t touched[SAMPLED_SLOTS / 64]; /* a bit for each slot, since the last checkpoint */
	_Alignas(8) uint8_t waiting[WAITING_SIZE]; /* records: a mapping of each untouched file */
	size_t waiting_size;
	uint64_t done[DONE_COUNT]; /* hashes and keys of stored files; a collision evicts */
	const struct notifier *notifier;
	bool has_warned; /* that a file was left out */
};

/* These are the feature's hooks. A message is the uint16_t slot of a file that was touched. */
void embed_store_receive(void *state, struct writer_turn *turn, const void *message);
void embed_store_forget(void *state, struct writer_turn *turn);
void embed_store_supplement(void *state, struct writer_turn *turn);

#endif
