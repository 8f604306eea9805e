/* Which of the host's decoders can read an ELF file's code. */
#ifndef HOST_MODULE_IMAGE_IMAGE_TARGET_H
#define HOST_MODULE_IMAGE_IMAGE_TARGET_H

#include "host/isa/target.h"
#include "host/module/image/elf_image.h"

/* NULL if there is none, as for a variant of the architecture with other instructions. */
const struct unwind_target *image_target(const struct elf_image *image);

#endif
