#include "device/features/kernel_symbols/symbol_lookup.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/bpf/assembler.h"
#include "format/task_records.h"

#define FORMAT "%pS"
#define HELPER_SNPRINTF 165

static int create_map(uint32_t size, uint32_t flags)
{
	return bpf_create_map(BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), size, 1, flags);
}

/* Reads or writes the only element. */
static bool copy_value(int command, int map, const void *value)
{
	const uint32_t key = 0;

	return bpf_element(command, map, &key, value);
}

static int load_program(int format, int answer, int32_t answer_size)
{
	struct bpf_insn code[16];
	struct assembler as = ASSEMBLER_OVER(code);
	union bpf_attr attr;

	/* The address goes from the first argument to the stack. */
	asm_load(&as, 1, 1, 0, 8);
	asm_store(&as, ASM_FRAME, -8, 1, 8);
	/* bpf_snprintf(answer, answer_size, format, &address, 8) */
	asm_set_wide(&as, 1, BPF_PSEUDO_MAP_VALUE, (uint32_t)answer);
	asm_compute(&as, BPF_MOV, 2, answer_size);
	asm_set_wide(&as, 3, BPF_PSEUDO_MAP_VALUE, (uint32_t)format);
	asm_set_sum(&as, 4, ASM_FRAME, -8);
	asm_compute(&as, BPF_MOV, 5, 8);
	asm_call(&as, HELPER_SNPRINTF);
	asm_leave_with(&as, 0);

	bpf_cleared(&attr)->map_fd = (uint32_t)format;
	if (!copy_value(BPF_MAP_UPDATE_ELEM, format, FORMAT) || bpf_call(BPF_MAP_FREEZE, &attr) < 0)
		return -1;
	return asm_load_program(&as, BPF_PROG_TYPE_RAW_TRACEPOINT);
}

bool symbol_lookup_open(struct symbol_lookup *lookup)
{
	int format = create_map(sizeof(FORMAT), BPF_F_RDONLY_PROG);

	if (format < 0)
		return false;
	lookup->answer = create_map(sizeof(lookup->text), 0);

	int program = load_program(format, lookup->answer, sizeof(lookup->text));

	close(format);
	if (program < 0)
		close(lookup->answer);
	else
		lookup->program = program;
	return program >= 0;
}

void symbol_lookup_close(struct symbol_lookup *lookup)
{
	if (!lookup->program)
		return;
	close(lookup->program);
	close(lookup->answer);
	lookup->program = 0;
}

bool symbol_lookup_find(struct symbol_lookup *lookup, uint64_t address, struct name_record *symbol)
{
	union bpf_attr attr;

	bpf_cleared(&attr)->test.prog_fd = (uint32_t)lookup->program;
	attr.test.ctx_in = (uintptr_t)&address;
	attr.test.ctx_size_in = sizeof(address);
	if (bpf_call(BPF_PROG_TEST_RUN, &attr) < 0 ||
	    !copy_value(BPF_MAP_LOOKUP_ELEM, lookup->answer, lookup->text))
		return false;

	/* NAME+0xOFFSET/0xSIZE, and " [MODULE]" */
	char *end = strstr(lookup->text, "+0x");
	char *rest;

	if (!end)
		return false;
	*symbol = (struct name_record){ .kind = NAME_KERNEL_SYMBOL,
					.pid = KERNEL_PID,
					.key = address - strtoull(end + 1, &rest, 16),
					.text = lookup->text };
	symbol->size = strtoull(rest + (*rest == '/'), &rest, 16);
	if (*rest == ' ')
		*rest = '\t';
	memmove(end, rest, strlen(rest) + 1);
	return symbol->size > 0;
}
