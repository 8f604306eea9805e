#include "device/features/syscalls/long_paths.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/bpf/bpf.h"

#define SHORTEST_CUT 63
#define FIRST_ARGUMENT 16 /* in the program's context */
#define MARK_SLOTS 1024	  /* a collision leaves paths cut until the next page fault */

/*
 * A tracepoint's program runs in every process, and a software event's only in those that have
 * the event. So one at page faults marks the target's processes, and the other skips the rest.
 */
static const struct bpf_insn model[] = {
	/* Both: r0 is the process, and r2 points at its slot. */
	{ BPF_ALU64 | BPF_MOV | BPF_X, 6, 1, 0, 0 },
	{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_current_pid_tgid },
	{ BPF_ALU64 | BPF_RSH, 0, 0, 0, 32 },
	{ BPF_ALU64 | BPF_MOV | BPF_X, 1, 0, 0, 0 },
	{ BPF_ALU64 | BPF_AND, 1, 0, 0, MARK_SLOTS - 1 },
	{ BPF_ALU64 | BPF_LSH, 1, 0, 0, 2 },
#define AT_MARKS 6
	{ BPF_LD | BPF_IMM | BPF_DW, 2, BPF_PSEUDO_MAP_VALUE, 0, 0 },
	{ 0 },
	{ BPF_ALU64 | BPF_ADD | BPF_X, 2, 1, 0, 0 },
#define AT_FORK 9
	{ BPF_LDX | BPF_MEM | BPF_W, 2, 2, 0, 0 },
	{ BPF_JMP | BPF_JNE | BPF_X, 2, 0, 16, 0 },
	{ BPF_LDX | BPF_MEM | BPF_DW, 3, 6, FIRST_ARGUMENT, 0 },
	{ BPF_LD | BPF_IMM | BPF_DW, 8, BPF_PSEUDO_MAP_FD, 0, 0 },
	{ 0 },
	{ BPF_ALU64 | BPF_MOV | BPF_X, 7, 10, 0, 0 },
	{ BPF_ALU64 | BPF_ADD, 7, 0, 0, -LONG_PATH_SIZE },
	{ BPF_ALU64 | BPF_MOV | BPF_X, 1, 7, 0, 0 },
	{ BPF_ALU64 | BPF_MOV, 2, 0, 0, LONG_PATH_SIZE },
	{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_probe_read_user_str },
	/* Only if it is long, and whole. */
	{ BPF_JMP | BPF_JLT, 0, 0, 7, SHORTEST_CUT },
	{ BPF_JMP | BPF_JGE, 0, 0, 6, LONG_PATH_SIZE },
	{ BPF_ALU64 | BPF_MOV | BPF_X, 1, 6, 0, 0 },
	{ BPF_ALU64 | BPF_MOV | BPF_X, 2, 8, 0, 0 },
	{ BPF_ALU | BPF_MOV, 3, 0, 0, -1 }, /* BPF_F_CURRENT_CPU */
	{ BPF_ALU64 | BPF_MOV | BPF_X, 4, 7, 0, 0 },
	{ BPF_ALU64 | BPF_MOV | BPF_X, 5, 0, 0, 0 },
	{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_perf_event_output },
	/* A 0 would take the event from everyone who traces it. */
	{ BPF_ALU64 | BPF_MOV, 0, 0, 0, 1 },
	{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
};

/* A 0 keeps the fault from being sampled. */
static const struct bpf_insn marking[] = {
	{ BPF_STX | BPF_MEM | BPF_W, 2, 0, 0, 0 },
	{ BPF_ALU64 | BPF_MOV, 0, 0, 0, 0 },
	{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
};

void long_paths_add_events(struct recorder *recorder)
{
	struct error ignored;
	struct event_spec *output =
		geteuid() ? NULL
			  : traced_add(recorder, "bpf-output", NULL, ROLE_SYSCALLS, &ignored);

	if (!output)
		return;
	output->attr.sample_type = PERF_SAMPLE_RAW;
	output->uncore = true; /* a program cannot write to an inherited event */
	if (recorder->target.kind != TARGET_SYSTEM)
		traced_add(recorder, "page-faults", NULL, ROLE_SYSCALLS, &ignored);
}

static int create_marks(const struct target *target)
{
	uint32_t marks[MARK_SLOTS] = { 0 };
	int map = bpf_create_map(BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), sizeof(marks), 1, 0);

	for (size_t i = 0; i < target->id_count; i++)
		marks[target->ids[i] % MARK_SLOTS] = (uint32_t)target->ids[i];
	bpf_element(BPF_MAP_UPDATE_ELEM, map, &(uint32_t){ 0 }, marks);
	return map;
}

void long_paths_start(struct long_paths *paths, const struct recorder *recorder, uint32_t first)
{
	const struct event_spec *events = recorder->events.events;
	bool chooses = recorder->target.kind != TARGET_SYSTEM;
	struct bpf_insn code[COUNT_OF(model)];
	uint32_t output = first;

	while (text_after(events[output].name, "syscalls:"))
		output++;
	if (!events[output].uncore)
		return;
	paths->first = first;
	paths->output = output;
	paths->last = output + chooses;

	/* The maps stay open: closing this one would empty it. */
	int rings = bpf_create_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(uint32_t), sizeof(int),
				   cpu_set_end(&recorder->target.cpus), 0);

	memcpy(code, model, sizeof(code));
	code[AT_MARKS].imm = create_marks(&recorder->target);
	memcpy(&code[AT_FORK], marking, sizeof(marking));

	int marker = bpf_load_program(BPF_PROG_TYPE_PERF_EVENT, code, AT_FORK + COUNT_OF(marking));

	memcpy(&code[AT_FORK], &model[AT_FORK], sizeof(marking));
	if (!chooses)
		code[AT_FORK + 1].off = 0;
	code[AT_FORK + 3].imm = rings;
	for (size_t i = 0; i < recorder->counters.count; i++) {
		const struct counter *counter = &recorder->counters.items[i];
		const struct event_spec *spec = &events[counter->event];
		uint32_t index = counter->event - first;

		if (counter->event == output)
			bpf_element(BPF_MAP_UPDATE_ELEM, rings, &(uint32_t){ counter->cpu },
				    &counter->fd);
		else if (counter->event == paths->last)
			ioctl(counter->fd, PERF_EVENT_IOC_SET_BPF, marker);
		/* This program belongs to the tracepoint, so one counter of each is enough. */
		if (index >= output - first || paths->places[index].size)
			continue;
		paths->places[index] = raw_field_find(recorder, spec, "_val;");
		code[AT_FORK + 2].off =
			(int16_t)(FIRST_ARGUMENT + raw_field_find(recorder, spec, " dfd;").size);

		int reader = bpf_load_program(BPF_PROG_TYPE_TRACEPOINT, code, COUNT_OF(code));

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
	struct raw_field place = paths->places[event - paths->first];
	uint16_t offset = (uint16_t)raw_field_read(place, 0, sample);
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
