#include "host/resolve/naming/namer.h"

#include "base/text.h"
#include "host/module/module_dwarf.h"

#define NEEDS_NAMES (NEEDS_SYMBOLS | NEEDS_INLINES | NEEDS_LINES)

/* All that a site's frames depend on. */
struct site_request {
	struct unwound_frame frame;
	bool kernel;
	struct runtime_name name;
	uint32_t pid;
};

/* What the module's files say about the address of a request. */
struct findings {
	uint64_t module_address;
	const char *symbol;
	const struct function *unnamed; /* in place of a symbol */
	uint64_t symbol_offset;
	bool lacks_files;
	size_t count;
	struct source_place places[SOURCE_MAX_PLACES];
};

void namer_free(struct namer *namer)
{
	map_free(&namer->sites);
}

/*
 * A call may be a function's last instruction, so a return address is looked up by the byte before
 * it.
 */
static uint64_t look_up_address(const struct unwound_frame *frame)
{
	return frame->address - frame->after_call;
}

static void consult_files(struct namer *namer, const struct site_request *request,
			  struct findings *found)
{
	struct mapping *mapping = request->frame.mapping;
	struct module *module = mapping->module;
	uint64_t linked, start;

	if (!mapping_link_address(mapping, look_up_address(&request->frame), &linked)) {
		found->lacks_files = !request->name.name &&
				     ((!request->kernel && module->kind != MODULE_ANONYMOUS) ||
				      (namer->needs & NEEDS_NAMES));
		return;
	}
	found->module_address = linked + request->frame.after_call;
	found->lacks_files = !request->kernel && module_lacks_code(module);
	if (!(namer->needs & NEEDS_NAMES))
		return;

	const struct symbol *symbol = request->name.name ? NULL : module_symbol_at(module, linked);

	if (symbol) {
		found->symbol = symbol->name;
		found->symbol_offset = found->module_address - symbol->address;
	} else if (!request->name.name && module_function_start(module, linked, &start)) {
		found->unnamed = frame_store_unnamed(namer->store, module, start);
		found->symbol_offset = found->module_address - start;
	}
	if (namer->needs & (NEEDS_INLINES | NEEDS_LINES))
		found->count = module_source_at(module, linked, namer->needs & NEEDS_INLINES,
						namer->needs & NEEDS_LINES, found->places);
}

/* The host's file has more to tell, unless it may be another build and disagrees with the list. */
static void consult_list(struct namer *namer, const struct site_request *request,
			 struct findings *found)
{
	const struct unwound_frame *frame = &request->frame;
	struct listed_symbol listed =
		listed_symbols_find(&namer->names->listed, frame->mapping, look_up_address(frame));
	uint64_t offset = listed.offset + frame->after_call;

	if (!listed.name || (request->name.name && !request->kernel))
		return;
	if (found->symbol && !request->name.name) {
		if (module_is_identified(frame->mapping->module) || found->symbol_offset == offset)
			return;
		found->count = 0;
	}
	found->module_address = listed.link_address + frame->after_call;
	found->symbol = listed.name;
	found->symbol_offset = offset;
	found->unnamed = NULL;
	found->lacks_files = false;
}

static void investigate(struct namer *namer, const struct site_request *request,
			struct findings *found)
{
	const struct mapping *mapping = request->frame.mapping;
	enum module_kind kind = mapping ? mapping->module->kind : MODULE_ANONYMOUS;
	uint64_t address = request->frame.address;

	found->module_address = kind == MODULE_FILE || kind == MODULE_VDSO
					? address - mapping->start + mapping->offset
					: address;
	found->symbol = request->name.name;
	found->unnamed = NULL;
	found->symbol_offset = request->name.name ? address - request->name.start : 0;
	found->lacks_files = false;
	found->count = 0;
	if (mapping && (namer->needs & (NEEDS_STACKS | NEEDS_NAMES))) {
		consult_files(namer, request, found);
		consult_list(namer, request, found);
	}
	if (!found->count)
		found->places[found->count++] = (struct source_place){ 0 };
	if (request->name.name || (found->symbol && !found->places[found->count - 1].is_twin))
		found->places[found->count - 1].function = found->symbol;
}

/* perf's name for a JIT's code, by which scripts recognize it. */
static struct module *jit_module(struct namer *namer, uint32_t pid)
{
	char path[32];

