#include "device/kernel/fetch/plan.h"

#include <elf.h>

#include "base/heap.h"
#include "base/text.h"
#include "device/kernel/procfs.h"

struct fetch_plan *fetch_plan_create(const struct arch *arch, enum fetch_place place,
				     bool in_kernel)
{
	struct fetch_plan *plan = HEAP_NEW(struct fetch_plan);

	plan->arch = arch;
	plan->place = place;
	plan->in_kernel = in_kernel;
	return plan;
}

/* Makes `inner`, a whole expression, the root of `fetch`. */
static void graft(struct fetch *fetch, const struct fetch *inner)
{
	struct fetch outer = *fetch;

	*fetch = *inner;
	fetch->item = outer.item;
	fetch->depth += outer.depth;
	memcpy(fetch->offsets + inner->depth, outer.offsets, outer.depth * sizeof(*outer.offsets));
	if (outer.depth)
		return;
	if (!outer.typed || outer.item.size > inner->item.size || inner->item.width) {
		fetch->item.size = inner->item.size;
		fetch->item.shift = inner->item.shift;
		fetch->item.width = inner->item.width;
	}
}

static int bind_argument(const struct fetch_plan *plan, struct fetch *fetch, struct error *err)
{
	const struct arch *arch = plan->arch;
	size_t number = (size_t)fetch->number - 1;
	struct fetch argument = { .root = ROOT_REGISTER, .item.size = 8 };

	if (plan->place == AT_RETURN)
		return fail_usage(err,
				  "the arguments are gone at a return\nfetch them at the entry");
	if (plan->place == AT_SDT) {
		if (number >= plan->count || !plan->items[number].item.is_field ||
		    plan->items[number].depth > 2)
			return fail_usage(err, "this probe has no such argument");
		graft(fetch, &plan->items[number]);
		return 0;
	}
	if (plan->in_kernel && !arch->argument_count)
		return 0; /* x86's kernel has a convention of its own, and knows it */
	if (number < arch->argument_count) {
		argument.base = arch_register_by_perf(arch, arch->arguments[number]);
	} else {
		argument.base = arch_register_by_perf(arch, arch->sp);
		argument.depth = argument.safe_depth = 1;
		argument.offsets[0] = arch_argument_offset(arch, (unsigned)number);
	}
	fetch->typed = true;
	graft(fetch, &argument);
	return 0;
}

static uint64_t kernel_symbol(const char *name)
{
	struct kallsyms_entry entry = { 0 };
	struct line_reader symbols;
	const char *line;

	if (!line_reader_open(&symbols, procfs(), "kallsyms"))
		return 0;
	while ((line = line_reader_next(&symbols))) {
		const char *rest =
			kallsyms_parse(line, &entry) ? text_after(entry.name, name) : NULL;

		if (rest && (!*rest || *rest == '\t'))
			break;
	}
	line_reader_close(&symbols);
	return line ? entry.address : 0;
}

static bool is_loaded(const struct binary *binary, uint64_t address, size_t size)
{
	struct elf_segment segment;

	for (unsigned i = 0; elf_file_segment(&binary->elf, i, &segment); i++) {
		if (segment.type == PT_LOAD && address >= segment.address &&
		    address - segment.address + size <= segment.memory_size)
			return true;
	}
	return false;
}

static int bind_global_of(const struct binary *binary, const char *name, struct fetch *fetch,
			  struct error *err)
{
	struct binary_symbol found[2];
	size_t count = 1;

	if (text_after(name, "0x"))
		found->address = strtoull(name, NULL, 16) + binary->shift;
	else
		count = binary_find_symbols(binary, name, false, found, COUNT_OF(found));
	if (count != 1)
		return fail(err,
			    "%s has %s variable '%s'\n"
			    "give @BINARY:SYMBOL, or @0xADDRESS as `nm` has it before stripping",
			    binary->path, count ? "more than one" : "no", name);
	fetch->number = found->address - binary_origin(binary);
	fetch->file = (struct fetch_file){ binary->inode, binary->build_id };
	fetch->in_kernel = false;
	fetch->safe_depth =
		is_loaded(binary, found->address + (uint64_t)fetch->offsets[0],
			  fetch->depth > 1 ? binary->arch->word_size : fetch->item.size);
	return 0;
}

