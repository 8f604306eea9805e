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

/* Pages that samples have pointed into, and whose mappings are still to be described. */
struct wanted_pages {
	struct wanting_process {
		uint32_t pid;
		uint32_t tid;
		uint64_t time; /* of the first such sample */
	} processes[RATION_PROCESSES];
	size_t process_count;
	uint64_t
		pages[RATION_PAGES]; /* sorted: the process's index in the top byte, and the page */
	size_t page_count;
};

/* Start with zeros and a `budget`. Sizes are those of records before they are compressed. */
struct ration {
	size_t budget; /* between checkpoints: once for whole processes, once for what samples need
			*/
	size_t spent_whole;
	size_t spent_needed;
	bool all_seen;	 /* the features have seen the target's tasks, so reading may stop early */
	bool has_warned; /* that the budget was too small for what samples need */

	uint32_t pid;	    /* the process that is being described whole */
	size_t process_end; /* how far it may take `spent_whole` */
	size_t threads_end; /* and how far its threads may */
	bool names_thread;  /* a sampled thread is being described */
	uint32_t answering; /* one more than the index of the process whose pages are; or 0 */

	/* By the low bits of their ids: partial since the last checkpoint, and before it. */
	uint64_t partial[2][RATION_PID_BITS / 64];
	uint64_t seen[RATION_SEEN]; /* hashes of threads and pages; a collision evicts */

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
