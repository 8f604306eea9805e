#include "host/output/diff/compare/families.h"

#include <ctype.h>

#include "base/text.h"
#include "host/resolve/mappings/mappings.h"

/* A program that is on fewer of its side's stacks is not taken for the main one. */
#define MAIN_PROGRAM_SHARE 0.1

enum evidence {
	SEEN_KNOWN = 1,
	SEEN_BLANK = 2,
};

static bool is_file(const struct module *module)
{
	return module->kind == MODULE_FILE || module->kind == MODULE_VDSO;
}

/* No file has a name with a slash. The kernel's own pages, such as [vectors], are anonymous too. */
static const char *family_name(const struct module *module)
{
	if (module->kind == MODULE_KERNEL)
		return "/kernel";
	if (module->kind == MODULE_ANONYMOUS && module->path[0] != '[')
		return "/generated";
	return module_label(module);
}

static void sort_places(struct families *families, const struct run_set *runs)
{
	struct string_pool names = { 0 };

	families->by_place = heap_zeroed(runs->places.count + 1, sizeof(struct family *));
	for (size_t place = 0; place < runs->places.count; place++) {
		const struct module *module = runs->places.items[place]->function->module;

		if (!module || !module->path)
			continue;

		uint32_t number = string_pool_number(&names, family_name(module));

		if (number == families->list.count) {
			struct family *family = *VECTOR_ADD(&families->list) =
				HEAP_NEW(struct family);

			family->first = module;
			family->evidence = heap_zeroed(run_count(&runs->counts), 1);
		}
		families->by_place[place] = families->list.items[number];
	}
	string_pool_free(&names);
}

static void note_member(struct family *family, struct module *module, enum side side)
{
	size_t i = 0;

	while (i < family->members.count && family->members.items[i].module != module)
		i++;
	if (i == family->members.count)
		*VECTOR_ADD(&family->members) = (struct family_member){ .module = module };
	family->members.items[i].on_side[side] = true;
}

static void note_frame(struct family *family, const struct frame *frame, uint32_t run,
		       enum side side)
{
	struct module *mapped = frame->mapping ? frame->mapping->module : NULL;
	bool in_file = mapped == frame->function->module && mapped && is_file(mapped);
	bool known = frame->function->label || (in_file && module_layout_image(mapped));

	family->evidence[run] |= known ? SEEN_KNOWN : SEEN_BLANK;
	if (in_file || (mapped && text_equal(mapped->path, KERNEL_PATH)))
		note_member(family, mapped, side);
}

/* Gives the samples of each side in `wholes`. */
static void gather_evidence(struct families *families, const struct run_set *runs, uint64_t *wholes)
{
	uint32_t *noted_in = heap_zeroed(runs->places.count + 1, sizeof(*noted_in)); /* run + 1 */
	struct run_path path = { 0 };

	for (size_t number = 0; number < runs->stacks.count; number++) {
		const struct run_stack *stack = &runs->stacks.items[number];
		enum side side = side_of_run(&runs->counts, stack->run);

		wholes[side] += stack->amount.samples;
		run_set_read_path(runs, stack, &path);
		for (size_t i = 0; i < path.places.count; i++) {
			uint32_t place = path.places.items[i];
			struct family *family = families->by_place[place];

			if (!family)
				continue;
			if (family->last_stack != number + 1)
				family->samples[side] += stack->amount.samples;
			family->last_stack = number + 1;
			if (noted_in[place] != stack->run + 1)
				note_frame(family, runs->places.items[place], stack->run, side);
			noted_in[place] = stack->run + 1;
		}
	}
	free(path.places.items);
	free(noted_in);
}

static void weigh_evidence(struct family *family, const struct run_counts *counts)
{
	for (size_t run = 0; run < run_count(counts); run++) {
		family->known |= family->evidence[run] & SEEN_KNOWN;
		family->missing[side_of_run(counts, run)] |= family->evidence[run] == SEEN_BLANK;
	}
}

static bool is_only_on(const struct family *family, enum side side)
{
	return !family->joined_to && family->first->kind == MODULE_FILE && family->samples[side] &&
	       !family->samples[!side];
}

static void join(struct family *before, struct family *after)
{
	for (size_t i = 0; i < after->members.count; i++)
		*VECTOR_ADD(&before->members) = after->members.items[i];
	before->samples[AFTER] = after->samples[AFTER];
	before->missing[AFTER] = after->missing[AFTER];
	before->known |= after->known;
	after->joined_to = before;
}

/* The letters of its name, so that libz.so.1.2 and libz.so.1.3 have the same. */
static uint64_t hash_of_letters(const struct family *family)
{
	char letters[256];
	size_t count = 0;

	for (const char *at = module_label(family->first); *at && count < sizeof(letters); at++) {
		if (text_equal(at, " (deleted)"))
			break;
		if (!isdigit((unsigned char)*at) && !strchr(".-_", *at))
			letters[count++] = *at;
	}
	return hash_bytes(letters, count);
}

static void join_versions(struct families *families)
{
	struct map by_letters = { 0 };

	for (size_t i = 0; i < families->list.count; i++) {
		struct family *family = families->list.items[i];

		if (is_only_on(family, BEFORE))
			map_slot(&by_letters, hash_of_letters(family), 0)->pointer = family;
	}
	for (size_t i = 0; i < families->list.count; i++) {
		struct family *family = families->list.items[i];
		struct family *before = map_get(&by_letters, hash_of_letters(family), 0).pointer;

		if (before && is_only_on(before, BEFORE) && is_only_on(family, AFTER))
			join(before, family);
	}
	map_free(&by_letters);
}

static struct family *main_program_only_on(const struct families *families, enum side side,
					   uint64_t whole)
{
	struct family *best = NULL;

	for (size_t i = 0; i < families->list.count; i++) {
		struct family *family = families->list.items[i];

		if (is_only_on(family, side) && !strstr(module_label(family->first), ".so") &&
		    (!best || family->samples[side] > best->samples[side]))
			best = family;
	}
	return best && (double)best->samples[side] >= MAIN_PROGRAM_SHARE * (double)whole ? best
											 : NULL;
}

void families_find(struct families *families, const struct run_set *runs, struct sentences *notes)
{
	uint64_t wholes[SIDE_COUNT] = { 0 };

	*families = (struct families){ 0 };
	sort_places(families, runs);
	gather_evidence(families, runs, wholes);
	for (size_t i = 0; i < families->list.count; i++)
		weigh_evidence(families->list.items[i], &runs->counts);
	join_versions(families);

	struct family *before = main_program_only_on(families, BEFORE, wholes[BEFORE]);
	struct family *after = main_program_only_on(families, AFTER, wholes[AFTER]);

	if (before && after) {
		sentences_add(notes, "%s is taken for another build of %s.",
			      module_label(after->first), module_label(before->first));
		join(before, after);
	}
	for (size_t place = 0; place < runs->places.count; place++) {
		if (families->by_place[place] && families->by_place[place]->joined_to)
			families->by_place[place] = families->by_place[place]->joined_to;
	}
}

void families_free(struct families *families)
{
	for (size_t i = 0; i < families->list.count; i++) {
		free(families->list.items[i]->members.items);
		free(families->list.items[i]->evidence);
		free(families->list.items[i]);
	}
	free(families->list.items);
	free(families->by_place);
}
