/*
 * Names file descriptors from /proc: those that a process has when it is found, and later those
 * that its calls use. A name counts only if the descriptor was not closed before it was read.
 */
#ifndef DEVICE_FEATURES_SYSCALLS_DESCRIPTORS_H
#define DEVICE_FEATURES_SYSCALLS_DESCRIPTORS_H

#include "device/recorder/drain.h"

#define KNOWN_DESCRIPTORS 1024
#define MOST_ASKED_DESCRIPTORS 64

/* A key is a process in its upper half and a descriptor in its lower. */
struct descriptor_ask {
	uint64_t key;
	uint64_t time;
};

struct descriptors {
	size_t ask_count;
	uint64_t asking; /* the key whose name has been read and is not yet put, or 0 */
	struct descriptor_ask asks[MOST_ASKED_DESCRIPTORS]; /* when full, the next use asks */
	uint64_t known[KNOWN_DESCRIPTORS];		    /* a collision evicts */
};

/* Names what a process has open now, as a part of its description. */
void descriptors_describe(struct drain *drain, int pid);

/* `number` may be no descriptor at all. */
void descriptors_use(struct descriptors *descriptors, const struct sample *sample, uint64_t number);
void descriptors_close(struct descriptors *descriptors, uint32_t pid, uint32_t fd);
void descriptors_close_all(struct descriptors *descriptors, uint32_t pid);

/* Names what was used since the last call. It drains the rings. */
void descriptors_answer(struct descriptors *descriptors, struct drain *drain);

#endif
