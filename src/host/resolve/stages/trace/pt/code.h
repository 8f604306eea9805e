/* The bytes of the traced code: from modules' files, and from the kernel text in a recording. */
#ifndef HOST_RESOLVE_STAGES_TRACE_PT_CODE_H
#define HOST_RESOLVE_STAGES_TRACE_PT_CODE_H

#include "host/resolve/session/stage.h"

/* Start with `host` set, and the rest zero. */
struct code_reader {
	struct stage_host *host;
	struct map patches; /* by address: the byte that the kernel patched in, plus 1 */
};

struct code_site {
	uint64_t address;
	struct mapping *mapping; /* or NULL */
	bool kernel;
};

struct code_site code_locate(struct code_reader *reader, const struct thread *thread,
			     uint64_t address);

/* Copies up to `size` bytes from `skip` bytes past the site, and returns how many there were. */
size_t code_read(struct code_reader *reader, const struct code_site *site, uint64_t skip,
		 uint8_t *out, size_t size);

/* Applies a PERF_RECORD_TEXT_POKE. */
void code_patch(struct code_reader *reader, const struct perf_event_header *record);

#endif
