#include "device/features/fetch/program.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/heap.h"
#include "device/kernel/bpf/bpf.h"
#include "device/kernel/procfs.h"

#define MAX_INSTRUCTIONS 4096
#define FIRST_PID_NAMESPACE 0xeffffffc /* its inode */
#define KERNEL_MINOR_BITS 20

enum {
	RESULT = 0, /* then come the five arguments of a call */
	CONTEXT = 6,
	REGISTERS = 7, /* points to a struct pt_regs */
	ADDRESS = 8,
	FRAME = 10,
};

/* Places in the frame. */
enum {
	AT_VALUE = -(int)sizeof(struct fetched_value),
	AT_STATUS = AT_VALUE + (int)offsetof(struct fetched_value, status),
	AT_ORIGIN = AT_VALUE + (int)offsetof(struct fetched_value, origin),
	AT_BYTES = AT_VALUE + (int)offsetof(struct fetched_value, bytes),
	AT_POINTER = AT_VALUE - 8,
	AT_KEY = AT_POINTER - 8,
};

/* What the kernel offers, from the newest down. */
enum generation {
	WITH_TASK_STATE, /* 5.15, with BTF */
	WITH_USER_READS, /* 5.5 */
	OLDEST,
};

struct assembler {
	const struct fetch_plan *plan;
	const struct program_maps *maps;
	const struct arch *kernel;
	enum generation generation;
	size_t count;
	struct bpf_insn code[MAX_INSTRUCTIONS];
};

static void emit(struct assembler *as, unsigned code, unsigned target, unsigned source, int offset,
		 int32_t constant)
{
	if (as->count < MAX_INSTRUCTIONS)
		as->code[as->count++] = (struct bpf_insn){ (uint8_t)code, target & 15, source & 15,
							   (int16_t)offset, constant };
}

static void compute(struct assembler *as, unsigned operation, unsigned target, int32_t constant)
{
	emit(as, BPF_ALU64 | operation, target, 0, 0, constant);
}

static void combine(struct assembler *as, unsigned operation, unsigned target, unsigned source)
{
	emit(as, BPF_ALU64 | BPF_X | operation, target, source, 0, 0);
}

static void set_sum(struct assembler *as, unsigned target, unsigned source, int32_t constant)
{
	combine(as, BPF_MOV, target, source);
	compute(as, BPF_ADD, target, constant);
}

/* `kind` is 0, or BPF_PSEUDO_MAP_FD for a map's descriptor. */
static void set_wide(struct assembler *as, unsigned target, unsigned kind, uint64_t constant)
{
	emit(as, BPF_LD | BPF_IMM | BPF_DW, target, kind, 0, (int32_t)constant);
	emit(as, 0, 0, 0, 0, (int32_t)(constant >> 32));
}

static void load(struct assembler *as, unsigned target, unsigned source, int offset, unsigned size)
{
	emit(as, BPF_LDX | BPF_MEM | (size == 8 ? BPF_DW : BPF_W), target, source, offset, 0);
}

static void store_u32(struct assembler *as, int place, unsigned source)
{
	emit(as, BPF_STX | BPF_MEM | BPF_W, FRAME, source, place, 0);
}

static void set_u32(struct assembler *as, int place, uint32_t constant)
{
	emit(as, BPF_ST | BPF_MEM | BPF_W, FRAME, 0, place, (int32_t)constant);
}

