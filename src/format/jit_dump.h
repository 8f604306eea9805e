/*
 * Reads the names out of a jitdump file, jit-PID.dump, as perf's jitdump-specification.txt
 * describes it. The code and all else that the file holds are passed over.
 */
#ifndef FORMAT_JIT_DUMP_H
#define FORMAT_JIT_DUMP_H

#include "format/own_records.h"

#define JIT_LONGEST_NAME 8192

struct jit_dump {
	int fd;
	uint32_t pid;
	bool counts_cycles; /* its times are the processor's counter, not CLOCK_MONOTONIC */
	uint64_t offset;    /* of the first record that was not read */
	uint64_t place;	    /* of the record that gave the last name */
	char text[JIT_LONGEST_NAME];
};

/*
 * A runtime announces its dump by mapping it executable. Gives the pid in such a file's name, as
 * the process knows itself, and 0 for any other path.
 */
uint32_t jit_dump_pid(const char *path);

/* `from` is 0 or a record's offset. False if the file has no whole header of a dump. */
bool jit_dump_open(struct jit_dump *dump, int fd, uint64_t from);

/*
 * Gives the next NAME_JIT_SYMBOL or NAME_JIT_MOVE, with the dump's own time and no pid. Its text
 * lasts until the next call. False at a record that is damaged, or does not end by the offset
 * `end`.
 */
bool jit_dump_next(struct jit_dump *dump, uint64_t end, struct name_record *name);

#endif
