#include "host/output/annotate/listing.h"

#include <inttypes.h>

#include "base/sort.h"
#include "host/module/module_code.h"
#include "host/module/module_dwarf.h"
#include "host/output/annotate/listing_source.h"
#include "host/output/common/labels.h"
#include "host/resolve/naming/demangle.h"

/* A frame, by the function that has its code. That is another one where the frame is inlined. */
struct sighting {
	uint64_t start;
	uint64_t address;
	const struct frame *frame;
};

struct lister {
	struct listing *listing;
	struct module *module;	  /* NULL unless the addresses are those of its files */
	struct map names;	  /* by a mangled name's address, the one to show */
	struct map lines;	  /* by file and number, an index plus 1 */
	struct map places;	  /* likewise, by line, outer place and function */
	VECTOR(uint64_t) targets; /* of each instruction, or 0 */
	size_t unknown;		  /* instructions that could not be spelled */
	size_t own_bodies;	  /* that are not just where the function is inlined */
	bool lacks_code;
	bool set_is_guessed;

	/* Of the function that is being read. */
	bool takes_all; /* or else only what is inlined from the listed one */
	const char *name;
	bool is_in_stretch;
};

/* A return address is past its call. */
static uint64_t address_of(const struct frame *frame)
{
	return frame->module_address - frame->after_call;
}

static const char *shown_name(struct lister *lister, const char *mangled)
{
	if (!mangled)
		return NULL;

	union map_value *slot = map_slot(&lister->names, (uintptr_t)mangled, 0);

	if (!slot->pointer)
		slot->pointer =
			(void *)(uintptr_t)display_name(&lister->listing->strings, mangled, true);
	return slot->pointer;
}

static bool is_listed(struct lister *lister, const char *mangled)
{
	const char *listed = lister->listing->function->mangled_name;

	return mangled && listed && shown_name(lister, mangled) == shown_name(lister, listed);
}

/* Line 0 is code that the compiler cannot put down to one line. */
static uint32_t add_line(struct lister *lister, const struct source_place *place)
{
	struct listing *listing = lister->listing;

	if (!place->file || !place->line)
		return LISTING_NONE;

	union map_value *slot = map_slot(&lister->lines, (uintptr_t)place->file, place->line);

	if (!slot->number) {
		*VECTOR_ADD(&listing->lines) =
			(struct listing_line){ place->file, place->line, .has_code = true };
		slot->number = listing->lines.count;
	}
	return (uint32_t)slot->number - 1;
}

/* Takes places with the innermost first, and gives the index of that one. */
static uint32_t add_places(struct lister *lister, const struct source_place *places, size_t count)
{
	struct listing *listing = lister->listing;
	uint32_t outer = LISTING_NONE;

	while (count--) {
		struct listing_place place = { add_line(lister, &places[count]), outer,
					       shown_name(lister, places[count].function) };
		union map_value *slot =
			map_slot(&lister->places, (uint64_t)place.line << 32 | outer,
				 (uintptr_t)place.function);

		if (!slot->number) {
			*VECTOR_ADD(&listing->places) = place;
			slot->number = listing->places.count;
		}
		outer = (uint32_t)slot->number - 1;
	}
	return outer;
}

static const char *variable_at(struct lister *lister, uint64_t address)
{
	const struct symbol *symbol =
		address ? module_data_symbol_at(lister->module, address) : NULL;

	return symbol ? shown_name(lister, symbol->name) : NULL;
}

