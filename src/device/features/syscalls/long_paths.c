#include "device/features/syscalls/long_paths.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/bpf/assembler.h"
#include "device/kernel/namespaces.h"
#include "device/kernel/procfs.h"

#define SHORTEST_CUT 63
#define FIRST_ARGUMENT 16 /* in the program's context */
#define MARK_SLOTS 1024	  /* a collision leaves paths cut until the next page fault */

#define MOST_INSTRUCTIONS 32

/* What the reader keeps in the registers that outlast calls. */
enum {
	CONTEXT = 6,
	PATH = 7
};

/*
 * A tracepoint's program runs in every process, and a software event's only in those that have
 * the event. So a program at page faults marks the target's processes, and the reader skips others.
 */
struct path_maps {
	int marks; /* one array of MARK_SLOTS process ids; or -1 when every process is a target */
	int rings; /* the output event of each CPU */
};

/* Leaves the process's id as the result, and the address of its slot in register 2. */
static void emit_find_mark(struct assembler *as, int marks)
{
	asm_call(as, BPF_FUNC_get_current_pid_tgid);
	asm_compute(as, BPF_RSH, ASM_RESULT, 32);
	asm_combine(as, BPF_MOV, 1, ASM_RESULT);
	asm_compute(as, BPF_AND, 1, MARK_SLOTS - 1);
	asm_compute(as, BPF_LSH, 1, 2);
	asm_set_wide(as, 2, BPF_PSEUDO_MAP_VALUE, (uint32_t)marks);
	asm_combine(as, BPF_ADD, 2, 1);
}

static int load_marker(int marks)
{
	struct bpf_insn code[MOST_INSTRUCTIONS];
	struct assembler as = ASSEMBLER_OVER(code);

	emit_find_mark(&as, marks);
	asm_store(&as, 2, 0, ASM_RESULT, 4);
	asm_leave_with(&as, 0); /* which keeps the fault from being sampled */
	return asm_load_program(&as, BPF_PROG_TYPE_PERF_EVENT);
}

/* `argument` is where the program's context has the pointer to the path. */
static int load_reader(const struct path_maps *maps, bool checks_mark, int argument)
{
	struct bpf_insn code[MOST_INSTRUCTIONS];
	struct assembler as = ASSEMBLER_OVER(code);
	struct asm_label done = { 0 };

	asm_combine(&as, BPF_MOV, CONTEXT, 1);
	if (checks_mark) {
		emit_find_mark(&as, maps->marks);
		asm_load(&as, 2, 2, 0, 4);
		asm_jump_if(&as, BPF_JNE | BPF_X, 2, ASM_RESULT, &done);
	}
	asm_set_sum(&as, PATH, ASM_FRAME, -LONG_PATH_SIZE);
	asm_combine(&as, BPF_MOV, 1, PATH);
	asm_compute(&as, BPF_MOV, 2, LONG_PATH_SIZE);
	asm_load(&as, 3, CONTEXT, argument, 8);
	asm_call(&as, BPF_FUNC_probe_read_user_str);
	/* The path is sent only if it is long, and whole. */
	asm_jump_if(&as, BPF_JLT, ASM_RESULT, SHORTEST_CUT, &done);
	asm_jump_if(&as, BPF_JGE, ASM_RESULT, LONG_PATH_SIZE, &done);
	asm_combine(&as, BPF_MOV, 1, CONTEXT);
	asm_set_wide(&as, 2, BPF_PSEUDO_MAP_FD, (uint32_t)maps->rings);
	asm_set_wide(&as, 3, 0, BPF_F_CURRENT_CPU);
	asm_combine(&as, BPF_MOV, 4, PATH);
	asm_combine(&as, BPF_MOV, 5, ASM_RESULT);
	asm_call(&as, BPF_FUNC_perf_event_output);
	asm_place(&as, &done);
	asm_leave_with(&as, 1); /* a 0 would take the event from everyone who traces it */
	return asm_load_program(&as, BPF_PROG_TYPE_TRACEPOINT);
}

