/* Counts samples by thread and by module. It takes records as they come and does not sort them. */
#ifndef READ_SUMMARY_PLACES_H
#define READ_SUMMARY_PLACES_H

#include "base/range_tree.h"
#include "base/string_pool.h"
#include "format/own_records.h"

struct place_module {
	struct module_record identity;
	uint64_t samples;
	uint64_t weight;
	bool mapped; /* false while only a module record has named it */
};

struct place_thread {
	uint32_t pid;
	uint32_t tid;
	const char *comm;
	uint64_t samples;
	uint64_t weight;

	/* These are the process's, in its main thread. */
	struct range_tree *code; /* of struct place_module */
	int others;		 /* other threads that began, less those that ended */
	bool has_exited;
};

#define PLACES_ENDED 2048

/* All zeros is empty. */
struct places {
	VECTOR(struct place_module *) modules;
	VECTOR(struct place_thread *) threads;
	struct string_pool strings;
	struct map modules_by_key;
	struct map members; /* modules inside other files, by inode and mapped offset */
	struct map threads_by_tid;
	struct range_tree *kernel_code;
	/* A ring of the processes that ended last. Only they keep `code`, for late samples. */
	size_t ended_count;
	struct place_thread *ended[PLACES_ENDED];
};

void places_see(struct places *places, const struct perf_event_header *record);
void places_see_sample(struct places *places, const struct sample *sample, uint64_t weight);

/* Merges entries for the same module, and sorts both lists by samples. No record may follow. */
void places_finish(struct places *places);
void places_free(struct places *places);

#endif
