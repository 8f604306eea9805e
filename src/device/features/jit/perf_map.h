/* Follows one process's /tmp/perf-PID.map, in which a JIT lists its code: "START SIZE NAME". */
#ifndef DEVICE_FEATURES_JIT_PERF_MAP_H
#define DEVICE_FEATURES_JIT_PERF_MAP_H

#include "device/output/writer.h"

struct perf_map {
	int pid;
	int inner_pid;	    /* as the process knows itself */
	int owner;	    /* its user, or -1 */
	int folder;	    /* its /tmp */
	int fd;		    /* or -1 */
	uint64_t offset;    /* of the first line that was not read */
	uint64_t tail_hash; /* of the bytes before that, to tell appending from writing afresh */
	uint64_t size;
	uint64_t modified;
	uint64_t looked; /* on the clock of the samples: no unread line is older */
};

struct perf_map_look {
	const struct writer_turn *turn;
	uint64_t now; /* on the clock of the samples */
	size_t room;  /* in the recording */
	bool last;    /* a line that is not finished will never be */
};

/* Finds the process's folder while it lives. The file may come later. */
void perf_map_open(struct perf_map *map, int pid, uint64_t since);

/* Puts a name for each line that is new. Returns false if there is no room for them. */
bool perf_map_read(struct perf_map *map, const struct perf_map_look *look);

/* The next read starts from the first line. */
static inline void perf_map_rewind(struct perf_map *map)
{
	map->offset = map->size = 0;
}

void perf_map_close(struct perf_map *map);

#endif
