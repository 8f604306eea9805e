/* The part of the instruction reader for Thumb, which arch/arm does not decode since no probe goes
 * there.
 */
#ifndef HOST_MODULE_BOUNDS_THUMB_READER_H
#define HOST_MODULE_BOUNDS_THUMB_READER_H

#include "host/module/bounds/instruction_reader.h"

/* `bytes` has the four bytes at `address`. */
void thumb_read(struct instruction_reader *reader, uint32_t bytes, unsigned long address,
		struct read_instruction *out);

#endif
