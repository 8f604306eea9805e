#include "host/output/annotate/function_choice.h"

#include "base/sort.h"
#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"

#define NAMES_OFFERED 5

/* From the worst to the best. */
enum likeness {
	LIKE_NOT,
	LIKE_PART,    /* only offered */
	LIKE_VARIANT, /* "parse" for "parse.isra.0" or "json::parse" */
	LIKE_WHOLE,
};

struct candidate {
	const struct function *function;
	enum likeness likeness;
	uint64_t own;
	uint64_t called;
};

/* Whether `typed` is "MODULE+0xADDRESS" of the function that has a frame's code. */
static bool is_address_of(const struct frame *frame, const char *typed)
{
	const char *plus = strrchr(typed, '+'), *module = module_label(frame->function->module);
	const char *name = text_base_name(typed);
	char *end;

	return plus && name <= plus && text_after(plus, "+0x") && !frame->inlined &&
	       strtoull(plus, &end, 16) == frame->module_address - frame->symbol_offset && !*end &&
	       strlen(module) == (size_t)(plus - name) && memcmp(module, name, strlen(module)) == 0;
}

static enum likeness likeness_of(const struct frame *frame, const char *typed)
{
	const struct function *function = frame->function;

	if (!typed)
		return LIKE_WHOLE;
	if (!function->label)
		return LIKE_NOT;
	if (text_equal(function->label, typed) || is_address_of(frame, typed) ||
	    (function->mangled_name && text_equal(function->mangled_name, typed)))
		return LIKE_WHOLE;

	const char *rest = text_after(function->label, typed);
	size_t before = strlen(function->label) - strlen(typed);

	if (function->name && ((rest && (*rest == '.' || *rest == '<')) ||
			       (!rest && text_ends_with(function->label, typed) &&
				strchr(":.", function->label[before - 1]))))
		return LIKE_VARIANT;
	return strcasestr(function->label, typed) ? LIKE_PART : LIKE_NOT;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->likeness != b->likeness)
		return compare_u64(b->likeness, a->likeness);
	if (a->own != b->own)
		return compare_u64(b->own, a->own);
	if (a->called != b->called || !a->function || !b->function)
		return compare_u64(b->called, a->called);
	return compare_u64(a->function->id, b->function->id);
}

static void explain_absence(const struct candidate *ranked, size_t count, const char *typed,
			    struct error *err)
{
	struct suggestion suggestion = { .typed = typed };

	fail(err, "no sample has '%s' on its stack", typed);
	for (size_t i = 0; i < count; i++) {
		if (ranked[i].likeness == LIKE_PART && i < NAMES_OFFERED)
			error_append(err, "%s'%.100s'", i ? " or " : "\ndid you mean ",
				     ranked[i].function->label);
		else if (ranked[i].function && ranked[i].function->label)
			suggestion_offer(&suggestion, ranked[i].function->label);
	}
	if (count && ranked[0].likeness == LIKE_PART)
		error_append(err, "?");
	else if (suggestion.best[0])
		error_append(err, "\ndid you mean '%s'?", suggestion.best);
	error_append(err, "\n'perflet report' lists the functions that have samples");
}

static void tell_of_namesake(const struct candidate *ranked, const char *typed,
			     const struct notifier *notifier)
{
	const struct function *shown = ranked[0].function, *other = ranked[1].function;

	notify(notifier,
	       "'%s' is also %s in %s, which is no hotter\n"
	       "to see that, give %s",
	       typed, other->label, module_label(other->module),
	       !text_equal(shown->label, other->label) ? "its whole name"
	       : shown->module && other->module &&
			       text_equal(shown->module->path, other->module->path)
		       ? "only the recording or the --pid that has that build"
		       : "--dsos with its module");
}

const struct function *function_choose(const struct code_hits *hits, const char *typed,
				       const struct notifier *notifier, struct error *err)
{
	VECTOR(struct candidate) ranked = { 0 };
	const struct function *chosen = NULL;

	for (size_t id = 0; id < hits->by_frame.count; id++) {
		const struct code_hit *hit = &hits->by_frame.items[id];

		if (!hit->frame || (!typed && hit->frame->inlined))
			continue;

		struct candidate *candidate = BY_ID(&ranked, hit->frame->function->id);

		candidate->function = hit->frame->function;
		candidate->likeness = max_u64(candidate->likeness, likeness_of(hit->frame, typed));
		candidate->own += hit->own.weight;
		candidate->called += hit->called.weight;
	}
	if (ranked.count)
		qsort(ranked.items, ranked.count, sizeof(*ranked.items), compare_candidates);
	if (ranked.count && ranked.items[0].likeness >= LIKE_VARIANT)
		chosen = ranked.items[0].function;
	else
		explain_absence(ranked.items, ranked.count, typed ? typed : "a function", err);
	if (chosen && typed && ranked.count > 1 &&
	    ranked.items[1].likeness == ranked.items[0].likeness)
		tell_of_namesake(ranked.items, typed, notifier);
	free(ranked.items);
	return chosen;
}
