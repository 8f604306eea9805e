#include "device/features/probes/install.h"

#include <elf.h>
#include <errno.h>

#include "base/text.h"
#include "device/features/probes/arguments.h"
#include "device/features/probes/definition.h"
#include "device/kernel/tracefs.h"

/* docs/probes.md has the measurements behind it. */
#define PROBE_DUMP_SIZE 16384
/* Calls that may be waiting to return. The kernel's default is two for each CPU. */
#define KRETPROBE_KIND "r512"

struct installation {
	const struct event_request *request;
	const char *hint;	 /* for its name in tracefs */
	struct event_spec *last; /* the event of the previous site, or NULL */
	struct fetch_plan *plan; /* of the site at hand, until an event takes it */
	uint64_t address;	 /* of that site, as linked */
	struct probe_arguments arguments;
	char place[PATH_SIZE + 64];
};

static bool add_site(struct installation *job, const struct definition *definition, unsigned start,
		     bool new_kernel)
{
	const struct fetch_plan *plan = job->plan;

	job->arguments.immediates = new_kernel;
	probe_arguments_write(&job->arguments, job->plan, start);
	return definition_add_site(definition,
				   plan->place != AT_RETURN	   ? "p"
				   : plan->in_kernel && new_kernel ? KRETPROBE_KIND
								   : "r",
				   job->place, job->arguments.text);
}

/* The arguments follow the probe's address. A real-time kernel has a longer header before that. */
static unsigned arguments_start(int tracefs, const struct definition *definition)
{
	/* The address is __probe_ip, or at a return __probe_ret_ip. */
	struct tracefs_field address = tracefs_event_field(tracefs, definition->name, "_ip;");

	return address.offset + address.size;
}

static bool joins_last_event(struct installation *job)
{
	const struct definition *definition = job->last->provider_data;
	unsigned start = arguments_start(job->request->list->tracefs, definition);
	uint8_t rooms[2][FETCH_LAYOUT_MAX_SIZE];

	probe_arguments_write(&job->arguments, job->plan, start);
	for (size_t i = 0; i < job->plan->count; i++) {
		if (job->plan->items[i].item.source == SOURCE_APPENDED)
			return false;
	}

	struct bytes ours = fetch_plan_layout(job->plan, rooms[0]);
	struct bytes theirs = fetch_plan_layout(job->last->fetches, rooms[1]);

	return ours.size == theirs.size && memcmp(ours.data, theirs.data, ours.size) == 0 &&
	       add_site(job, definition, start, job->arguments.immediates);
}

static int add_event(struct installation *job, struct error *err)
{
	struct event_list *list = job->request->list;
	int tracefs = event_list_tracefs(list, err);
	struct definition definition;
	struct event_spec *spec;
	char path[EVENT_NAME_SIZE];

	if (tracefs >= 0 && !job->last)
		definitions_sweep(tracefs);
	if (tracefs < 0 || !(spec = event_list_add(list, PERF_TYPE_TRACEPOINT, 0, err)) ||
	    definition_begin(&definition, tracefs, job->plan->in_kernel, job->hint, err))
		return -1;
	spec->provider_data = heap_copy(&definition, sizeof(definition));
	if (!add_site(job, &definition, 0, true) && !add_site(job, &definition, 0, false))
		return fail_errno(err, errno, "the kernel refuses a probe at %s\n%s", job->place,
				  job->plan->in_kernel ? "it must be an instruction of a traceable "
							 "function in /proc/kallsyms"
						       : "semaphores and bytes[N] need Linux 4.20; "
							 "tracefs's error_log says more");
	probe_arguments_write(&job->arguments, job->plan, arguments_start(tracefs, &definition));
	text_format(path, sizeof(path), "events/%s/id", definition.name);
	text_copy(spec->tracepoint, sizeof(spec->tracepoint), definition.name);
	spec->attr.config = (uint64_t)file_read_number(tracefs, path, -1);
	spec->attr.sample_type = PERF_SAMPLE_RAW;
	spec->every_hit = list->has_probes = true;
	spec->dump_size = PROBE_DUMP_SIZE;
	spec->sibling = job->last != NULL;
	spec->fetches = job->plan;
	job->plan = NULL;
	job->last = spec;
	return 0;
}

/*
 * A global of the probed binary is at a fixed address, or at a fixed distance from the probe; at a
 * return, the program counter is elsewhere. The kernel's own @+OFFSET is of no use, since most
 * versions add that offset twice.
 */
static void anchor_global(const struct installation *job, const struct binary *binary,
			  struct fetch *fetch)
{
	uint64_t address = fetch->number + binary_origin(binary);

	if (binary->elf.type == ET_EXEC) {
		fetch->root = ROOT_CONSTANT;
		fetch->number = address;
	} else if (job->plan->place != AT_RETURN) {
		fetch->root = ROOT_REGISTER;
		fetch->base = arch_register_by_perf(binary->arch, binary->arch->pc);
		fetch->offsets[0] = (int32_t)(address - job->address + (uint64_t)fetch->offsets[0]);
	}
}

