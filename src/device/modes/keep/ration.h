/*
 * Keeps the descriptions of tasks to a bounded share of a ring, however large the target is.
 *
 * After a checkpoint, processes are described whole until a budget is used up. Those that it does
 * not cover are partial: of them, only the threads that are sampled and the mappings that samples
 * point into are described, as they come. All of this runs on the drain thread.
 */
#ifndef DEVICE_MODES_KEEP_RATION_H
#define DEVICE_MODES_KEEP_RATION_H

#include "device/recorder/feature.h"

#define RATION_PID_BITS 32768
#define RATION_SEEN 4096
#define RATION_PROCESSES 64
#define RATION_PAGES 2048
#define RATION_CHANGES 32
#define RATION_PID_GROUPS 256

/* Pages that samples have pointed into, and whose mappings are still to be described. */
struct wanted_pages {
	struct wanting_process {
		uint32_t pid;
		uint32_t tid;
		uint64_t time; /* of the first such sample */
	} processes[RATION_PROCESSES];
	size_t process_count;
	uint64_t pages[RATION_PAGES]; /* sorted; the process's index is in the top byte */
	size_t page_count;
	unsigned coarseness; /* each entry stands for 2 to the power of this many pages */
};

/* A file that a partial process has mapped lately, or a program that it has executed. */
struct mapping_change {
	uint32_t pid;
	uint64_t start;
	uint64_t end;
	uint64_t time;
};

/* Start with zeros and a `budget`. Sizes are those of records before they are compressed. */
struct ration {
	size_t budget; /* between checkpoints: for whole processes, and again for the others */
	size_t spent_whole;
	size_t spent_needed;
	bool all_seen;	 /* the features have seen the target's tasks, so reading may stop early */
	bool has_warned; /* that the budget was too small for what samples need */

	uint32_t pid;	    /* the process that is being described whole */
	size_t process_end; /* how far it may take `spent_whole` */
	size_t threads_end; /* and how far its threads may */
	bool is_needed;	    /* what is being described now is needed by a sample */

	/* By the low bits of their ids: partial since the last checkpoint, and before it. */
	uint64_t partial[2][RATION_PID_BITS / 64];

	/* Hashes since the last checkpoint. A collision evicts. */
	uint64_t seen[RATION_SEEN];	     /* of pages that were wanted */
	uint64_t described[RATION_SEEN / 2]; /* of threads and mappings */

	struct mapping_change changes[RATION_CHANGES]; /* the latest, round and round */
	size_t change_count;
	uint64_t forgotten[RATION_PID_GROUPS]; /* by pid: the time of the last that dropped out */

	/* The rings are drained while one is answered, so the other takes what comes meanwhile. */
	struct wanted_pages wanted[2];
	unsigned filling;
	uint64_t next_answer;
};

/* At the start, and at each checkpoint. */
void ration_begin(struct ration *ration);

/* The feature's hooks of these names. */
enum description_verdict ration_decide(struct ration *ration,
				       const struct perf_event_header *record);
void ration_see_record(struct ration *ration, const struct drain *drain,
		       const struct perf_event_header *record);
void ration_see_sample(struct ration *ration, struct drain *drain, const struct sample *sample);

/*
 * Describes the mappings that are wanted: now if `urgent`, and else as often as takes a small share
 * of the time. Call it after each pass over the rings.
 */
void ration_answer(struct ration *ration, struct drain *drain, bool urgent);

#endif
