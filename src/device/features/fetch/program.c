#include "device/features/fetch/program.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/heap.h"
#include "device/kernel/bpf/assembler.h"
#include "device/kernel/namespaces.h"

#define MAX_INSTRUCTIONS 4096
#define KERNEL_MINOR_BITS 20

/* What the program keeps in the registers that outlast calls. */
enum {
	CONTEXT = 6,
	REGISTERS = 7, /* points to a struct pt_regs */
	ADDRESS = 8,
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

/* A program that is being written. */
struct fetch_program {
	struct assembler as;
	const struct fetch_plan *plan;
	const struct program_maps *maps;
	const struct arch *kernel;
	enum generation generation;
	struct asm_label value_end; /* where a failed read goes on, with its errno as the result */
	struct bpf_insn code[MAX_INSTRUCTIONS];
};

/* A 32-bit program's registers keep their numbers in a 64-bit kernel, but not their slots. */
static void load_register(struct fetch_program *out, unsigned target,
			  const struct arch_register *which)
{
	const struct arch_register *own = arch_register_by_perf(
		out->kernel, which->perf == out->plan->arch->pc ? out->kernel->pc : which->perf);

	int slot = (own ? own : which)->slot + arch_native->pt_regs_shift;

	asm_load(&out->as, target, REGISTERS, slot * out->kernel->word_size,
		 out->kernel->word_size);
}

/* Mappings are reported with the process ids of the recorder's namespace. */
static void emit_own_pid(struct fetch_program *out, unsigned target)
{
	struct stat space = { 0 };

	if (!namespace_has_own_pids(&space)) {
		asm_call(&out->as, BPF_FUNC_get_current_pid_tgid);
		asm_compute(&out->as, BPF_RSH, ASM_RESULT, 32);
		asm_combine(&out->as, BPF_MOV, target, ASM_RESULT);
		return;
	}
	asm_set_wide(&out->as, 1, 0,
		     (uint64_t)major(space.st_dev) << KERNEL_MINOR_BITS | minor(space.st_dev));
	asm_set_wide(&out->as, 2, 0, space.st_ino);
	asm_set_sum(&out->as, 3, ASM_FRAME, AT_POINTER);
	asm_compute(&out->as, BPF_MOV, 4, sizeof(struct bpf_pidns_info));
	asm_call(&out->as, BPF_FUNC_get_ns_current_pid_tgid);
	asm_load(&out->as, target, ASM_FRAME,
		 AT_POINTER + (int)offsetof(struct bpf_pidns_info, tgid), 4);
}

static void emit_find_origin(struct fetch_program *out)
{
	asm_set_wide(&out->as, 1, BPF_PSEUDO_MAP_FD, (uint32_t)out->maps->origins);
	asm_set_sum(&out->as, 2, ASM_FRAME, AT_KEY);
	asm_call(&out->as, BPF_FUNC_map_lookup_elem);
}

/*
 * A child runs before the recorder has heard of it, and most likely has the file where the latest
 * process had it. Only targets are guessed at: a stranger may have a device mapped there.
 */
static void emit_guess_if_unknown(struct fetch_program *out)
{
	struct asm_label found = { 0 };

	asm_jump_if(&out->as, BPF_JNE, ASM_RESULT, 0, &found);
	asm_store_constant(&out->as, ASM_FRAME, AT_KEY + (int)offsetof(struct origin_key, pid),
			   (int32_t)LATEST_PROCESS, 4);
	emit_find_origin(out);
	asm_place(&out->as, &found);
}

static void emit_add_origin(struct fetch_program *out, const struct fetch *fetch)
{
	struct asm_label found = { 0 };

	emit_own_pid(out, 1);
	asm_store(&out->as, ASM_FRAME, AT_KEY + (int)offsetof(struct origin_key, pid), 1, 4);
	asm_store_constant(&out->as, ASM_FRAME, AT_KEY + (int)offsetof(struct origin_key, inode),
			   (int32_t)fetch->file.inode, 4);
	emit_find_origin(out);
	if (out->plan->targets_only)
		emit_guess_if_unknown(out);
	asm_jump_if(&out->as, BPF_JNE, ASM_RESULT, 0, &found);
	asm_compute(&out->as, BPF_MOV, ASM_RESULT, -ENOENT);
	asm_jump_if(&out->as, BPF_JA, 0, 0, &out->value_end);
	asm_place(&out->as, &found);
	asm_load(&out->as, 1, ASM_RESULT, 0, 8);
	asm_store(&out->as, ASM_FRAME, AT_ORIGIN, 1, 8);
	asm_combine(&out->as, BPF_ADD, ADDRESS, 1);
}

static void emit_root(struct fetch_program *out, const struct fetch *fetch)
{
	if (fetch->root == ROOT_REGISTER)
		load_register(out, ADDRESS, fetch->base);
	else
		asm_set_wide(&out->as, ADDRESS, 0, fetch->number);
	if (fetch->root == ROOT_GLOBAL)
		emit_add_origin(out, fetch);
	if (fetch->index) {
		load_register(out, 1, fetch->index);
		asm_compute(&out->as, BPF_LSH, 1, fetch->scale);
		asm_combine(&out->as, BPF_ADD, ADDRESS, 1);
	}
}

static int read_helper(const struct fetch_program *out, const struct fetch *fetch, bool string)
{
	if (out->generation == OLDEST)
		return string ? BPF_FUNC_probe_read_str : BPF_FUNC_probe_read;
	if (fetch->in_kernel)
		return string ? BPF_FUNC_probe_read_kernel_str : BPF_FUNC_probe_read_kernel;
	return string ? BPF_FUNC_probe_read_user_str : BPF_FUNC_probe_read_user;
}

static void emit_reads(struct fetch_program *out, const struct fetch *fetch)
{
	unsigned word = (fetch->in_kernel ? out->kernel : out->plan->arch)->word_size;

	for (unsigned level = 0; level < fetch->depth; level++) {
		bool last = level + 1 == fetch->depth;

		asm_set_sum(&out->as, 1, ASM_FRAME, last ? AT_BYTES : AT_POINTER);
		asm_compute(&out->as, BPF_MOV, 2, last ? fetch->item.size : (int32_t)word);
		asm_set_sum(&out->as, 3, ADDRESS, fetch->offsets[level]);
		if (word == 4)
			asm_emit(&out->as, BPF_ALU | BPF_X | BPF_MOV, 3, 3, 0, 0);
		asm_call(&out->as,
			 read_helper(out, fetch, last && fetch->item.kind == FETCH_STRING));
		if (!last) {
			asm_jump_if(&out->as, BPF_JNE, ASM_RESULT, 0, &out->value_end);
			asm_load(&out->as, ADDRESS, ASM_FRAME, AT_POINTER, word);
		}
	}
}

static void emit_fetch(struct fetch_program *out, const struct fetch *fetch, size_t slot)
{
	out->value_end = (struct asm_label){ 0 };
	emit_root(out, fetch);
	emit_reads(out, fetch);
	asm_place(&out->as, &out->value_end);
	asm_store(&out->as, ASM_FRAME, AT_STATUS, ASM_RESULT, 4);
	asm_store_constant(&out->as, ASM_FRAME, AT_VALUE, (int32_t)slot, 4);
	asm_combine(&out->as, BPF_MOV, 1, CONTEXT);
	asm_set_wide(&out->as, 2, BPF_PSEUDO_MAP_FD, (uint32_t)out->maps->outputs);
	asm_set_wide(&out->as, 3, 0, BPF_F_CURRENT_CPU);
	asm_set_sum(&out->as, 4, ASM_FRAME, AT_VALUE);
	asm_compute(&out->as, BPF_MOV, 5, AT_BYTES - AT_VALUE + fetch->item.size);
	asm_call(&out->as, BPF_FUNC_perf_event_output);
}

static void assemble(struct fetch_program *out, uint32_t type)
{
	const struct fetch_plan *plan = out->plan;
	size_t slot = plan->first_slot;

	out->as = ASSEMBLER_OVER(out->code);
	asm_combine(&out->as, BPF_MOV, CONTEXT, 1);
	if (out->generation == WITH_TASK_STATE) {
		asm_call(&out->as, BPF_FUNC_get_current_task_btf);
		asm_combine(&out->as, BPF_MOV, 1, ASM_RESULT);
		asm_call(&out->as, BPF_FUNC_task_pt_regs);
	}
	asm_combine(&out->as, BPF_MOV, REGISTERS,
		    out->generation == WITH_TASK_STATE ? ASM_RESULT : CONTEXT);
	for (int place = AT_KEY; place < 0; place += 8)
		asm_store_constant(&out->as, ASM_FRAME, place, 0, 8);
	for (const struct fetch *fetch = plan->items; fetch < plan->items + plan->count; fetch++) {
		struct asm_label sent = { 0 };

		if (!fetch_needs_program(fetch))
			continue;
		emit_fetch(out, fetch, slot++);
		/*
		 * A full ring has counted that as one loss, so the sample is not tried as well. At
		 * a tracepoint this would drop it for every other listener too.
		 */
		asm_jump_if(&out->as, BPF_JNE, ASM_RESULT, -ENOSPC, &sent);
		asm_leave_with(&out->as, type == BPF_PROG_TYPE_TRACEPOINT);
		asm_place(&out->as, &sent);
	}
	asm_leave_with(&out->as, 1);
}

static bool reads_through_registers(const struct fetch_plan *plan)
{
	bool any = false;

	for (const struct fetch *fetch = plan->items; fetch < plan->items + plan->count; fetch++)
		any |= fetch_needs_program(fetch) && (fetch->base || fetch->index);
	return any;
}

/* Whether it is known where the kernel has the registers that the program would read. */
static bool knows_slots(const struct fetch_plan *plan, const struct arch *kernel)
{
	for (const struct fetch *fetch = plan->items; fetch < plan->items + plan->count; fetch++) {
		if (arch_native->pt_regs_shift && fetch_needs_program(fetch) && fetch->base &&
		    fetch->base->perf == kernel->pc)
			return false;
	}
	return kernel->word_size == arch_kernel_word_size() || !reads_through_registers(plan);
}

bool program_load(const struct event_spec *spec, const struct arch *kernel,
		  const struct program_maps *maps)
{
	struct fetch_plan *plan = spec->fetches;

	errno = ENOTSUP;
	if (sizeof(long) == 4 && !knows_slots(plan, kernel))
		return false;

	struct fetch_program *out = HEAP_NEW(struct fetch_program);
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

	out->plan = plan;
	out->maps = maps;
	out->kernel = kernel;
	for (out->generation = wants_task ? WITH_TASK_STATE : WITH_USER_READS;
	     program < 0 && out->generation <= last; out->generation++) {
		assemble(out, type);
		program = asm_load_program(&out->as, type);
		plan->task_state = out->generation == WITH_TASK_STATE;
	}
	free(out);
	plan->program = program < 0 ? 0 : program;
	return program >= 0;
}
