/* One libFuzzer program holds every target. PERFLET_FUZZ_TARGET names the one to run. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "base/common.h"

typedef void fuzz_target(struct bytes input);

fuzz_target fuzz_container, fuzz_codec, fuzz_records, fuzz_perf_data, fuzz_kept_ring, fuzz_elf,
	fuzz_embedded;
fuzz_target fuzz_code, fuzz_jit_dump, fuzz_symbol_name;
fuzz_target fuzz_sdt_operands, fuzz_event_syntax, fuzz_fetch_syntax, fuzz_probe_cache,
	fuzz_address_filter, fuzz_kept_files, fuzz_command_line, fuzz_proc_text;

/* A file in memory with these bytes, in place of the last one. */
struct fuzz_file {
	int fd;
	char path[32];
};

struct fuzz_file fuzz_file(struct bytes content);

/* The same on disk, where a name matters. */
void fuzz_write(const char *path, struct bytes content);

/* Writes a recording's records to standard output, as seeds for fuzz_records(). */
int fuzz_print_records(const char *path);

#endif