static void take_item(void *context, const struct disassembled *item)
{
	struct lister *lister = context;
	struct listing *listing = lister->listing;
	struct source_place places[SOURCE_MAX_PLACES];
	size_t count =
		lister->module && !item->is_data
			? module_source_peek(lister->module, item->address, true, true, places)
			: 0;
	bool belongs = lister->takes_all || !item->bytes.size ||
		       (item->is_delay_slot && lister->is_in_stretch);

	for (size_t i = 0; i < count && !belongs; i++)
		belongs = is_listed(lister, places[i].function);
	if (listing->instructions.count &&
	    item->address <= listing->instructions.items[listing->instructions.count - 1].address)
		belongs = false; /* its symbol lies within another of the same name */
	if (belongs) {
		*VECTOR_ADD(&lister->targets) = item->goes_to;
		*VECTOR_ADD(&listing->instructions) = (struct listing_instruction){
			.address = item->address,
			.bytes = item->bytes,
			.text = string_pool_add(&listing->strings, item->text),
			.comment = variable_at(lister, item->reads),
			.starts = lister->is_in_stretch ? NULL : lister->name,
			.place = add_places(lister, places, count),
			.jumps_to = LISTING_NONE,
			.is_delay_slot = item->is_delay_slot && lister->is_in_stretch,
		};
		lister->set_is_guessed |= item->set_is_guessed;
		lister->unknown += item->is_unknown;
	}
	lister->is_in_stretch = belongs;
}

struct module *listing_module_of(const struct frame *frame)
{
	struct mapping *mapping = (struct mapping *)(uintptr_t)frame->mapping;
	uint64_t linked;

	return mapping && mapping->module == frame->function->module &&
			       mapping_link_address(mapping, frame->address - frame->after_call,
						    &linked) &&
			       linked == address_of(frame)
		       ? mapping->module
		       : NULL;
}

/* The frames of one address lie together, and the last is not inlined. */
static const struct function *function_with_code(const struct frame *frame)
{
	while (frame->inlined)
		frame++;
	return frame->function;
}

/* Takes the sightings in one function's code, sorted by address. */
static void add_body(struct lister *lister, const struct sighting *seen, size_t count)
{
	struct listing *listing = lister->listing;
	const struct function *owner = function_with_code(seen->frame);
	struct label_buffer buffer;

	lister->module = listing_module_of(seen->frame);
	lister->name = string_pool_add(&listing->strings, function_label(owner, &buffer));
	lister->takes_all = owner == listing->function;
	lister->own_bodies += lister->takes_all;
	lister->is_in_stretch = false;
	if (lister->module && owner->label &&
	    module_disassemble(lister->module, seen->start, seen[count - 1].address, take_item,
			       lister))
		return;
	lister->lacks_code = true;
	for (size_t i = 0; i < count; i++) {
		if (!i || seen[i].address != seen[i - 1].address)
			take_item(lister, &(struct disassembled){ seen[i].address, .text = "" });
	}
}

static uint32_t index_at(const struct listing *listing, uint64_t address)
{
	const struct listing_instruction *items = listing->instructions.items;
	size_t count = count_up_to(items, listing->instructions.count, sizeof(*items), address);

	return count && address - items[count - 1].address <
				       max_size(items[count - 1].bytes.size, 1)
		       ? (uint32_t)count - 1
		       : LISTING_NONE;
}

static const char *name_of_address(struct lister *lister, uint64_t address)
{
	const struct symbol *symbol = module_symbol_at(lister->module, address);
	char text[sizeof(struct label_buffer)];
	uint64_t start;

	if (symbol) {
		start = symbol->address;
		text_copy(text, sizeof(text), shown_name(lister, symbol->name));
	} else if (module_function_start(lister->module, address, &start)) {
		text_format(text, sizeof(text), "%s+0x%" PRIx64, module_label(lister->module),
			    start);
	} else {
		return NULL;
	}
	if (address != start)
		text_format(text + strlen(text), sizeof(text) - strlen(text), "+0x%" PRIx64,
			    address - start);
	return string_pool_add(&lister->listing->strings, text);
}