static int bind_global(const struct fetch_plan *plan, const struct binary *binary,
		       const struct fetch_global *global, struct fetch *fetch, struct error *err)
{
	struct binary named;

	if (global->binary[0]) {
		if (binary_open(&named, global->binary, err))
			return -1;

		int result = bind_global_of(&named, global->symbol, fetch, err);

		binary_close(&named);
		return result;
	}
	if (!binary)
		fail(err, "the kernel shows no variable '%s'\ngive @BINARY:SYMBOL for a program's",
		     global->symbol);
	else if (!bind_global_of(binary, global->symbol, fetch, err))
		return 0;
	else if (plan->place != AT_SAMPLE)
		return -1;
	fetch->root = ROOT_CONSTANT;
	fetch->in_kernel = true;
	fetch->number = kernel_symbol(global->symbol);
	return fetch->number ? 0 : -1;
}

static int bind(const struct fetch_plan *plan, const struct binary *binary,
		const struct fetch_global *global, struct fetch *fetch, struct error *err)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct fetch_item *other = &plan->items[i].item;

		if (!other->is_field && text_equal(other->name, fetch->item.name))
			return fail_usage(err, "two values have this name\nrename one");
	}
	if (plan->count == FETCH_MAX_ITEMS)
		return fail_usage(err, "more than %d values for one event\nfetch fewer",
				  FETCH_MAX_ITEMS);
	fetch->in_kernel = plan->in_kernel;
	if (fetch->root == ROOT_GLOBAL)
		return bind_global(plan, binary, global, fetch, err);
	if (fetch->root == ROOT_ARGUMENT && bind_argument(plan, fetch, err))
		return -1;
	fetch->in_kernel = plan->in_kernel;
	if (fetch->root != ROOT_RETURN_VALUE)
		return 0;
	fetch->root = ROOT_REGISTER;
	fetch->base = arch_register_by_perf(plan->arch, plan->arch->return_value);
	if (plan->place != AT_RETURN)
		return fail_usage(err, "$retval exists only at a return\nprobe FUNCTION%%return");
	return 0;
}

int fetch_plan_add(struct fetch_plan **plan, const char *text, bool is_field,
		   const struct binary *binary, struct error *err)
{
	struct fetch_global global;
	struct fetch fetch;
	size_t count = (*plan)->count;

	if (fetch_parse(text, (*plan)->arch, &fetch, &global, err))
		return -1;
	if (bind(*plan, binary, &global, &fetch, err)) {
		error_prefix(err, "%s", text);
		return -1;
	}
	fetch.item.is_field = is_field;
	fetch.item.source = fetch.root == ROOT_UNKNOWN ? SOURCE_NONE : SOURCE_APPENDED;
	/* The compiler vouches for an operand's address. */
	if (is_field)
		fetch.safe_depth = fetch.depth;
	*plan = heap_resize(*plan, 1, sizeof(**plan) + (count + 1) * sizeof(fetch));
	(*plan)->items[(*plan)->count++] = fetch;
	return 0;
}

struct bytes fetch_plan_layout(const struct fetch_plan *plan, uint8_t *room)
{
	struct builder out = builder_over(room, FETCH_LAYOUT_MAX_SIZE);

	builder_u8(&out, FETCH_LAYOUT_VERSION);
	builder_u8(&out, plan->place == AT_SAMPLE ? FETCH_AT_SAMPLE
			 : plan->in_kernel	  ? FETCH_AT_KPROBE
						  : FETCH_AT_UPROBE);
	for (size_t i = 0; i < plan->count; i++) {
		struct fetch_item item = plan->items[i].item;

		item.shift = 0; /* a bit field is stored without its neighbours */
		fetch_item_build(&out, &item);
	}
	return (struct bytes){ room, out.size };
}

void fetch_plans_describe(const struct event_list *list, bool of_probes, struct sink *sink,
			  struct record_buffer *buffer)
{
	uint8_t room[FETCH_LAYOUT_MAX_SIZE];
	struct error ignored;

	for (const struct event_spec *spec = list->events; spec < list->events + list->count;
	     spec++) {
		if (spec->fetches && (spec->fetches->place != AT_SAMPLE) == of_probes)
			sink_put_blob(sink, buffer, BLOB_FETCH_LAYOUT, spec->index, "",
				      fetch_plan_layout(spec->fetches, room), &ignored);
	}
}