static int install(struct installation *job, const struct binary *binary, struct error *err)
{
	const struct event_request *request = job->request;

	for (size_t i = 0; i < request->fetch_count; i++) {
		if (fetch_plan_add(&job->plan, request->fetches[i], false, binary, err))
			return -1;
	}
	for (struct fetch *fetch = job->plan->items;
	     binary && fetch < job->plan->items + job->plan->count; fetch++) {
		if (fetch->root == ROOT_GLOBAL && fetch->file.inode == binary->inode)
			anchor_global(job, binary, fetch);
	}
	return job->last && joins_last_event(job) ? 0 : add_event(job, err);
}

int probe_install_in_kernel(const struct event_request *request, char *place, struct error *err)
{
	struct installation job = { .request = request, .hint = place };
	bool at_return = site_take_return(place);

	if (!*place || strpbrk(place, " \t\n#"))
		return fail_usage(err, "write kprobe:FUNCTION[+OFFSET][%%return]");
	job.plan = fetch_plan_create(arch_of_kernel(), at_return ? AT_RETURN : AT_PROBE, true);
	text_copy(job.place, sizeof(job.place), place);

	int result = install(&job, NULL, err);

	free(job.plan);
	return result;
}

/* The kernel would put its breakpoint in any of these, and the program would crash. */
static int check_safe(const struct probe_site *site, const struct binary *binary, struct error *err)
{
	struct elf_section section;
	unsigned alignment = binary->elf.machine == EM_RISCV		? 2
			     : binary->arch->sdt_syntax == ARCH_SDT_ATT ? 1
									: 4;

	if (site->address & ~binary->arch->code_address_mask & 1)
		return fail(err,
			    "%s is Thumb code, which the kernel cannot probe\n"
			    "compile it with -marm",
			    site->label);
	if (site->address % alignment)
		return fail(err, "%s is inside an instruction\ngive the offset of one",
			    site->label);
	if (text_ends_with(site->label, RETURN_SUFFIX) &&
	    elf_file_section_by_name(&binary->elf, ".go.buildinfo", &section))
		return fail(err, "a return probe would crash a Go program\n"
				 "probe its return instructions, as FUNCTION+OFFSET");
	return 0;
}

int probe_plan_site(const struct probe_site *site, struct binary *binary, struct fetch_plan **plan,
		    struct error *err)
{
	char fetches[SITE_TEXT_SIZE];
	char *rest = fetches;

	*plan = fetch_plan_create(binary->arch,
				  site->is_sdt				       ? AT_SDT
				  : text_ends_with(site->label, RETURN_SUFFIX) ? AT_RETURN
									       : AT_PROBE,
				  false);
	binary->shift = binary->base - site->base;
	text_copy(fetches, sizeof(fetches), site->fetches);
	for (const char *text; (text = strsep(&rest, " \t"));) {
		if (*text && fetch_plan_add(plan, text, site->is_sdt, binary, err))
			return -1;
	}
	return 0;
}

static bool file_offset(const struct binary *binary, uint64_t address, uint32_t flags,
			unsigned long long *offset)
{
	struct elf_segment segment;

	if (!binary_segment(binary, address + binary->shift, flags, &segment))
		return false;
	*offset = address + binary->shift - segment.address + segment.offset;
	return true;
}

static int print_place(struct installation *job, const struct probe_site *site,
		       const struct binary *binary, struct error *err)
{
	unsigned long long code, semaphore = 0;
	char own_path[32];

	if (!file_offset(binary, site->address, PF_X, &code) ||
	    (site->semaphore && !file_offset(binary, site->semaphore, PF_W, &semaphore)))
		return fail(err, "%s does not have the code at %s\nname the file that runs",
			    binary->path, site->label);
	job->address = site->address + binary->shift;
	/* The kernel's syntax has no quotes. */
	text_format(own_path, sizeof(own_path), "/proc/self/fd/%d", binary->elf.fd);
	text_format(job->place, sizeof(job->place), semaphore ? "%s:0x%llx(0x%llx)" : "%s:0x%llx",
		    strpbrk(binary->path, " \t\r\n#:\xa0") ? own_path : binary->path, code,
		    semaphore);
	return 0;
}

static int install_site(struct installation *job, const struct probe_site *site,
			struct binary *binary, struct error *err)
{
	int result = probe_plan_site(site, binary, &job->plan, err) ||
		     check_safe(site, binary, err) || print_place(job, site, binary, err) ||
		     install(job, binary, err);

	if (!result && strchr(site->fetches, '?'))
		notify(job->request->notifier,
		       "%s: some arguments at %s cannot be read, and are null\n"
		       "if they are globals, scan the unstripped binary",
		       site->name, site->label);
	free(job->plan);
	return result ? -1 : 0;
}

int probe_install_sites(const struct event_request *request, const struct site_list *list,
			const struct probe_site *first, struct error *err)
{
	struct installation job = { .request = request, .hint = first->name };
	struct binary binary;
	int result = 0;

	if (binary_open(&binary, first->path, err))
		return -1;
	if (binary.arch != arch_of_kernel() && binary.arch != arch_of_kernel()->partner)
		result = fail(err, "%s is for %s\nrecord on the device", binary.path,
			      binary.arch->name);
	FOR_EACH_SITE(site, list) {
		if (!result && site_same_event(site, first))
			result = install_site(&job, site, &binary, err);
	}
	binary_close(&binary);
	return result;
}

void probe_uninstall(struct event_list *list, struct event_spec *spec)
{
	(void)list;
	if (spec->provider_data)
		definition_remove(spec->provider_data);
	free(spec->provider_data);
}
