#include "host/output/diff/compare/levels.h"

#include <ctype.h>

#include "base/text.h"
#include "host/output/diff/compare/counterparts.h"

static const char *name_of(const struct family *family)
{
	if (family->first->kind == MODULE_KERNEL)
		return "the kernel";
	return family->first->kind == MODULE_ANONYMOUS ? "generated code"
						       : module_label(family->first);
}

/* Whether some of its builds have DWARF and others have none. */
static bool lacks_sources(const struct family *family)
{
	size_t with_sources = 0;

	for (size_t i = 0; i < family->members.count; i++)
		with_sources += module_detail(family->members.items[i].module) == DETAIL_SOURCES;
	return with_sources && with_sources < family->members.count;
}

static void forget_source(struct level_place *place)
{
	place->left_out = place->frame.inlined;
	place->frame.file = NULL;
	place->frame.line = 0;
}

/* The kernel unwinds itself, and generated code is no easier to unwind for having names. */
static void take_as_whole(struct level_place *place, const struct family *family,
			  struct sentences *notes)
{
	enum module_kind kind = family->first->kind;
	const char *where = !family->missing[AFTER]    ? "before"
			    : !family->missing[BEFORE] ? "after"
						       : "in some runs";

	forget_source(place);
	place->function.label = place->function.name = NULL;
	place->function.module = family->first;
	place->ends_stack = kind == MODULE_FILE || kind == MODULE_VDSO;
	if (place->ends_stack)
		sentences_add(
			notes,
			"%s is missing %s, so it is compared as a whole and stacks end in it.",
			name_of(family), where);
	else
		sentences_add(notes, "There are no names for %s %s, so it is compared as a whole.",
			      name_of(family), where);
}

static void pool_unmatched(struct levels *levels, struct level_place *place,
			   const struct family *family, struct sentences *notes)
{
	char label[300];

	text_format(label, sizeof(label), "[unmatched in %.255s]", module_label(family->first));
	place->unmatched_label = place->function.label;
	place->function.label = string_pool_add(&levels->labels, label);
	place->is_lump = true;
	sentences_add(notes,
		      "Not every build of %s has names, so its functions that differ are "
		      "compared together, as %s.",
		      name_of(family), label);
}

/* A compiler's copy of a function, such as parse.isra.0, may have another suffix in each build. */
static const char *without_copy_suffix(struct levels *levels, const char *label)
{
	static const char *const suffixes[] = { ".isra.",	".constprop.", ".part.",
						".lto_priv.",	".llvm.",      ".__uniq.",
						".specialized." };

	for (const char *dot = label; dot && *dot && (dot = strchr(dot + 1, '.'));) {
		for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
			const char *number = text_after(dot, suffixes[i]);
			struct label_buffer plain;

			if (number && isdigit((unsigned char)*number) &&
			    text_format(plain.text, sizeof(plain.text), "%.*s%s",
					(int)(dot - label), label,
					strstr(dot, ".cold") ? ".cold" : ""))
				return string_pool_add(&levels->labels, plain.text);
		}
	}
	return label;
}

static void level_place(struct levels *levels, struct level_place *place,
			const struct family *family, const char *label, struct sentences *notes)
{
	if (family->first->kind != MODULE_KERNEL)
		place->function.module = family->first;
	if (family_is_missing(family)) {
		place->is_lump = true;
		if (family->known)
			take_as_whole(place, family, notes);
		return;
	}
	if (place->function.label && !label)
		pool_unmatched(levels, place, family, notes);
	else
		place->function.label =
			family->members.count > 1 ? without_copy_suffix(levels, label) : label;
	if ((place->frame.inlined || place->frame.file) && lacks_sources(family)) {
		forget_source(place);
		sentences_add(notes,
			      "Not every build of %s has debug information, so its inlined "
			      "functions and lines are left out.",
			      name_of(family));
	}
}

static struct level_place *start_place(struct levels *levels, const struct frame *frame)
{
	struct level_place *place = &levels->places[levels->place_count];

	place->frame = *frame;
	place->function = *frame->function;
	place->frame.function = &place->function;
	place->frame.id = place->function.id = (uint32_t)levels->place_count++;
	return place;
}

void levels_find(struct levels *levels, const struct run_set *runs, struct sentences *notes)
{
	static const struct function missing = { .label = "[cut: missing_module]" };
	struct families families;

	*levels = (struct levels){
		.runs = runs,
		.pairings = event_pairs_find(runs, notes),
		.places = heap_zeroed(runs->places.count + 1, sizeof(*levels->places)),
	};
	families_find(&families, runs, notes);

	const char **labels = counterparts_label(runs, &families);

	for (size_t i = 0; i < runs->places.count; i++) {
		struct level_place *place = start_place(levels, runs->places.items[i]);

		if (families.by_place[i])
			level_place(levels, place, families.by_place[i], labels[i], notes);
	}
	start_place(levels, &(struct frame){ .function = &missing, .cut = true });
	free(labels);
	families_free(&families);
}

void levels_free(struct levels *levels)
{
	free(levels->pairings);
	free(levels->places);
	string_pool_free(&levels->labels);
}

bool levels_read_path(const struct levels *levels, const struct run_stack *stack,
		      struct level_path *path)
{
	path->event = levels->pairings[stack->event].counted_as;
	path->frames.count = 0;
	run_set_read_path(levels->runs, stack, &path->read);

	const struct event_pairing *pairing = &levels->pairings[path->event];
	/* Keys such as comm need no callers to put the kernel's time in the right row. */
	bool leaves_out_kernel =
		pairing->lacks_kernel &&
		(!pairing->kernel_goes_to_callers || sort_keys_use_frames(levels->runs->keys));

	for (size_t i = 0; i < path->read.places.count; i++) {
		const struct level_place *place = &levels->places[path->read.places.items[i]];
		bool in_lacking_kernel = leaves_out_kernel && place->frame.kernel;

		if (in_lacking_kernel && !pairing->kernel_goes_to_callers)
			return false;
		if (place->left_out || in_lacking_kernel)
			continue;
		*VECTOR_ADD(&path->frames) = &place->frame;
		if (pairing->lacks_stacks && !place->frame.inlined)
			break;
		if (place->ends_stack) {
			*VECTOR_ADD(&path->frames) = &levels->places[levels->place_count - 1].frame;
			break;
		}
	}
	path->is_cut = path->frames.count && path->frames.items[path->frames.count - 1]->cut;
	return path->frames.count > path->is_cut || levels->runs->events.items[path->event].is_wait;
}

void level_path_free(struct level_path *path)
{
	free(path->read.places.items);
	free(path->frames.items);
}
