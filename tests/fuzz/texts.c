/* The targets whose input is text. */
#include <fcntl.h>
#include <sanitizer/lsan_interface.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cmd/dispatch.h"
#include "device/features/hardware_trace/address_filter.h"
#include "device/features/kernel_symbols/kallsyms_scan.h"
#include "device/features/probes/cache_file.h"
#include "device/features/probes/sdt_operand.h"
#include "device/kernel/cpu_set.h"
#include "device/kernel/events/event_spec.h"
#include "device/kernel/fetch/filter.h"
#include "device/kernel/procfs.h"
#include "device/modes/boot/command_line.h"
#include "device/modes/events.h"
#include "format/jit_line.h"
#include "fuzz.h"

static const char *const architectures[] = { "x86_64", "x86", "aarch64", "arm", "riscv64" };

/* In a block of its own size, so that a read past its end is seen. Free it. */
static char *text_of(struct bytes input)
{
	return strndup((const char *)input.data, input.size);
}

void fuzz_sdt_operands(struct bytes input)
{
	static struct binary binary = { .elf.fd = -1, .debug.fd = -1 };
	char *text = text_of(input);
	char out[256];

	for (size_t i = 0; i < COUNT_OF(architectures); i++) {
		binary.arch = arch_by_name(architectures[i]);
		sdt_translate_operands(&binary, text, out, sizeof(out));
	}
	free(text);
}

void fuzz_event_syntax(struct bytes input)
{
	struct event_list *list = HEAP_NEW(struct event_list);
	char *text = text_of(input);
	struct error err;

	list->catalog = &linked_events;
	event_list_parse(list, text, NULL, &err);
	event_list_release(list);
	free(list);
	free(text);
}

/* The text as a filter on a number, a string and a null. */
static void try_as_filter(const char *text)
{
	static const char *const fetches[] = { "a=%sp:s16", "b=+0(%sp):string", "c=+0(%sp):u8" };
	static const struct bytes values[] = { { (const uint8_t *)"12", 2 },
					       { (const uint8_t *)"text", 4 },
					       { 0 } };
	static struct event_spec spec;
	struct error err;

	spec.filter = text;
	spec.fetches = fetch_plan_create(arch_by_name("x86_64"), AT_PROBE, false);
	for (size_t i = 0; i < COUNT_OF(fetches); i++) {
		fetch_plan_add(&spec.fetches, fetches[i], false, NULL, &err);
		spec.fetches->items[i].item.offset = 1;
	}
	fetch_filter_check(&spec, false, &err);
	fetch_filter_passes(&spec, values);
	free(spec.fetches);
}

void fuzz_fetch_syntax(struct bytes input)
{
	static struct fetch_global global;
	char *text = text_of(input);
	struct fetch fetch;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(architectures); i++)
		fetch_parse(text, arch_by_name(architectures[i]), &fetch, &global, &err);
	try_as_filter(text);
	free(text);
}

void fuzz_address_filter(struct bytes input)
{
	static char filter[PATH_SIZE];
	char *text = text_of(input);
	struct event_spec spec = { .pmu = "unit", .filter = text };
	int proc = open("proc", O_PATH | O_CLOEXEC);
	struct error err;

	procfs_use(proc);
	address_filter_translate(&spec, filter, &err);
	close(proc);
	free(text);
}

void fuzz_probe_cache(struct bytes input)
{
	static struct cache_file file;
	struct error err;
	int cache = cache_open(true, &err);

	fuzz_write("cache/0123.probes", input);
	if (cache_file_read(cache, "0123", &file, &err) == 0)
		cache_file_write(cache, &file, &err);
	site_list_free(&file.list);
	close(cache);
	dispatch((char *[]){ (char[]){ "probe" }, (char[]){ "list" }, (char[]){ "--json" }, NULL });
}

void fuzz_kept_files(struct bytes input)
{
	static const char *const paths[] = { "run/a/id",    "run/a/counters", "run/a/attr",
					     "run/a/state", "run/a/instance", "run/a/boot" };
	char *text = text_of(input);
	char *rest = text;

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		const char *part = rest ? strsep(&rest, "|") : "";

		fuzz_write(paths[i], (struct bytes){ (const uint8_t *)part, strlen(part) });
	}
	dispatch((char *[]){ (char[]){ "keep" }, (char[]){ "list" },
			     input.size % 2 ? (char[]){ "--json" } : NULL, NULL });
	free(text);
}

/* Reads the options as boot does, and starts nothing. */
void fuzz_command_line(struct bytes input)
{
	static struct command_line line;
	struct error err;
	const struct command *boot = command_find("boot", &err);
	void *settings = heap_zeroed(1, boot->settings_size);
	char *text = text_of(input);
	char option[PATH_SIZE];
	struct operands operands;

	command_line_split(&line, text);
	command_line_last(&line, "perflet.init=");
	__lsan_disable(); /* an option's value is kept for as long as the process lives */
	for (const char *word = NULL; (word = command_line_next(&line, word, "perflet."));) {
		text_format(option, sizeof(option), "--%s", word);
		options_parse(boot->options, settings, (char *[]){ option, NULL }, false, &operands,
			      &err);
	}
	__lsan_enable();
	free(settings);
	free(text);
}

static void see_symbol(void *context, struct name_record *symbol)
{
	*(size_t *)context += strlen(symbol->text);
}

void fuzz_proc_text(struct bytes input)
{
	static const uint64_t addresses[] = { 0x10, 0xffffffff81000010, 0xffffffffc0000010 };
	uint64_t workspace[COUNT_OF(addresses)];
	size_t letters = 0;
	const struct kallsyms_query query = { addresses, COUNT_OF(addresses), workspace, see_symbol,
					      &letters };
	struct fuzz_file file = fuzz_file(input);
	char *texts[] = { text_of(input), text_of(input) };
	struct mmap_record mapping;
	struct name_record name;
	struct proc_task task;
	struct cpu_set cpus;
	struct error err;

	proc_task_parse(texts[0], &task);
	cpu_set_parse(&cpus, texts[0], &err);
	proc_maps_parse(texts[0], &mapping);
	jit_line_parse(texts[1], &name);
	kallsyms_scan(AT_FDCWD, file.path, &query);
	free(texts[0]);
	free(texts[1]);
}
