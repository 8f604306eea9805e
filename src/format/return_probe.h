/* How a recording tells that a probe is on a function's return instruction. */
#ifndef FORMAT_RETURN_PROBE_H
#define FORMAT_RETURN_PROBE_H

/* The probe's tracepoint has a field of this name, with the address that it returns to. */
#define RETURN_ADDRESS_FIELD "__returns_to"
/* It has this name instead if the function's frame is still in the chain of frame pointers. */
#define RETURN_ADDRESS_FIELD_IN_FRAME "__will_return_to"

#endif