	text_format(path, sizeof(path), "/tmp/perf-%u.map", pid);
	return module_set_get(namer->mappings->modules,
			      &(struct module_identity){ .kind = MODULE_ANONYMOUS, .path = path });
}

/* Mappings miss a kernel module that is loaded later, and only guess where one's code ends. */
static const struct module *kernel_module(struct namer *namer, const struct module *mapped,
					  const char *name)
{
	if (text_equal(mapped->path, name))
		return mapped;
	return module_set_get(namer->mappings->modules,
			      &(struct module_identity){ .kind = MODULE_KERNEL, .path = name });
}

static const struct named_site *create_site(struct namer *namer, const struct site_request *request)
{
	struct mapping *mapping = request->frame.mapping;
	const struct module *module = mapping ? mapping->module : NULL;
	bool jit = request->name.name && !request->kernel;
	struct findings found;

	investigate(namer, request, &found);
	if (jit)
		module = jit_module(namer, request->pid);
	else if (module && request->name.module)
		module = kernel_module(namer, module, request->name.module);

	struct named_site *site = frame_store_site(namer->store, found.count);

	site->lacks_files = found.lacks_files;
	for (size_t i = 0; i < found.count; i++) {
		const struct source_place *place = &found.places[i];
		const struct function *function =
			found.unnamed && !place->function
				? found.unnamed
				: frame_store_function(namer->store, module, place->function, jit);

		site->frames[i] = (struct frame){
			.id = site->frames[i].id,
			.address = request->frame.address,
			.module_address = found.module_address,
			.symbol_offset = found.symbol_offset,
			.function = function,
			.mapping = mapping,
			.file = place->file,
			.line = place->line,
			.kernel = request->kernel,
			.inlined = i + 1 < found.count,
			.guessed = request->frame.guessed,
			.after_call = request->frame.after_call,
		};
	}
	return site;
}

static const struct named_site *get_site(struct namer *namer, const struct site_request *request)
{
	const struct unwound_frame *frame = &request->frame;
	uint64_t key = (uint64_t)mapping_serial(frame->mapping) << 34 |
		       (uint64_t)request->name.serial << 3 | (uint64_t)request->kernel << 2 |
		       (uint64_t)frame->guessed << 1 | frame->after_call;
	union map_value *slot = map_slot(&namer->sites, frame->address, key);

	if (!slot->pointer)
		slot->pointer = (void *)(uintptr_t)create_site(namer, request);
	return slot->pointer;
}

/* Some JITs keep their code in a file that is no ELF file, such as a memfd. */
bool namer_may_rename(const struct namer *namer, struct mapping *mapping)
{
	return (namer->needs & NEEDS_NAMES) &&
	       (!mapping || (!mapping->bias_known && !module_layout_image(mapping->module)));
}

const struct named_site *namer_user_site(struct namer *namer, uint32_t pid,
					 const struct unwound_frame *frame)
{
	struct site_request request = { .frame = *frame, .pid = pid };

	if (namer_may_rename(namer, frame->mapping))
		request.name = jit_name(namer->names, pid, look_up_address(frame), namer->now);
	return get_site(namer, &request);
}

static struct runtime_name kernel_name(struct namer *namer, struct unwound_frame *frame)
{
	uint64_t address = look_up_address(frame), linked;
	struct runtime_name name = kernel_name_recorded(namer->names, address, namer->now);

	if (!name.name && frame->after_call)
		name = kernel_name_recorded(namer->names, frame->address, namer->now);
	if (!name.module &&
	    kernel_mapping_is_stale(namer->names, frame->mapping, address, namer->now)) {
		frame->mapping = mappings_kernel_fallback(namer->mappings);
		return name;
	}
	if (name.name || (mapping_link_address(frame->mapping, address, &linked) &&
			  module_symbol_at(frame->mapping->module, linked)))
		return name;
	return kernel_name_from_host(namer->names, address);
}

const struct named_site *namer_kernel_site(struct namer *namer, uint64_t address, bool after_call)
{
	struct site_request request = {
		.frame = { address, address_space_find(namer->kernel_space, address), after_call },
		.kernel = true,
	};

	if (!request.frame.mapping)
		request.frame.mapping = mappings_kernel_fallback(namer->mappings);
	if (namer->needs & NEEDS_NAMES)
		request.name = kernel_name(namer, &request.frame);
	return get_site(namer, &request);
}
