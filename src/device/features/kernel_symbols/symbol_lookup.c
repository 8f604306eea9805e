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

/* It is written out, which takes fewer bytes than calls of the assembler. */
static int load_program(int format, int answer)
{
	enum {
		SET_ANSWER = 2,
		SET_FORMAT = 5
	};
	static const struct bpf_insn pattern[] = {
		/* The address goes from the first argument to the stack. */
		{ BPF_LDX | BPF_MEM | BPF_DW, 1, 1, 0, 0 },
		{ BPF_STX | BPF_MEM | BPF_DW, ASM_FRAME, 1, -8, 0 },
		/* bpf_snprintf(answer, its size, format, &address, 8). A map takes two places. */
		[SET_ANSWER] = { BPF_LD | BPF_DW, 1, BPF_PSEUDO_MAP_VALUE, 0, 0 },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV, 2, 0, 0, SYMBOL_LOOKUP_TEXT_SIZE },
		[SET_FORMAT] = { BPF_LD | BPF_DW, 3, BPF_PSEUDO_MAP_VALUE, 0, 0 },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, 4, ASM_FRAME, 0, 0 },
		{ BPF_ALU64 | BPF_ADD, 4, 0, 0, -8 },
		{ BPF_ALU64 | BPF_MOV, 5, 0, 0, 8 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, HELPER_SNPRINTF },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	struct bpf_insn code[COUNT_OF(pattern)];
	const struct assembler as = { code, COUNT_OF(code), COUNT_OF(code) };
	union bpf_attr attr;

	memcpy(code, pattern, sizeof(code));
	code[SET_ANSWER].imm = answer;
	code[SET_FORMAT].imm = format;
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

	int program = load_program(format, lookup->answer);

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
