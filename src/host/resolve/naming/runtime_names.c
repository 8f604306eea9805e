#include "host/resolve/naming/runtime_names.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sort.h"
#include "base/text.h"
#include "format/jit_line.h"
#include "host/module/find/places.h"
#include "host/resolve/mappings/this_machine.h"

#define RECORD_KSYMBOL 17
#define KSYMBOL_UNREGISTER 1
#define KALLSYMS_SERIAL (1u << 30) /* above the serials of the name tables */

#define MAX_GENERATIONS 16

/* The recorder has left names out. */
struct jit_gap {
	uint64_t from;
	uint64_t since; /* from here on, names older than this may have been replaced unseen */
};

/* The JIT code of whichever process has one pid. */
struct jit_names {
	struct name_table table;
	VECTOR(struct jit_gap) gaps; /* sorted */
	bool file_sought;
	uint64_t since;		  /* when that process began, or last executed a program */
	struct jit_names *parent; /* whose code it got by a fork, or NULL */
};

static void free_jit(void *memory)
{
	struct jit_names *jit = memory;

	name_table_free(&jit->table);
	free(jit->gaps.items);
	free(jit);
}

void runtime_names_free(struct runtime_names *names)
{
	map_free_values(&names->jits, free_jit);
	map_free(&names->seen);
	name_table_free(&names->kernel);
	kallsyms_free(&names->kallsyms);
	string_pool_free(&names->strings);
}

static void add(struct runtime_names *names, struct name_table *table,
		const struct name_record *name, const char *module)
{
	const char *text = string_pool_add(&names->strings, name->text);
	const uint64_t rest[] = { name->time, name->size, name->pid, (uintptr_t)text };
	union map_value *seen = map_slot(&names->seen, name->key, hash_bytes(rest, sizeof(rest)));

	if (seen->number)
		return;
	seen->number = 1;
	name_table_add(table, (struct named_range){ .start = name->key,
						    .end = name->key + max_u64(name->size, 1),
						    .time = name->time,
						    .name = text,
						    .module = module,
						    .serial = ++names->serial });
}

static void add_kernel_name(struct runtime_names *names, struct name_record name)
{
	const char *tab = strchr(name.text, '\t');
	char bare[1024];

	text_format(bare, sizeof(bare), "%.*s", (int)strcspn(name.text, "\t"), name.text);
	name.text = bare;
	add(names, &names->kernel, &name, tab ? string_pool_add(&names->strings, tab + 1) : NULL);
}

/* BPF programs and trampolines, as the kernel makes them. */
static void see_ksymbol(struct runtime_names *names, const struct perf_event_header *record,
			uint64_t time)
{
	struct cursor in = record_body(record);
	struct name_record name = { .time = time, .key = cursor_u64(&in) };

	name.size = cursor_u32(&in);
	cursor_u16(&in); /* its type */

	uint16_t flags = cursor_u16(&in);

	name.text = cursor_string(&in);
	if (!cursor_overran(&in) && !(flags & KSYMBOL_UNREGISTER))
		add_kernel_name(names, name);
}

static struct jit_names *jit_of(struct runtime_names *names, uint32_t pid)
{
	union map_value *slot = map_slot(&names->jits, pid, 0);

	if (!slot->pointer)
		slot->pointer = HEAP_NEW(struct jit_names);
	return slot->pointer;
}

void runtime_names_begin_program(struct runtime_names *names, uint32_t pid, uint32_t parent_pid,
				 uint64_t time)
{
	struct jit_names *parent =
		parent_pid == pid ? NULL : map_get(&names->jits, parent_pid, 0).pointer;

	if (!parent && !map_get(&names->jits, pid, 0).pointer)
		return;

	struct jit_names *jit = jit_of(names, pid);

	jit->since = time;
	jit->parent = parent;
}

/* The last gap that began by this time, or zeros. */
static struct jit_gap gap_before(const struct jit_names *jit, uint64_t time)
{
	size_t count = count_up_to(jit->gaps.items, jit->gaps.count, sizeof(struct jit_gap), time);

	return count ? jit->gaps.items[count - 1] : (struct jit_gap){ 0 };
}

static void add_gap(struct jit_names *jit, const struct name_record *name)
{
	const struct jit_gap last = gap_before(jit, UINT64_MAX);
	uint64_t since = name->key ? max_u64(name->time, last.since) : last.since;

	if (!jit->gaps.count || since > last.since)
		*VECTOR_ADD(&jit->gaps) = (struct jit_gap){ max_u64(name->time, last.from), since };
}

void runtime_names_see(struct runtime_names *names, const struct perf_event_header *record,
		       uint64_t time)
{
	struct name_record name;

	if (record->type == RECORD_KSYMBOL)
		see_ksymbol(names, record, time);
	if (record->type != RECORD_NAME || !name_record_parse(record, &name))
		return;
	if (name.kind == NAME_KERNEL_SYMBOL)
		add_kernel_name(names, name);
	else if (name.kind == NAME_JIT_GAP)
		add_gap(jit_of(names, name.pid), &name);
	else if (name.kind == NAME_JIT_SYMBOL)
		add(names, &jit_of(names, name.pid)->table, &name, NULL);
}

