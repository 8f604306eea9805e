/*
 * The names that a stream has for kernel code. The kernel's own hold throughout. Other code comes
 * and goes: the kernel announces some of it in ksymbol records, and the recorder sights the rest.
 */
#include "base/sort.h"
#include "base/text.h"
#include "format/kernel_code.h"
#include "host/resolve/naming/runtime_names.h"

#define BPF_MODULE "[bpf]"
#define ANY_GROUP KERNEL_GROUPS
#define CACHE_SIZE 1024

struct change_span {
	uint64_t from;
	uint64_t to;
};

struct kernel_names {
	bool has_symbols;
	struct map seen; /* so that a repeated record adds nothing */
	struct name_table fixed;
	struct name_table open_ended; /* with their start for a time, so that the nearest wins */
	struct name_table sighted;
	struct name_table announced; /* those without a name tell of an end */
	VECTOR(struct change_span) changes[KERNEL_GROUPS + 1]; /* each sorted */

	struct cached_name {
		uint64_t address;
		struct runtime_name name;
	} cache[CACHE_SIZE]; /* of `fixed`; a collision evicts */
};

void kernel_names_free(struct kernel_names *kernel)
{
	if (!kernel)
		return;
	map_free(&kernel->seen);
	name_table_free(&kernel->fixed);
	name_table_free(&kernel->open_ended);
	name_table_free(&kernel->sighted);
	name_table_free(&kernel->announced);
	for (size_t i = 0; i < COUNT_OF(kernel->changes); i++)
		free(kernel->changes[i].items);
	free(kernel);
}

static struct kernel_names *kernel_of(struct runtime_names *names)
{
	if (!names->kernel)
		names->kernel = HEAP_NEW(struct kernel_names);
	return names->kernel;
}

/*
 * What kallsyms gives as the module of code that the kernel generates, or NULL for other code. Its
 * own functions may start with "bpf_" too.
 */
static const char *maker_of(const char *name)
{
	const char *tag = text_after(name, "bpf_prog_");
	const char *number = text_after(name, "bpf_trampoline_");

	if ((tag && strspn(tag, "0123456789abcdef") == 16) ||
	    (number && strspn(number, "0123456789")) || text_equal(name, "bpf_dispatcher_xdp"))
		return BPF_MODULE;
	if (text_equal(name, "kprobe_insn_page") || text_equal(name, "kprobe_optinsn_page"))
		return "[__builtin__kprobes]";
	return text_equal(name, "ftrace_trampoline") ? "[__builtin__ftrace]" : NULL;
}

static struct named_range range_of(struct runtime_names *names, struct name_record name)
{
	const char *tab = strchr(name.text, '\t');
	char bare[1024];

	text_copy_part(bare, sizeof(bare), name.text, strcspn(name.text, "\t"));
	name.text = bare;

	struct named_range range = runtime_range_of(names, &name);

	range.module = tab ? string_pool_add(&names->strings, tab + 1) : maker_of(bare);
	return range;
}

static void add_symbol(struct runtime_names *names, const struct name_record *name)
{
	struct kernel_names *kernel = kernel_of(names);
	struct named_range range = range_of(names, *name);

	if (!range.module)
		range.time = 0;

	const uint64_t rest[] = { range.time, range.end, (uintptr_t)range.name };

	kernel->has_symbols = true;
	if (map_slot(&kernel->seen, range.start, hash_bytes(rest, sizeof(rest)))->number++)
		return;
	if (name->size == NAME_UNKNOWN_SIZE) {
		range.time = range.start;
		name_table_add(&kernel->open_ended, range);
	} else {
		name_table_add(range.module ? &kernel->sighted : &kernel->fixed, range);
	}
}

/* The last change of a group that began before `time`, or zeros. */
static struct change_span change_before(const struct kernel_names *kernel, unsigned group,
					uint64_t time)
{
	const struct change_span *items = kernel->changes[group].items;
	size_t count =
		time ? count_up_to(items, kernel->changes[group].count, sizeof(*items), time - 1)
		     : 0;

	return count ? items[count - 1] : (struct change_span){ 0 };
}

static void add_change(struct kernel_names *kernel, const struct name_record *name)
{
	for (unsigned group = 0; group <= ANY_GROUP; group++) {
		const struct change_span last = change_before(kernel, group, UINT64_MAX);

		if ((group == ANY_GROUP || name->key & bit(group)) &&
		    name->time + name->size > last.to)
			*VECTOR_ADD(&kernel->changes[group]) =
				(struct change_span){ max_u64(name->time, last.from),
						      name->time + name->size };
	}
}

