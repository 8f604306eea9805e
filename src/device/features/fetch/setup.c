#include "device/features/fetch/setup.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/text.h"
#include "device/features/fetch/at_stop.h"
#include "device/kernel/bpf/bpf.h"
#include "device/kernel/fetch/filter.h"

#define MAX_ORIGINS 2048 /* processes times files; the least recently sampled give way */
#define LEAST_DUMP_SIZE 8192
#define MOST_DUMP_SIZE (48 * 1024) /* which leaves room in a record for the values */

static int plan_event(struct event_plan *recording, struct event_spec *spec,
		      const char *const *texts, struct error *err)
{
	const struct event_list *list = &recording->events;
	struct binary program;
	bool known = binary_open_program(&program, list->command, list->pid);
	bool in_kernel = spec->attr.exclude_user;
	int result = 0;

	spec->fetches = fetch_plan_create(
		known && !in_kernel && program.arch == recording->arch->partner ? program.arch
										: recording->arch,
		AT_SAMPLE, in_kernel);
	for (; *texts && !result; texts++)
		result =
			fetch_plan_add(&spec->fetches, *texts, false, known ? &program : NULL, err);
	if (known)
		binary_close(&program);
	return result;
}

/* Probes come with their plans. */
static int plan_events(struct event_plan *recording, const struct event_arguments *arguments,
		       struct error *err)
{

	for (const struct event_argument *argument = arguments->items;
	     argument < arguments->items + arguments->count; argument++) {
		struct event_spec *first = &recording->events.events[argument->first_event];

		if (argument->fetches[0] && recording->scrubbed)
			return fail_usage(
				err, "--fetch records data, which --scrub forbids\nleave one out");

		for (struct event_spec *spec = first; spec < first + argument->event_count;
		     spec++) {
			if (argument->fetches[0] && !spec->fetches &&
			    plan_event(recording, spec, argument->fetches, err))
				return -1;
		}
	}
	return 0;
}

static int note_file(struct fetch_setup *setup, const struct fetch_file *file, struct error *err)
{
	for (size_t i = 0; i < setup->file_count; i++) {
		if (setup->files[i].inode == file->inode)
			return 0;
	}
	if (setup->file_count == MAX_GLOBAL_FILES)
		return fail_usage(err, "globals of more than %d binaries\nfetch fewer",
				  MAX_GLOBAL_FILES);
	setup->files[setup->file_count++] = *file;
	return 0;
}

static bool create_maps(struct fetch_setup *setup, const struct event_plan *recording)
{
	/* Before Linux 5.11, maps and programs count as locked memory. */
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	struct program_maps *maps = &setup->maps;

	prlimit(0, RLIMIT_MEMLOCK, &unlimited, NULL);
	if (maps->outputs < 0)
		maps->outputs =
			bpf_create_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(uint32_t), sizeof(int),
				       cpu_set_end(&recording->target.cpus), 0);
	if (maps->origins < 0 && setup->file_count)
		maps->origins = bpf_create_map(BPF_MAP_TYPE_LRU_HASH, sizeof(struct origin_key),
					       sizeof(uint64_t), MAX_ORIGINS, 0);
	return maps->outputs >= 0 && (maps->origins >= 0 || !setup->file_count);
}

/* Any other register may point anywhere, so there the user has to ask for the dump. */
static bool may_be_in_dump(const struct event_plan *recording, const struct fetch_plan *plan,
			   const struct fetch *fetch)
{
	if (fetch->root != ROOT_REGISTER || fetch->in_kernel)
		return false;
	return recording->options->call_graph.kind == CALL_GRAPH_DWARF ||
	       (fetch->base->perf == plan->arch->sp
			? fetch->offsets[0] >= 0
			: fetch->base->perf == plan->arch->frame_pointer);
}

static int do_without_program(struct event_plan *recording, const struct event_spec *spec,
			      int reason, struct error *err)
{
	struct fetch_plan *plan = spec->fetches;

	for (struct fetch *fetch = plan->items; fetch < plan->items + plan->count; fetch++) {
		if (!fetch_needs_program(fetch))
			continue;
		if (!fetch->item.is_field && !may_be_in_dump(recording, plan, fetch))
			return fail_errno(
				err, reason,
				"%s at %s is outside the stack dump, and BPF is not available\n"
				"%s;\n"
				"if it follows a pointer into the stack, add --call-graph dwarf",
				fetch->item.name, spec->name,
				fetch->item.offset
					? "use a kernel with CONFIG_BPF_EVENTS, or Linux 6.12"
					: "run as root on Linux 4.11, or at a tracepoint 5.15 with "
					  "BTF");
		notify(recording->notifier,
		       "BPF is not available: %s\n%s is null where it lies outside the stack dump",
		       strerror(reason), fetch->item.name);
	}
	return 0;
}