static struct runtime_name find(struct name_table *table, uint64_t address, uint64_t since,
				uint64_t time)
{
	const struct named_range *range = name_table_find(table, address, since, time);

	return range ? (struct runtime_name){ range->name, range->module, range->start, range->time,
					      range->serial }
		     : (struct runtime_name){ 0 };
}

struct runtime_name kernel_name_recorded(struct runtime_names *names, uint64_t address,
					 uint64_t time)
{
	return find(&names->kernel, address, 0, time);
}

/*
 * The same kernel has other addresses after another boot, so the reference symbol gives the shift.
 */
static bool load_kallsyms(struct runtime_names *names, const char *path, bool same_boot)
{
	const struct mapping *kernel = names->mappings->kernel;

	kallsyms_read(&names->kallsyms, path);
	if (same_boot)
		return names->kallsyms.symbols.count;

	uint64_t reference =
		kallsyms_address_of(&names->kallsyms, names->mappings->kernel_reference);

	if (!reference || !kernel->offset) {
		kallsyms_free(&names->kallsyms);
		return false;
	}
	names->kallsyms_shift = reference - kernel->offset;
	return true;
}

static void find_kallsyms(struct runtime_names *names)
{
	const struct mapping *kernel = names->mappings->kernel;
	const struct build_id *id = kernel ? &kernel->module->build_id : NULL;
	bool same_boot = this_boot_recorded(names->mappings->catalog);
	char path[PATH_SIZE];

	if (!same_boot && id && id->size && perf_cache_path(path, id, "kallsyms") &&
	    load_kallsyms(names, path, false))
		return;
	if (same_boot || (id && (id->size ? this_kernel_has(id)
					  : this_release_recorded(names->mappings->catalog))))
		load_kallsyms(names, "/proc/kallsyms", same_boot);
}

struct runtime_name kernel_name_from_host(struct runtime_names *names, uint64_t address)
{
	if (!names->kallsyms_sought) {
		names->kallsyms_sought = true;
		find_kallsyms(names);
	}

	const struct kernel_symbol *symbol =
		kallsyms_find(&names->kallsyms, address + names->kallsyms_shift);

	/* Modules do not move with the kernel. */
	if (!symbol || (symbol->in_module && names->kallsyms_shift))
		return (struct runtime_name){ 0 };
	return (struct runtime_name){
		.name = names->kallsyms.text.items + symbol->name,
		.start = symbol->address - names->kallsyms_shift,
		.serial = KALLSYMS_SERIAL + (uint32_t)(symbol - names->kallsyms.symbols.items),
	};
}

/* A later line replaces an earlier one. */
static bool read_perf_map(struct runtime_names *names, uint32_t pid, const char *root)
{
	struct line_reader reader;
	char path[PATH_SIZE];

	if (!text_format(path, sizeof(path), "%s/tmp/perf-%u.map", root, pid))
		return false;

	int fd = file_open_regular(AT_FDCWD, path);

	if (fd < 0 || close(fd) || !line_reader_open(&reader, AT_FDCWD, path))
		return false;
	for (char *line; (line = line_reader_next(&reader));) {
		struct name_record name = { .pid = pid };

		if (jit_line_parse(line, &name))
			add(names, &jit_of(names, pid)->table, &name, NULL);
	}
	line_reader_close(&reader);
	return true;
}

static void find_perf_map(struct runtime_names *names, uint32_t pid)
{
	for (size_t i = 0; i < names->sysroots->count; i++) {
		if (read_perf_map(names, pid, names->sysroots->items[i]))
			return;
	}
	if (this_machine_recorded(names->mappings->catalog))
		read_perf_map(names, pid, "");
}

struct runtime_name jit_name(struct runtime_names *names, uint32_t pid, uint64_t address,
			     uint64_t time)
{
	struct jit_names *jit = jit_of(names, pid);
	struct runtime_name name = { 0 };

	if (!jit->file_sought && !jit->table.ranges.count)
		find_perf_map(names, pid);
	jit->file_sought = true;
	/* A name that the parent had at the fork is better than one that is still to come. */
	for (unsigned i = 0; jit && i < MAX_GENERATIONS; i++, jit = jit->parent) {
		const struct jit_gap gap = gap_before(jit, time);
		struct runtime_name found =
			find(&jit->table, address, max_u64(jit->since, gap.since), time);

		if (found.name && found.time <= time)
			return found;
		if (gap.from) /* a later name, or the parent's, may not be the one that is missing
			       */
			return (struct runtime_name){ 0 };
		if (!name.name)
			name = found;
		time = jit->since;
	}
	return name;
}
