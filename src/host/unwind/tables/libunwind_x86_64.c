#include <libunwind-x86_64.h>

#define GLUE_NAME libunwind_x86_64
#define GLUE_REGISTER(dwarf) (dwarf)

#include "host/unwind/tables/libunwind_glue.h"
