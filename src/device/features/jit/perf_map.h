/*
 * Follows the file in which one process's JIT lists its code. That is /tmp/perf-PID.map, with lines
 * "START SIZE NAME", or a jitdump file, whose records count as its lines.
 */
#ifndef DEVICE_FEATURES_JIT_PERF_MAP_H
#define DEVICE_FEATURES_JIT_PERF_MAP_H

#include "format/own_records.h"

struct perf_map {
	int pid;
	int inner_pid; /* as the process knows itself */
	int owner;     /* its user, or -1 */
	int folder;    /* its /tmp */
	int fd;	       /* or -1 */
	bool is_dump;
	uint64_t offset;    /* of the first line that was not read */
	uint64_t tail_hash; /* of the bytes before that, to tell appending from writing afresh */
	uint64_t size;
	uint64_t modified;
	uint64_t shift;	 /* the events' clock less CLOCK_MONOTONIC, at the last look */
	uint64_t looked; /* on the events' clock: no unread line is older */
};

/* Lines of a map that count as written at one time. */
struct map_span {
	int fd;
	uint64_t from;
	uint64_t to;
	uint64_t time; /* on the events' clock */
	bool is_final; /* a line that is not finished will never be */
	bool is_dump;
	/* A dump's lines have their own times, and this turns those into the events'. */
	uint64_t shift;
};

struct map_span perf_map_span(const struct perf_map *map, uint64_t from, uint64_t to,
			      uint64_t time);

/* Finds the process's folder while it lives. The file may come later. */
void perf_map_open(struct perf_map *map, int pid, uint64_t since);
void perf_map_close(struct perf_map *map);

/* Follows the dump behind a mapping from now on, unless that is the file or is a stranger's. */
void perf_map_take_dump(struct perf_map *map, const struct mmap_record *mapping);

/*
 * Looks for lines that were not read, at the time `now`. If there are any, read them and then call
 * perf_map_mark_read(). Lines of a file that has been written afresh start from 0 again.
 */
bool perf_map_look(struct perf_map *map, uint64_t now, bool is_final, struct map_span *unread);
void perf_map_mark_read(struct perf_map *map, uint64_t offset);

/* Whether the file has been deleted, or another has taken its name. */
bool perf_map_is_replaced(const struct perf_map *map);

/* Makes the next look open the file by its name again. */
void perf_map_drop_file(struct perf_map *map);

/*
 * Calls `visit` for each line that names code, with its place in the file, until that gives false.
 * The name has a time and no pid. Returns where the last whole line ends.
 */
typedef bool map_line_visitor(void *context, struct name_record *name, uint64_t offset);
uint64_t map_span_visit(const struct map_span *span, map_line_visitor *visit, void *context);

#endif
