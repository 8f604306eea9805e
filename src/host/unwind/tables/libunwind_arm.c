#include <libunwind-arm.h>

#define GLUE_NAME libunwind_arm
#define GLUE_REGISTER(dwarf) (dwarf)

#include "host/unwind/tables/libunwind_glue.h"