static int load_program(struct event_plan *recording, struct fetch_setup *setup,
			const struct event_spec *spec, struct error *err)
{
	struct fetch_plan *plan = spec->fetches;
	size_t count = 0;

	for (const struct fetch *fetch = plan->items; fetch < plan->items + plan->count; fetch++) {
		if (!fetch_needs_program(fetch))
			continue;
		if (fetch->root == ROOT_GLOBAL && note_file(setup, &fetch->file, err))
			return -1;
		count++;
	}
	if (!count)
		return 0;
	plan->first_slot = setup->slot_count;
	/* At a tracepoint or a kprobe, it runs for whoever passes. */
	plan->targets_only = recording->target.kind != TARGET_SYSTEM &&
			     (plan->place == AT_SAMPLE ? spec->attr.type != PERF_TYPE_TRACEPOINT
						       : !plan->in_kernel);
	if (!create_maps(setup, recording) || !program_load(spec, recording->arch, &setup->maps))
		return do_without_program(recording, spec, errno, err);
	setup->slot_count += count;
	return 0;
}

void fetch_setup_free(struct fetch_setup *setup)
{
	if (setup->maps.outputs >= 0)
		close(setup->maps.outputs);
	if (setup->maps.origins >= 0)
		close(setup->maps.origins);
	free(setup);
}

int fetch_add_events(void *settings, struct event_plan *recording, struct error *err)
{
	struct event_list *list = &recording->events;
	struct fetch_setup *setup = HEAP_NEW(struct fetch_setup);
	struct event_spec *output = NULL;
	int result = plan_events(recording, settings, err);

	setup->maps = (struct program_maps){ -1, -1 };
	for (size_t i = 0; i < list->count && !result; i++) {
		struct event_spec *spec = &list->events[i];

		if (spec->fetches &&
		    (fetch_filter_check(spec, !recording->scrubbed, err) ||
		     (recording->ptrace ? at_stop_plan(recording, spec, err)
					: load_program(recording, setup, spec, err))))
			result = -1;
	}
	if (!result && setup->slot_count) {
		output = event_list_add(list, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT, err);
		result = output ? 0 : -1;
	}
	if (!output) {
		fetch_setup_free(setup);
		return result;
	}
	text_copy(output->name, sizeof(output->name), "bpf-output");
	output->roles = ROLE_FETCH;
	output->everywhere = true; /* a program cannot send to an inherited event */
	output->provider_data = setup;
	output->attr.sample_type = PERF_SAMPLE_RAW;
	recording->prompt_metadata |= setup->file_count > 0;
	return 0;
}

static void ask_for_fields(const struct arch *kernel, struct event_spec *spec,
			   const struct fetch *fetch)
{
	struct perf_event_attr *attr = &spec->attr;
	struct fetch_plan *plan = spec->fetches;
	uint64_t mask = (fetch->base ? bit(fetch->base->perf) : 0) |
			(fetch->index ? bit(fetch->index->perf) : 0);

	attr->sample_type |= PERF_SAMPLE_RAW;
	attr->sample_stack_user = (uint32_t)min_u64(attr->sample_stack_user, MOST_DUMP_SIZE);
	if (fetch->depth && plan->program)
		return;
	if (fetch->depth && !plan->at_stop) {
		mask |= kernel->unwind_registers;
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		if (spec->call_graph != CALL_GRAPH_DWARF) {
			attr->sample_stack_user = LEAST_DUMP_SIZE;
			plan->borrows_dump = true;
		}
	}
	mask &= kernel->all_registers;
	if (fetch->in_kernel) {
		plan->borrowed_interrupt_registers |= mask & ~attr->sample_regs_intr;
		attr->sample_regs_intr |= mask;
	} else {
		plan->borrowed_user_registers |= mask & ~attr->sample_regs_user;
		attr->sample_regs_user |= mask;
	}
	attr->sample_type |= (attr->sample_regs_intr ? PERF_SAMPLE_REGS_INTR : 0) |
			     (attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0);
}

int fetch_adjust_events(void *settings, struct event_plan *recording, struct error *err)
{
	(void)settings, (void)err;
	for (size_t i = 0; i < recording->events.count; i++) {
		struct event_spec *spec = &recording->events.events[i];

		if (spec->roles == ROLE_FETCH)
			spec->attr.disabled = 0;
		for (size_t j = 0; spec->fetches && j < spec->fetches->count; j++) {
			if (spec->fetches->items[j].item.source == SOURCE_APPENDED)
				ask_for_fields(recording->arch, spec, &spec->fetches->items[j]);
		}
	}
	return 0;
}

struct event_spec *fetch_output_event(const struct event_plan *recording)
{
	for (size_t i = 0; i < recording->events.count; i++) {
		if (recording->events.events[i].roles == ROLE_FETCH)
			return (struct event_spec *)&recording->events.events[i];
	}
	return NULL;
}
