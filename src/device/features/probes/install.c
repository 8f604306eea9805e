#include "device/features/probes/install.h"

#include <elf.h>
#include <errno.h>

#include "base/text.h"
#include "device/features/probes/arguments.h"
#include "device/features/probes/definition.h"
#include "device/features/probes/function_sites.h"
#include "device/features/probes/placement.h"
#include "device/kernel/kernel_version.h"
#include "device/kernel/tracefs.h"
#include "format/return_probe.h"

/* docs/probes.md has the measurements behind it. */
#define PROBE_DUMP_SIZE 16384
/* Calls that may be waiting to return. The kernel's default is two for each CPU. */
#define KRETPROBE_KIND "r512"

struct installation {
	const struct event_request *request;
	const char *hint;	 /* for its name in tracefs */
	size_t first_event;	 /* its events are those of the list from here on */
	struct fetch_plan *plan; /* of the breakpoint at hand, until an event takes it */
	struct function_exit at; /* where that is; of a kprobe, only whether it hijacks */
	struct exit_list done;	 /* two copies of a function may return through one part */
	bool has_moved;		 /* a fetch is null, since the site is in a copy */
	struct probe_arguments arguments;
	char place[PATH_SIZE + 128];
};

static bool has_events(const struct installation *job)
{
	return job->request->list->count > job->first_event;
}

static bool is_on_return_instruction(const struct installation *job)
{
	return job->plan->place == AT_RETURN && !job->at.hijacks;
}

/*
 * With this the host starts the stack in the caller, also where the sample has no dump. It goes
 * before the plan's arguments, where the recorder leaves the raw data alone.
 */
static void add_return_address(struct installation *job)
{
	const struct arch *arch = job->plan->arch;
	size_t used = strlen(job->place);

	if (job->at.offset < 0)
		text_format(job->place + used, sizeof(job->place) - used,
			    " " RETURN_ADDRESS_FIELD "=%%%s:u%d",
			    arch_register_by_perf(arch, arch->link)->name, 8 * arch->word_size);
	else
		text_format(job->place + used, sizeof(job->place) - used, " %s=+%d(%%sp):u%d",
			    arch->link == ARCH_NO_REGISTER ? RETURN_ADDRESS_FIELD
							   : RETURN_ADDRESS_FIELD_IN_FRAME,
			    job->at.offset, 8 * arch->word_size);
}

static bool add_site(struct installation *job, const struct definition *definition, unsigned start,
		     bool new_kernel)
{
	const struct fetch_plan *plan = job->plan;

	job->arguments.immediates = new_kernel;
	probe_arguments_write(&job->arguments, job->plan, start);
	return definition_add_site(definition,
				   !job->at.hijacks		   ? "p"
				   : plan->in_kernel && new_kernel ? KRETPROBE_KIND
								   : "r",
				   job->place, job->arguments.text);
}

/* The arguments follow the probe's address. A real-time kernel has a longer header before that. */
static unsigned arguments_start(const struct installation *job, const struct definition *definition)
{
	/* The address is __probe_ip, or at a return __probe_ret_ip. */
	struct tracefs_field address =
		tracefs_event_field(job->request->list->tracefs, definition->name, "_ip;");

	return address.offset + address.size +
	       (is_on_return_instruction(job) ? job->plan->arch->word_size : 0);
}

static bool joins_event(struct installation *job, const struct event_spec *event)
{
	const struct definition *definition = event->provider_data;
	unsigned start = arguments_start(job, definition);
	uint8_t rooms[2][FETCH_LAYOUT_MAX_SIZE];

	probe_arguments_write(&job->arguments, job->plan, start);
	for (size_t i = 0; i < job->plan->count; i++) {
		if (job->plan->items[i].item.source == SOURCE_APPENDED)
			return false;
	}

	struct bytes ours = fetch_plan_layout(job->plan, rooms[0]);
	struct bytes theirs = fetch_plan_layout(event->fetches, rooms[1]);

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
	bool is_first = !has_events(job);

	if (tracefs >= 0 && is_first)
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
	probe_arguments_write(&job->arguments, job->plan, arguments_start(job, &definition));
	text_format(path, sizeof(path), "events/%s/id", definition.name);
	text_copy(spec->tracepoint, sizeof(spec->tracepoint), definition.name);
	spec->attr.config = (uint64_t)file_read_number(tracefs, path, -1);
	spec->attr.sample_type = PERF_SAMPLE_RAW;
	spec->every_hit = list->has_probes = true;
	spec->dump_size = PROBE_DUMP_SIZE;
	spec->sibling = !is_first;
	spec->fetches = job->plan;
	job->plan = NULL;
	return 0;
}

/*
 * A global of the probed binary is at a fixed address, or at a fixed distance from the probe; at a
 * hijacked return, the program counter is elsewhere. The kernel's own @+OFFSET is of no use, since
 * most versions add that offset twice.
 */
static void anchor_global(const struct installation *job, const struct binary *binary,
			  struct fetch *fetch)
{
	uint64_t address = fetch->number + binary_origin(binary);

	if (binary->elf.type == ET_EXEC) {
		fetch->root = ROOT_CONSTANT;
		fetch->number = address;
	} else if (!job->at.hijacks) {
		fetch->root = ROOT_REGISTER;
		fetch->base = arch_register_by_perf(binary->arch, binary->arch->pc);
		fetch->offsets[0] =
			(int32_t)(address - job->at.address + (uint64_t)fetch->offsets[0]);
	}
}

