#include "host/output/diff/compare/counterparts.h"

struct matching {
	struct map names_seen; /* by module and name; the resolver keeps one copy of each name */
	struct map labels;     /* by the build and the address that a function is first found at */
};

static bool same_build(struct module *a, struct module *b)
{
	return a == b ||
	       (module_image(a) && module_image(b) && module_build_key(a) == module_build_key(b));
}

/* Modules of one name that are all on both sides are different programs, and not two builds. */
static bool is_on_both_sides(const struct family *family, struct module *module)
{
	bool on_side[SIDE_COUNT] = { false };

	for (size_t i = 0; i < family->members.count; i++) {
		const struct family_member *member = &family->members.items[i];

		if (same_build(member->module, module)) {
			on_side[BEFORE] |= member->on_side[BEFORE];
			on_side[AFTER] |= member->on_side[AFTER];
		}
	}
	return on_side[BEFORE] && on_side[AFTER];
}

static bool has_stripped_member(const struct family *family)
{
	for (size_t i = 0; i < family->members.count; i++) {
		if (module_detail(family->members.items[i].module) == DETAIL_STRIPPED)
			return true;
	}
	return false;
}

static bool needs_matching(const struct family *family, const struct frame *frame)
{
	return family && family->members.count > 1 && !family_is_missing(family) &&
	       family->first->kind != MODULE_KERNEL && frame->function->label && frame->mapping &&
	       !frame->inlined && (!frame->function->name || has_stripped_member(family));
}

/* Whether the function would have had this name in `other`, had it been sampled there. */
static bool name_serves(const struct matching *matching, const struct frame *frame,
			struct module *other)
{
	const char *name = frame->function->name;

	return name && (module_detail(frame->mapping->module) == DETAIL_STRIPPED ||
			module_detail(other) != DETAIL_STRIPPED ||
			map_get(&matching->names_seen, (uintptr_t)other, (uintptr_t)name).number);
}

static const char *common_label(struct matching *matching, const struct family *family,
				const struct frame *frame)
{
	struct module *module = frame->mapping->module, *first = NULL;
	uint64_t start = frame->module_address - frame->symbol_offset, first_start = start;
	bool has_rivals = !is_on_both_sides(family, module);

	for (size_t i = 0; i < family->members.count; i++) {
		struct module *other = family->members.items[i].module;
		bool found = same_build(module, other);
		uint64_t there = start;

		if (!found && has_rivals && !is_on_both_sides(family, other)) {
			found = module_same_function(module, start, other, &there);
			if (!found && !name_serves(matching, frame, other))
				return NULL;
		}
		if (found && !first) {
			first = other;
			first_start = there;
		}
	}

	union map_value *label = map_slot(&matching->labels, (uintptr_t)first, first_start);

	if (!label->pointer)
		label->pointer = (void *)(uintptr_t)frame->function->label;
	return frame->function->name ? frame->function->name : label->pointer;
}

const char **counterparts_label(const struct run_set *runs, const struct families *families)
{
	const char **labels = heap_zeroed(runs->places.count + 1, sizeof(*labels));
	struct matching matching = { 0 };

	for (size_t place = 0; place < runs->places.count; place++) {
		const struct function *function = runs->places.items[place]->function;

		labels[place] = function->label;
		if (function->name)
			map_slot(&matching.names_seen, (uintptr_t)function->module,
				 (uintptr_t)function->name)
				->number = 1;
	}
	/* Those with names go first, so that their counterparts get the names. */
	for (int named = 1; named >= 0; named--) {
		for (size_t place = 0; place < runs->places.count; place++) {
			const struct frame *frame = runs->places.items[place];
			const struct family *family = families->by_place[place];

			if (!frame->function->name == !named && needs_matching(family, frame))
				labels[place] = common_label(&matching, family, frame);
		}
	}
	map_free(&matching.names_seen);
	map_free(&matching.labels);
	return labels;
}
