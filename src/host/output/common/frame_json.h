/* A frame as every JSON output has it. docs/viewing.md lists the keys. */
#ifndef HOST_OUTPUT_COMMON_FRAME_JSON_H
#define HOST_OUTPUT_COMMON_FRAME_JSON_H

#include "base/json.h"
#include "host/resolve/model/resolved.h"

/* Both add to an object that is open. */
void frame_put_members(struct json *json, const struct frame *frame);
void stack_put_members(struct json *json, const struct stack *stack);

#endif