void long_paths_add_events(struct event_plan *plan)
{
	struct error ignored;
	struct event_spec *output =
		geteuid() ? NULL
			  : traced_add(&plan->events, "bpf-output", NULL, ROLE_SYSCALLS, &ignored);

	if (!output)
		return;
	output->attr.sample_type = PERF_SAMPLE_RAW;
	output->uncore = true; /* a program cannot write to an inherited event */
	if (plan->target.kind != TARGET_SYSTEM)
		traced_add(&plan->events, "page-faults", NULL, ROLE_SYSCALLS, &ignored);
}

/* The programs see the machine's ids. In a PID namespace, ours would mark strangers. */
static int create_marks(const struct target *target)
{
	uint32_t marks[MARK_SLOTS] = { 0 };
	int map = bpf_create_map(BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), sizeof(marks), 1, 0);
	size_t count = namespace_has_own_pids(NULL) ? 0 : target->id_count;

	for (size_t i = 0; i < count; i++) {
		uint32_t pid = (uint32_t)proc_status_number(target->ids[i], "Tgid:");

		marks[pid % MARK_SLOTS] = pid;
	}
	bpf_element(BPF_MAP_UPDATE_ELEM, map, &(uint32_t){ 0 }, marks);
	return map;
}

void long_paths_start(struct long_paths *paths, const struct drain *drain, uint32_t first)
{
	const struct event_plan *plan = drain_plan(drain);
	const struct event_spec *events = plan->events.events;
	bool chooses = plan->target.kind != TARGET_SYSTEM;
	uint32_t output = first;
	size_t count;

	while (text_after(events[output].name, "syscalls:"))
		output++;
	if (!events[output].uncore)
		return;
	paths->first = first;
	paths->output = output;
	paths->last = output + chooses;

	/* The maps stay open: closing that of the rings would empty it. */
	const struct path_maps maps = {
		chooses ? create_marks(&plan->target) : -1,
		bpf_create_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(uint32_t), sizeof(int),
			       cpu_set_end(&plan->target.cpus), 0),
	};
	int marker = chooses ? load_marker(maps.marks) : -1;

	for (const struct counter *counter =
		     perf_sampler_counters(drain_perf_sampler(drain), &count);
	     count--; counter++) {
		const struct event_spec *spec = &events[counter->event];
		uint32_t index = counter->event - first;

		if (counter->event == output)
			bpf_element(BPF_MAP_UPDATE_ELEM, maps.rings, &(uint32_t){ counter->cpu },
				    &counter->fd);
		else if (counter->event == paths->last)
			ioctl(counter->fd, PERF_EVENT_IOC_SET_BPF, marker);
		/* The reader belongs to the tracepoint, so one counter of each is enough. */
		if (index >= output - first || paths->places[index].size)
			continue;
		paths->places[index] = traced_field(&plan->events, spec, "_val;");

		int reader = load_reader(
			&maps, chooses,
			FIRST_ARGUMENT + (int)traced_field(&plan->events, spec, " dfd;").size);

		ioctl(counter->fd, PERF_EVENT_IOC_SET_BPF, reader);
		close(reader);
	}
	close(marker);
}

bool long_paths_see(struct long_paths *paths, uint32_t event, struct sample *sample)
{
	struct long_path *path = &paths->waiting[sample->cpu % COUNT_OF(paths->waiting)];

	if (!paths->output || event < paths->first || event > paths->last)
		return true;
	if (event > paths->output)
		return false;
	if (event == paths->output) {
		path->tid = sample->tid;
		memcpy(path->text, sample->raw.data, min_u64(sample->raw.size, LONG_PATH_SIZE - 1));
		return false;
	}

	/* The field holds the string's offset and size, and the string comes last. */
	struct tracefs_field place = paths->places[event - paths->first];
	uint16_t offset = (uint16_t)tracefs_field_read(place, 0, sample->raw);
	uint16_t size = (uint16_t)(strlen(path->text) + 1);

	if (path->tid == sample->tid && offset > place.offset &&
	    offset <= min_u64(sample->raw.size, UINT8_MAX)) {
		memset(paths->raw, 0, sizeof(paths->raw));
		memcpy(paths->raw, sample->raw.data, offset);
		memcpy(paths->raw + offset, path->text, size);
		memcpy(paths->raw + place.offset + sizeof(offset), &size, sizeof(size));
		sample->raw = (struct bytes){ paths->raw, align_up(offset + size + 4U, 8) - 4 };
		path->tid = 0;
	}
	return true;
}
