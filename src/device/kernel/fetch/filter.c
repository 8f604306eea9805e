/* The kernel judges a filter's syntax. This parser only has to end, whatever the text is. */
#include "device/kernel/fetch/filter.h"

#include <stdlib.h>

#include "base/text.h"
#include "device/kernel/names.h"

#define LONGEST_PATTERN 256 /* MAX_FILTER_STR_VAL */
#define DEEPEST_NESTING 64

/* What a part of the filter may come to. A null gives neither bit, an unknown field both. */
enum {
	MAY_HOLD = 1,
	MAY_FAIL = 2,
	EITHER = MAY_HOLD | MAY_FAIL,
};

struct filter_walk {
	const char *next;
	const struct fetch_plan *plan;
	const struct bytes *values; /* or NULL */
	uint32_t named;		    /* a bit for each item that the filter tests */
};

static bool take(struct filter_walk *walk, const char *word)
{
	const char *rest = text_after(walk->next += strspn(walk->next, " \t\n"), word);

	if (rest)
		walk->next = rest;
	return rest;
}

static bool number_holds(const struct fetch_item *item, struct bytes value, const char *test,
			 const char *operand)
{
	/* As in the kernel, both sides are cut to the field's size. */
	unsigned unused_bits = 64 - 8 * item->size;
	uint64_t sign = item->kind == FETCH_SIGNED ? bit(63) : 0;
	uint64_t right = strtoull(operand, NULL, 0) << unused_bits;
	uint64_t left = number_load(value.data, value.size, NATIVE_BIG_ENDIAN) << unused_bits;

	if (*test == '&')
		return left & right;
	if (left == right)
		return *test != '!' && test[1] == '=';
	return *test == '!' || *test == ((left ^ sign) < (right ^ sign) ? '<' : '>');
}

static bool text_holds(const char *text, const char *test, const char *operand)
{
	if (*test != '~')
		return text_equal(text, operand) == (*test == '=');
	return name_matches(operand + (*operand == '!'), text) != (*operand == '!');
}

/* NAME, a test such as "<=" or "~", and a number or a quoted text. */
static unsigned take_comparison(struct filter_walk *walk)
{
	const char *name = walk->next;
	size_t name_length = identifier_length(name);
	const char *test = name + strcspn(name, "=!<>&~");
	char operand[LONGEST_PATTERN];

	walk->next = test + strspn(test, "=!<>&~ \t\n");

	const char *ends = take(walk, "\"") ? "\"" : take(walk, "'") ? "'" : "&|)";
	size_t length = strcspn(walk->next, ends);

	text_copy_part(operand, sizeof(operand), walk->next, length);
	walk->next += length + (!ends[1] && walk->next[length]);
	for (size_t i = 0; i < walk->plan->count; i++) {
		const struct fetch_item *item = &walk->plan->items[i].item;

		if (!item->offset || strncmp(item->name, name, name_length) != 0 ||
		    item->name[name_length])
			continue;
		walk->named |= 1u << i;
		if (!walk->values || !walk->values[i].data)
			return 0;
		if (item->kind == FETCH_BYTES || !*test)
			break;
		return (item->kind == FETCH_STRING
				? text_holds((const char *)walk->values[i].data, test, operand)
				: number_holds(item, walk->values[i], test, operand))
			       ? MAY_HOLD
			       : MAY_FAIL;
	}
	return EITHER;
}

static unsigned negated(unsigned outcome)
{
	return (outcome << 1 | outcome >> 1) & EITHER;
}

static unsigned both(unsigned a, unsigned b)
{
	return (a & b & MAY_HOLD) | ((a | b) & MAY_FAIL);
}

/* Terms that are joined by && and ||, up to a closing parenthesis or the end. */
static unsigned take_terms(struct filter_walk *walk, unsigned nesting)
{
	unsigned none_before = MAY_HOLD; /* that no earlier alternative holds */
	unsigned alternative = MAY_HOLD;

	for (;;) {
		bool inverted = false;

		while (take(walk, "!"))
			inverted = !inverted;

		unsigned term = nesting < DEEPEST_NESTING && take(walk, "(")
					? take_terms(walk, nesting + 1)
					: take_comparison(walk);

		alternative = both(alternative, inverted ? negated(term) : term);
		if (take(walk, "&&"))
			continue;
		none_before = both(none_before, negated(alternative));
		alternative = MAY_HOLD;
		if (!take(walk, "||"))
			break;
	}
	take(walk, ")");
	return negated(none_before);
}

bool fetch_filter_passes(const struct event_spec *spec, const struct bytes *values)
{
	struct filter_walk walk = { spec->filter, spec->fetches, values, 0 };
	bool any_null = false;

	for (size_t i = 0; i < walk.plan->count; i++)
		any_null |= !values[i].data;
	return !spec->filter || !any_null || (take_terms(&walk, 0) & MAY_HOLD);
}

int fetch_filter_check(const struct event_spec *spec, bool rechecked, struct error *err)
{
	struct filter_walk walk = { spec->filter, spec->fetches, NULL, 0 };

	if (spec->filter && spec->fetches)
		take_terms(&walk, 0);
	for (size_t i = 0; walk.named; i++, walk.named >>= 1) {
		const struct fetch *fetch = &walk.plan->items[i];

		if (!(walk.named & 1))
			continue;
		if (fetch->item.width && fetch->item.kind == FETCH_SIGNED)
			return fail_usage(err,
					  "--filter cannot see the sign of %s\nfetch it unsigned",
					  fetch->item.name);
		if (!rechecked && fetch->depth > fetch->safe_depth)
			return fail_usage(err,
					  "--filter cannot tell here if %s was read\n"
					  "use `record`, without --scrub",
					  fetch->item.name);
	}
	return 0;
}