static void call(struct assembler *as, int helper)
{
	emit(as, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

static void aim_here(struct assembler *as, size_t jump)
{
	if (jump < as->count)
		as->code[jump].off = (int16_t)(as->count - jump - 1);
}

/* A jump with no distance is one that emit_fetch() aims at the end of the value. */
static void give_up_if_failed(struct assembler *as)
{
	emit(as, BPF_JMP | BPF_JNE, RESULT, 0, 0, 0);
}

static void leave_with(struct assembler *as, int32_t result)
{
	compute(as, BPF_MOV, RESULT, result);
	emit(as, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

/* A 32-bit program's registers keep their numbers in a 64-bit kernel, but not their slots. */
static void load_register(struct assembler *as, unsigned target, const struct arch_register *which)
{
	const struct arch_register *own = arch_register_by_perf(
		as->kernel, which->perf == as->plan->arch->pc ? as->kernel->pc : which->perf);

	load(as, target, REGISTERS, (own ? own : which)->slot * as->kernel->word_size,
	     as->kernel->word_size);
}

/* Mappings are reported with the process ids of the recorder's namespace. */
static void emit_own_pid(struct assembler *as, unsigned target)
{
	struct stat space;

	if (fstatat(procfs(), "self/ns/pid", &space, 0) || space.st_ino == FIRST_PID_NAMESPACE) {
		call(as, BPF_FUNC_get_current_pid_tgid);
		compute(as, BPF_RSH, RESULT, 32);
		combine(as, BPF_MOV, target, RESULT);
		return;
	}
	set_wide(as, 1, 0,
		 (uint64_t)major(space.st_dev) << KERNEL_MINOR_BITS | minor(space.st_dev));
	set_wide(as, 2, 0, space.st_ino);
	set_sum(as, 3, FRAME, AT_POINTER);
	compute(as, BPF_MOV, 4, sizeof(struct bpf_pidns_info));
	call(as, BPF_FUNC_get_ns_current_pid_tgid);
	load(as, target, FRAME, AT_POINTER + (int)offsetof(struct bpf_pidns_info, tgid), 4);
}

static void emit_find_origin(struct assembler *as)
{
	set_wide(as, 1, BPF_PSEUDO_MAP_FD, (uint32_t)as->maps->origins);
	set_sum(as, 2, FRAME, AT_KEY);
	call(as, BPF_FUNC_map_lookup_elem);
}

/*
 * A child runs before the recorder has heard of it, and most likely has the file where the latest
 * process had it. Only targets are guessed at: a stranger may have a device mapped there.
 */
static void emit_guess_if_unknown(struct assembler *as)
{
	size_t jump = as->count;

	emit(as, BPF_JMP | BPF_JNE, RESULT, 0, 0, 0);
	set_u32(as, AT_KEY + (int)offsetof(struct origin_key, pid), LATEST_PROCESS);
	emit_find_origin(as);
	aim_here(as, jump);
}

static void emit_add_origin(struct assembler *as, const struct fetch *fetch)
{
	emit_own_pid(as, 1);
	store_u32(as, AT_KEY + (int)offsetof(struct origin_key, pid), 1);
	set_u32(as, AT_KEY + (int)offsetof(struct origin_key, inode), (uint32_t)fetch->file.inode);
	emit_find_origin(as);
	if (as->plan->targets_only)
		emit_guess_if_unknown(as);
	emit(as, BPF_JMP | BPF_JNE, RESULT, 0, 2, 0);
	compute(as, BPF_MOV, RESULT, -ENOENT);
	emit(as, BPF_JMP | BPF_JA, 0, 0, 0, 0);
	load(as, 1, RESULT, 0, 8);
	emit(as, BPF_STX | BPF_MEM | BPF_DW, FRAME, 1, AT_ORIGIN, 0);
	combine(as, BPF_ADD, ADDRESS, 1);
}

static void emit_root(struct assembler *as, const struct fetch *fetch)
{
	if (fetch->root == ROOT_REGISTER)
		load_register(as, ADDRESS, fetch->base);
	else
		set_wide(as, ADDRESS, 0, fetch->number);
	if (fetch->root == ROOT_GLOBAL)
		emit_add_origin(as, fetch);
	if (fetch->index) {
		load_register(as, 1, fetch->index);
		compute(as, BPF_LSH, 1, fetch->scale);
		combine(as, BPF_ADD, ADDRESS, 1);
	}
}

static int read_helper(const struct assembler *as, const struct fetch *fetch, bool string)
{
	if (as->generation == OLDEST)
		return string ? BPF_FUNC_probe_read_str : BPF_FUNC_probe_read;
	if (fetch->in_kernel)
		return string ? BPF_FUNC_probe_read_kernel_str : BPF_FUNC_probe_read_kernel;
	return string ? BPF_FUNC_probe_read_user_str : BPF_FUNC_probe_read_user;
}

static void emit_reads(struct assembler *as, const struct fetch *fetch)
{
	unsigned word = (fetch->in_kernel ? as->kernel : as->plan->arch)->word_size;

	for (unsigned level = 0; level < fetch->depth; level++) {
		bool last = level + 1 == fetch->depth;

		set_sum(as, 1, FRAME, last ? AT_BYTES : AT_POINTER);
		compute(as, BPF_MOV, 2, last ? fetch->item.size : (int32_t)word);
		set_sum(as, 3, ADDRESS, fetch->offsets[level]);
		if (word == 4)
			emit(as, BPF_ALU | BPF_X | BPF_MOV, 3, 3, 0, 0);
		call(as, read_helper(as, fetch, last && fetch->item.kind == FETCH_STRING));
		if (!last) {
			give_up_if_failed(as);
			load(as, ADDRESS, FRAME, AT_POINTER, word);
		}
	}
}

static void emit_fetch(struct assembler *as, const struct fetch *fetch, size_t slot)
{
	size_t start = as->count;

	emit_root(as, fetch);
	emit_reads(as, fetch);
	for (size_t at = start; at < as->count; at++) {
		const struct bpf_insn *jump = &as->code[at];

		if ((jump->code == (BPF_JMP | BPF_JNE) || jump->code == (BPF_JMP | BPF_JA)) &&
		    !jump->off)
			aim_here(as, at);
	}
	store_u32(as, AT_STATUS, RESULT);
	set_u32(as, AT_VALUE, (uint32_t)slot);
	combine(as, BPF_MOV, 1, CONTEXT);
	set_wide(as, 2, BPF_PSEUDO_MAP_FD, (uint32_t)as->maps->outputs);
	set_wide(as, 3, 0, BPF_F_CURRENT_CPU);
	set_sum(as, 4, FRAME, AT_VALUE);
	compute(as, BPF_MOV, 5, AT_BYTES - AT_VALUE + fetch->item.size);
	call(as, BPF_FUNC_perf_event_output);
}

static void assemble(struct assembler *as, uint32_t type)
{
	const struct fetch_plan *plan = as->plan;
	size_t slot = plan->first_slot;

	as->count = 0;
	combine(as, BPF_MOV, CONTEXT, 1);
	if (as->generation == WITH_TASK_STATE) {
		call(as, BPF_FUNC_get_current_task_btf);
		combine(as, BPF_MOV, 1, RESULT);
		call(as, BPF_FUNC_task_pt_regs);
	}
	combine(as, BPF_MOV, REGISTERS, as->generation == WITH_TASK_STATE ? RESULT : CONTEXT);
	for (int place = AT_KEY; place < 0; place += 8)
		emit(as, BPF_ST | BPF_MEM | BPF_DW, FRAME, 0, place, 0);
	for (const struct fetch *fetch = plan->items; fetch < plan->items + plan->count; fetch++) {
		if (!fetch_needs_program(fetch))
			continue;
		emit_fetch(as, fetch, slot++);
		/*
		 * A full ring has counted that as one loss, so the sample is not tried as well. At
		 * a tracepoint this would drop it for every other listener too.
		 */
		emit(as, BPF_JMP | BPF_JNE, RESULT, 0, 2, -ENOSPC);
		leave_with(as, type == BPF_PROG_TYPE_TRACEPOINT);
	}
	leave_with(as, 1);
}

static bool reads_through_registers(const struct fetch_plan *plan)
{
	bool any = false;

	for (const struct fetch *fetch = plan->items; fetch < plan->items + plan->count; fetch++)
		any |= fetch_needs_program(fetch) && (fetch->base || fetch->index);
	return any;
}

bool program_load(const struct event_spec *spec, const struct arch *kernel,
		  const struct program_maps *maps)
{
	struct fetch_plan *plan = spec->fetches;
	struct assembler *as = HEAP_NEW(struct assembler);
	uint32_t type = plan->place != AT_SAMPLE		  ? BPF_PROG_TYPE_KPROBE
			: spec->attr.type == PERF_TYPE_TRACEPOINT ? BPF_PROG_TYPE_TRACEPOINT
								  : BPF_PROG_TYPE_PERF_EVENT;
	/* A precise sample's own registers are earlier than the task's. */
	bool wants_task = plan->place == AT_SAMPLE && !plan->in_kernel && !spec->attr.precise_ip &&
			  reads_through_registers(plan);
	/* A tracepoint's context holds no registers. */
	enum generation last =
		wants_task && type == BPF_PROG_TYPE_TRACEPOINT ? WITH_TASK_STATE : OLDEST;
	int program = -1;

	as->plan = plan;
	as->maps = maps;
	as->kernel = kernel;
	for (as->generation = wants_task ? WITH_TASK_STATE : WITH_USER_READS;
	     program < 0 && as->generation <= last; as->generation++) {
		assemble(as, type);
		program = bpf_load_program(type, as->code, as->count);
		plan->task_state = as->generation == WITH_TASK_STATE;
	}
	free(as);
	plan->program = program < 0 ? 0 : program;
	return program >= 0;
}
