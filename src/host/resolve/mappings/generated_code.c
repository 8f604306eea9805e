#include "host/resolve/mappings/generated_code.h"

#include <sys/mman.h>

#include "base/text.h"
#include "format/jit_dump.h"

bool mapping_looks_generated(const struct mmap_record *mapping)
{
	const char *path = mapping->path;
	bool is_scratch = text_after(path, "/dev/") || text_after(path, "/SYSV") ||
			  text_after(path, "/anon_hugepage") ||
			  (text_ends_with(path, " (deleted)") &&
			   (text_after(path, "/tmp/") || text_after(path, "/var/tmp/") ||
			    text_after(path, "/run/")));

	/* Code that is written through one mapping and run through another must be shared. */
	return (mapping->flags & MAP_SHARED) || text_after(path, "/memfd:") || jit_dump_pid(path) ||
	       (is_scratch && (!mapping->offset || (mapping->protection & PROT_WRITE)));
}
