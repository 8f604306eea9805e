#ifndef HOST_RESOLVE_MAPPINGS_GENERATED_CODE_H
#define HOST_RESOLVE_MAPPINGS_GENERATED_CODE_H

#include "format/task_records.h"

/*
 * Whether a file is mapped as JITs map the memory for their code, and not as loaders map programs.
 * It holds generated code unless the stream identifies it as an ELF file.
 */
bool mapping_looks_generated(const struct mmap_record *mapping);

#endif
