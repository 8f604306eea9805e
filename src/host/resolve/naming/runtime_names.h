/* One stream's names for code that has no ELF file at hand: the kernel's and that of JITs. */
#ifndef HOST_RESOLVE_NAMING_RUNTIME_NAMES_H
#define HOST_RESOLVE_NAMING_RUNTIME_NAMES_H

#include "host/resolve/mappings/mappings.h"
#include "host/resolve/naming/kallsyms.h"
#include "host/resolve/naming/name_table.h"

struct runtime_name {
	const char *name;   /* NULL when there is none; lasts as long as the tables */
	const char *module; /* "[name]" of a kernel module, or NULL */
	uint64_t start;
	uint64_t time;	 /* since when, or 0 */
	uint32_t serial; /* tells names apart; 0 for none */
};

/* Start with `mappings` and `sysroots` set, and the rest zero. */
struct runtime_names {
	const struct mappings *mappings;
	const struct text_list *sysroots;
	struct string_pool strings;
	struct map seen; /* so that a repeated record adds nothing */
	uint32_t serial;

	struct name_table kernel;
	struct map jits; /* by pid */

	struct kallsyms kallsyms;
	uint64_t kallsyms_shift; /* its addresses minus the recording's */
	bool kallsyms_sought;
};

void runtime_names_free(struct runtime_names *names);

/* Takes note of a RECORD_NAME or PERF_RECORD_KSYMBOL that names code, and ignores the rest. */
void runtime_names_see(struct runtime_names *names, const struct perf_event_header *record,
		       uint64_t time);

/*
 * Notes that a process was forked, or that it executed a program. For an exec, `parent_pid` equals
 * `pid`.
 */
void runtime_names_begin_program(struct runtime_names *names, uint32_t pid, uint32_t parent_pid,
				 uint64_t time);

struct runtime_name kernel_name_recorded(struct runtime_names *names, uint64_t address,
					 uint64_t time);

/* From perf's copy of the kernel's symbols, or from the running kernel if it is the same one. */
struct runtime_name kernel_name_from_host(struct runtime_names *names, uint64_t address);

/*
 * The name comes from the stream, or from /tmp/perf-PID.map if the stream names nothing in that
 * process.
 */
struct runtime_name jit_name(struct runtime_names *names, uint32_t pid, uint64_t address,
			     uint64_t time);

#endif
