/* `script --dump-aux`: a hardware trace's packets, or its bytes where the unit is not known. */
#ifndef HOST_OUTPUT_PACKETS_PACKETS_H
#define HOST_OUTPUT_PACKETS_PACKETS_H

#include "host/output/common/output.h"

extern const struct output_format aux_dump_format;

#endif
