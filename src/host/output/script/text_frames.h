/* Frames in the layout of `perf script`. */
#ifndef HOST_OUTPUT_SCRIPT_TEXT_FRAMES_H
#define HOST_OUTPUT_SCRIPT_TEXT_FRAMES_H

#include "base/printer.h"
#include "host/resolve/model/resolved.h"

/* A whole line of a stack. */
void text_print_stack_frame(struct printer *out, const struct frame *frame);

/* The same, with the source line below it. */
void text_print_stack_frame_and_source(struct printer *out, const struct frame *frame);

/* "ADDRESS SYMBOL+OFFSET (MODULE)", with the address at run time. `frame` may be NULL. */
void text_print_place(struct printer *out, const struct frame *frame);

/* Ends the line and starts one with "FILE:LINE", if that is known. */
void text_print_source(struct printer *out, const struct frame *frame);

#endif
