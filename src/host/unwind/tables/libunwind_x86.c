#include <libunwind-x86.h>

#define GLUE_NAME libunwind_x86
#define GLUE_REGISTER(dwarf) register_numbers[dwarf]

static const int register_numbers[] = {
	UNW_X86_EAX, UNW_X86_ECX, UNW_X86_EDX, UNW_X86_EBX, UNW_X86_ESP,
	UNW_X86_EBP, UNW_X86_ESI, UNW_X86_EDI, UNW_X86_EIP,
};

#include "host/unwind/tables/libunwind_glue.h"