static int install(struct installation *job, const struct probe_site *site,
		   const struct binary *binary, struct error *err)
{
	const struct event_request *request = job->request;
	const struct event_list *list = request->list;
	char text[SITE_TEXT_SIZE];

	for (size_t i = 0; i < request->fetch_count; i++) {
		job->has_moved |=
			copy_write_fetch(site->copy, request->fetches[i], text, sizeof(text));
		if (fetch_plan_add(&job->plan, site->copy ? text : request->fetches[i], false,
				   binary, err))
			return -1;
	}
	for (struct fetch *fetch = job->plan->items;
	     binary && fetch < job->plan->items + job->plan->count; fetch++) {
		if (fetch->root == ROOT_GLOBAL && fetch->file.inode == binary->inode)
			anchor_global(job, binary, fetch);
	}
	/* Before Linux 5.4, a second site of the same name replaces the first. */
	for (size_t i = job->first_event;
	     i < list->count && kernel_version() >= KERNEL_VERSION_OF(5, 4); i++) {
		if (joins_event(job, &list->events[i]))
			return 0;
	}
	return add_event(job, err);
}

static void say_what_is_null(struct installation *job, const struct probe_site *site)
{
	if (job->has_moved || strchr(site->fetches, '?'))
		notify(job->request->notifier,
		       "%s: some arguments at %s cannot be read, and are null\n%s", job->hint,
		       site->label,
		       site->copy
			       ? "the compiler may have moved them in this copy; `probe add` finds "
				 "variables by name"
			       : "if they are globals, scan the unstripped binary");
	job->has_moved = false;
}

int probe_install_in_kernel(const struct event_request *request, char *place, struct error *err)
{
	struct event_list *list = request->list;
	struct installation job = { .request = request, .hint = place, .first_event = list->count };
	struct site_list sites = { 0 };
	int result = 0;

	job.at.hijacks = site_take_return(place);
	if (!*place || strpbrk(place, " \t\n#"))
		return fail_usage(err, "write kprobe:FUNCTION[+OFFSET][%%return]");
	if (arch_native->kprobes_may_panic && !request->trusted)
		return fail(
			err,
			"cannot safely probe %s: this kernel can panic if an interrupt meets a "
			"kprobe\nuse a tracepoint; if nothing else profiles this machine and it "
			"may go down, append %%trusted",
			place);
	function_sites_add_in_kernel(&sites, place, request->notifier);
	FOR_EACH_SITE(site, &sites) {
		size_t count = list->count;

		job.plan = fetch_plan_create(arch_of_kernel(),
					     job.at.hijacks ? AT_RETURN : AT_PROBE, true);
		text_copy(job.place, sizeof(job.place), site->label);
		result = install(&job, site, NULL, err);
		free(job.plan);
		if (!result) {
			say_what_is_null(&job, site);
			continue;
		}
		if (err->usage || sites.sites.count == 1)
			break;
		/* The kernel may refuse one copy and take the others. */
		notify(request->notifier, "%s", err->text);
		while (list->count > count)
			probe_uninstall(list, &list->events[--list->count]);
		result = has_events(&job) ? 0 : -1;
	}
	site_list_free(&sites);
	return result;
}

int probe_plan_site(const struct probe_site *site, struct binary *binary, struct fetch_plan **plan,
		    struct error *err)
{
	char fetches[SITE_TEXT_SIZE];
	char *rest = fetches;

	*plan = fetch_plan_create(binary->arch,
				  site->is_sdt		 ? AT_SDT
				  : site_is_return(site) ? AT_RETURN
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

	if (!file_offset(binary, job->at.address - binary->shift, PF_X, &code) ||
	    (site->semaphore && !site_is_return(site) &&
	     !file_offset(binary, site->semaphore, PF_W, &semaphore)))
		return fail(err, "%s does not have the code at %s\nname the file that runs",
			    binary->path, site->label);
	/* The kernel's syntax has no quotes. */
	text_format(own_path, sizeof(own_path), "/proc/self/fd/%d", binary->elf.fd);
	text_format(job->place, sizeof(job->place), semaphore ? "%s:0x%llx(0x%llx)" : "%s:0x%llx",
		    strpbrk(binary->path, " \t\r\n#:\xa0") ? own_path : binary->path, code,
		    semaphore);
	if (is_on_return_instruction(job))
		add_return_address(job);
	return 0;
}

static int install_breakpoint(struct installation *job, const struct probe_site *site,
			      struct binary *binary, struct error *err)
{
	for (size_t i = 0; i < job->done.exits.count; i++) {
		if (job->done.exits.items[i].address == job->at.address)
			return 0;
	}
	*VECTOR_ADD(&job->done.exits) = job->at;

	int result = probe_plan_site(site, binary, &job->plan, err) ||
		     print_place(job, site, binary, err) || install(job, site, binary, err);

	free(job->plan);
	return result;
}

static int install_site(struct installation *job, struct probe_site *site, struct binary *binary,
			struct error *err)
{
	struct exit_list found = { 0 };

	binary->shift = binary->base - site->base;

	int result = placement_find(site, binary, job->request, &found, err);

	for (size_t i = 0; !result && i < found.exits.count; i++) {
		job->at = found.exits.items[i];
		result = install_breakpoint(job, site, binary, err);
	}
	if (!result)
		say_what_is_null(job, site);
	free(found.exits.items);
	return result ? -1 : 0;
}

int probe_install_sites(const struct event_request *request, const struct site_list *list,
			const struct probe_site *first, struct error *err)
{
	struct installation job = { .request = request,
				    .hint = first->name,
				    .first_event = request->list->count };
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
	if (!result && !has_events(&job))
		result = fail(err,
			      "%s is never reached: the function does not return\nprobe its entry",
			      first->label);
	if (!result && *request->name == 'p')
		function_sites_say_missing(list, &binary, first, request->notifier);
	free(job.done.exits.items);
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
