#include "host/output/annotate/function_choice.h"

#include "base/sort.h"
#include "host/output/annotate/listing.h"
#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"
#include "host/output/table/view.h"

#define NAMES_OFFERED 4
#define LONGEST_OFFER 100

/* From the worst to the best. */
enum likeness {
	LIKE_NOT,
	LIKE_PART,    /* only offered */
	LIKE_VARIANT, /* "parse" for "parse.isra.0" or "json::parse<int>" */
	LIKE_WHOLE,
};

struct candidate {
	struct code_subject subject;
	enum likeness likeness;
	uint64_t own;
	uint64_t called;
};

struct candidates {
	VECTOR(struct candidate) list;
};

/* Whether `typed` is "MODULE+0xADDRESS" of a frame's body. */
static bool is_address_of(const struct frame *frame, const char *typed)
{
	const char *module = module_label(frame->function->module);
	struct address_label parts;

	return frame->function->label && address_label_parse(typed, &parts) && !*parts.rest &&
	       parts.address == frame_body_start(frame) && parts.module_length == strlen(module) &&
	       memcmp(module, parts.module, parts.module_length) == 0;
}

/* Overloads are one function with one mangled name, so the module is asked for the body's own. */
static bool is_mangled_name_of(const struct frame *frame, const char *typed)
{
	const struct function *function = frame->function;
	struct module *module = listing_module_of(frame);

	if (!function->name || text_equal(function->name, function->mangled_name))
		return false;

	const struct symbol *symbol =
		module ? module_symbol_at(module, frame_body_start(frame)) : NULL;

	return text_equal(symbol ? symbol->name : function->mangled_name, typed);
}

/* Whether a label is `typed` but for its scope, its template's arguments or a compiler's suffix. */
static bool is_variant(const char *label, const char *typed, size_t length)
{
	int depth = 0;

	for (const char *at = label; *at; at++) {
		if (!depth && (at == label || strchr(":./", at[-1])) &&
		    strncmp(at, typed, length) == 0 &&
		    strchr(".<", at[length])) /* which finds the end of the text too */
			return true;
		depth += (*at == '<') - (*at == '>' && depth);
	}
	return false;
}

static enum likeness likeness_of(const struct function *function, const char *typed)
{
	/* perf has a function's parameters in its name. */
	const char *parameters = text_ends_with(typed, ")") ? strchr(typed + 1, '(') : NULL;

	if (!function->label)
		return LIKE_NOT;
	if (text_equal(function->label, typed) ||
	    (function->mangled_name && text_equal(function->mangled_name, typed)))
		return LIKE_WHOLE;
	if (function->name && is_variant(function->name, typed,
					 parameters ? (size_t)(parameters - typed) : strlen(typed)))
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
	if (a->called != b->called || !a->subject.function || !b->subject.function)
		return compare_u64(b->called, a->called);
	return compare_u64(a->subject.function->id, b->subject.function->id);
}

static void rank(struct candidates *ranked, const struct code_hits *hits, const char *typed,
		 bool bodies)
{
	ranked->list.count = 0;
	for (size_t id = 0; id < hits->by_frame.count; id++) {
		const struct code_hit *hit = &hits->by_frame.items[id];
		const struct frame *frame = hit->frame;

		if (!frame || (bodies && !hit->body))
			continue;

		struct candidate *candidate =
			BY_ID(&ranked->list, bodies ? hit->body : frame->function->id);

		if (!candidate->subject.function && !bodies)
			candidate->likeness = likeness_of(frame->function, typed);
		else if (!candidate->subject.function && (!typed || is_address_of(frame, typed) ||
							  is_mangled_name_of(frame, typed)))
			candidate->likeness = LIKE_WHOLE;
		candidate->subject =
			(struct code_subject){ frame->function, bodies ? hit->body : 0 };
		candidate->own += (bodies ? hit->body_own : hit->own).weight;
		candidate->called += (bodies ? hit->body_called : hit->called).weight;
	}
	if (ranked->list.count)
		qsort(ranked->list.items, ranked->list.count, sizeof(*ranked->list.items),
		      compare_candidates);
}

static bool has_match(const struct candidates *ranked, size_t index)
{
	return index < ranked->list.count && ranked->list.items[index].likeness >= LIKE_VARIANT;
}

static int explain_absence(const struct candidates *ranked, const char *typed, struct error *err)
{
	struct suggestion suggestion = { .typed = typed };
	size_t offered = 0;

	fail(err, "no sample has '%s' on its stack", typed);
	for (size_t i = 0; i < ranked->list.count; i++) {
		const struct candidate *candidate = &ranked->list.items[i];
		const char *label =
			candidate->subject.function ? candidate->subject.function->label : NULL;

		if (candidate->likeness == LIKE_PART && offered < NAMES_OFFERED)
			error_append(err, "%s'%.*s%s'", offered++ ? " or " : "\ndid you mean ",
				     LONGEST_OFFER, label,
				     strlen(label) > LONGEST_OFFER ? "..." : "");
		else if (label)
			suggestion_offer(&suggestion, label);
	}
	if (offered)
		error_append(err, "?");
	else if (suggestion.best[0])
		error_append(err, "\ndid you mean '%s'?", suggestion.best);
	error_append(err, "\n'perflet report' lists the functions that have samples");
	return -1;
}

static const char *way_to_choose(const struct function *shown, const struct function *other)
{
	if (!text_equal(shown->label, other->label))
		return "its whole name";
	if (text_equal(module_label(shown->module), module_label(other->module)))
		return "only the recording or the --pid that has that file";
	return "--dsos with its module";
}

/* Of the other matches, the hottest: a compiler's copy may be hotter than the function itself. */
static void tell_of_namesake(const struct candidates *ranked, const struct code_hits *hits,
			     const char *typed, const struct notifier *notifier)
{
	const struct candidate *other = &ranked->list.items[1];

	for (size_t i = 2; has_match(ranked, i); i++)
		other = ranked->list.items[i].own > other->own ? &ranked->list.items[i] : other;
	notify(notifier,
	       "'%s' also fits %s in %s, which has %.2f%% of all in its code\nto see that, give %s",
	       typed, other->subject.function->label, module_label(other->subject.function->module),
	       percent_of(other->own, hits->all.weight),
	       way_to_choose(ranked->list.items[0].subject.function, other->subject.function));
}

int function_choose(const struct code_hits *hits, const char *typed,
		    const struct notifier *notifier, struct code_subject *chosen, struct error *err)
{
	struct candidates ranked = { 0 };
	int status = 0;

	rank(&ranked, hits, typed, true);
	if (typed && !has_match(&ranked, 0))
		rank(&ranked, hits, typed, false);
	if (has_match(&ranked, 0))
		*chosen = ranked.list.items[0].subject;
	else
		status = explain_absence(&ranked, typed ? typed : "a function", err);
	if (typed && has_match(&ranked, 1))
		tell_of_namesake(&ranked, hits, typed, notifier);
	free(ranked.list.items);
	return status;
}