void kernel_names_see_name(struct runtime_names *names, const struct name_record *name)
{
	if (name->kind == NAME_KERNEL_CHANGE)
		add_change(kernel_of(names), name);
	else
		add_symbol(names, name);
}

void kernel_names_see_ksymbol(struct runtime_names *names, const struct perf_event_header *record,
			      uint64_t time)
{
	struct cursor in = record_body(record);
	struct name_record name = { .time = time, .key = cursor_u64(&in) };

	name.size = cursor_u32(&in);
	cursor_u16(&in); /* its type */

	uint16_t flags = cursor_u16(&in);

	name.text = cursor_string(&in);
	if (cursor_overran(&in))
		return;
	if (flags & KSYMBOL_UNREGISTER)
		name.text = "";
	name_table_add(&kernel_of(names)->announced, range_of(names, name));
}

/*
 * Whether code that was sighted was also there at `time`. A module has had its addresses since it
 * came, which is a change of its own group. In all other cases any change counts: a module gives up
 * the code that initialized it, the coming of a BPF program is no change, and the end of a symbol
 * from kallsyms is a guess that may reach into what has gone.
 */
static bool was_there(const struct kernel_names *kernel, const struct named_range *sighting,
		      uint64_t address, uint64_t time)
{
	if (!sighting->serial || !sighting->module)
		return sighting->serial;

	const char *module = sighting->module;
	bool is_module = module[0] == '[' && !text_equal(module, BPF_MODULE) &&
			 !text_after(module, "[__builtin__");
	unsigned group =
		is_module && time < sighting->time && address - sighting->start < KERNEL_GUARD_SIZE
			? kernel_module_group(module + 1)
			: ANY_GROUP;

	return change_before(kernel, group, max_u64(sighting->time, time)).to <=
	       min_u64(sighting->time, time);
}

/* Whether a sighting shows that announced code has gone, unknown to a recording of chosen tasks. */
static bool disproves(const struct kernel_names *kernel, const struct named_range *sighting,
		      const struct named_range *announced, uint64_t address)
{
	return sighting->time > announced->time && sighting->name != announced->name &&
	       was_there(kernel, sighting, address, sighting->time);
}

static struct named_range find_passing_code(struct kernel_names *kernel, uint64_t address,
					    uint64_t time)
{
	const struct named_range told = name_table_at(&kernel->announced, address, time);
	const struct named_range next = name_table_after(&kernel->announced, address, time);
	const struct named_range earlier = name_table_at(&kernel->sighted, address, time);
	const struct named_range later = name_table_after(&kernel->sighted, address, time);
	struct named_range sighted = { 0 };

	/* No announcement may stand between a sighting and the time. */
	if (was_there(kernel, &earlier, address, time) &&
	    (earlier.time ? earlier.time > told.time : !told.serial && !next.name))
		sighted = earlier;
	else if (was_there(kernel, &later, address, time) &&
		 (!next.serial || later.time < next.time))
		sighted = later;
	if (told.name && !disproves(kernel, &earlier, &told, address) &&
	    !disproves(kernel, &sighted, &told, address))
		return told;
	if (sighted.serial || told.serial)
		return sighted;
	sighted = name_table_at(&kernel->open_ended, address, address);
	sighted.time = 0;
	return was_there(kernel, &sighted, address, time) ? sighted : (struct named_range){ 0 };
}

struct runtime_name kernel_name_recorded(struct runtime_names *names, uint64_t address,
					 uint64_t time)
{
	struct kernel_names *kernel = names->kernel;

	if (!kernel)
		return (struct runtime_name){ 0 };

	struct cached_name *cached = &kernel->cache[hash_u64(address) % CACHE_SIZE];

	if (cached->address != address || !cached->name.name)
		*cached = (struct cached_name){ address, runtime_name_of(name_table_at(
								 &kernel->fixed, address, 0)) };
	return cached->name.name ? cached->name
				 : runtime_name_of(find_passing_code(kernel, address, time));
}

bool kernel_mapping_is_stale(const struct runtime_names *names, const struct mapping *mapping,
			     uint64_t address, uint64_t time)
{
	struct kernel_names *kernel = names->kernel;
	const char *path = mapping->module->path;

	if (!kernel || mapping == names->mappings->kernel)
		return false;
	return name_table_at(&kernel->announced, address, time).serial ||
	       (path[0] == '[' && change_before(kernel, kernel_module_group(path + 1), time).to);
}

bool kernel_names_were_recorded(const struct runtime_names *names)
{
	return names->kernel && names->kernel->has_symbols;
}