static void link_jumps(struct lister *lister)
{
	struct listing *listing = lister->listing;
	struct listing_instruction *items = listing->instructions.items;

	for (size_t i = 0; i < lister->targets.count; i++) {
		uint64_t target = lister->targets.items[i];
		uint32_t index = target ? index_at(listing, target) : LISTING_NONE;

		if (index != LISTING_NONE) {
			items[i].jumps_to = index;
			items[index].is_jump_target = true;
		}
		if (target && lister->module && (index == LISTING_NONE || items[index].starts))
			items[i].comment = name_of_address(lister, target);
	}
}

static const char *why_no_code(const struct lister *lister)
{
	const struct function *function = lister->listing->function;

	if (!function->module || function->module->kind == MODULE_ANONYMOUS)
		return "generated code is not recorded";
	if (function->module->kind == MODULE_KERNEL)
		return text_after(function->module->path, "[kernel.")
			       ? "the kernel's code is not on this host; give --vmlinux"
			       : "perflet reads no code of kernel modules or BPF programs";
	if (!function->label && lister->module)
		return "no function is known to be there";
	return "the module's code is not on this host; give --sysroot";
}

static void note_gaps(const struct lister *lister)
{
	struct listing *listing = lister->listing;
	const struct module *module = listing->function->module;
	bool is_kernel = module && module->kind == MODULE_KERNEL;

	if (lister->lacks_code)
		listing_note(listing, "only the sampled addresses are shown: %s",
			     why_no_code(lister));
	else if (!listing->lines.count)
		listing_note(listing, "%s has no lines for this code; %sgive --debug-dir",
			     module_label(module),
			     module->kind == MODULE_FILE ? "build it with -g, or " : "");
	if (is_kernel && !lister->lacks_code)
		listing_note(
			listing,
			"this is the code as it was built; the kernel patches some as it runs");
	if (lister->own_bodies > 1)
		listing_note(listing,
			     "%zu functions have this name, and are shown together; "
			     "%s+0xADDRESS of a first instruction names one",
			     lister->own_bodies, module_label(module));
	if (lister->set_is_guessed)
		listing_note(
			listing,
			"no symbol tells the instruction set, so it is guessed; give --debug-dir");
	if (lister->unknown)
		listing_note(listing,
			     "capstone lacks %zu of the instructions, which are shown as bytes",
			     lister->unknown);
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return a->start != b->start ? compare_u64(a->start, b->start)
				    : compare_u64(a->address, b->address);
}

struct listing *listing_make(const struct function *function, const struct frame *const *frames,
			     size_t count, struct source_files *sources)
{
	struct lister lister = { .listing = HEAP_NEW(struct listing) };
	struct sighting *seen = heap_zeroed(count + 1, sizeof(*seen));
	struct listing *listing = lister.listing;

	listing->function = function;
	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = frames[i];
		bool has_start = listing_module_of(frame) && function_with_code(frame)->label;

		seen[i] =
			(struct sighting){ has_start ? frame->module_address - frame->symbol_offset
						     : 0,
					   address_of(frame), frame };
	}
	qsort(seen, count, sizeof(*seen), compare_sightings);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && seen[end].start == seen[first].start)
			end++;
		add_body(&lister, seen + first, end - first);
	}
	link_jumps(&lister);
	note_gaps(&lister);
	listing_add_source(listing, sources,
			   lister.module ? module_debug_image(lister.module) : NULL);
	map_free(&lister.names);
	map_free(&lister.lines);
	map_free(&lister.places);
	free(lister.targets.items);
	free(seen);
	return listing;
}

void listing_free(struct listing *listing)
{
	if (!listing)
		return;
	free(listing->instructions.items);
	free(listing->lines.items);
	free(listing->places.items);
	free(listing->notes.items);
	string_pool_free(&listing->strings);
	free(listing);
}

uint32_t listing_find(const struct listing *listing, const struct frame *frame)
{
	uint32_t index = index_at(listing, address_of(frame));

	return index != LISTING_NONE && frame->after_call &&
			       listing->instructions.items[index].is_delay_slot
		       ? index - 1
		       : index;
}
