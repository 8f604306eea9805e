#include <libunwind-aarch64.h>

#define GLUE_NAME libunwind_aarch64
#define GLUE_REGISTER(dwarf) (dwarf)

#include "host/unwind/tables/libunwind_glue.h"
