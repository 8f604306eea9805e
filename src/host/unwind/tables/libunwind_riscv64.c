#include <libunwind-riscv.h>

#define GLUE_NAME libunwind_riscv64
#define GLUE_REGISTER(dwarf) ((dwarf) == 32 ? UNW_RISCV_PC : (dwarf))

#include "host/unwind/tables/libunwind_glue.h"
