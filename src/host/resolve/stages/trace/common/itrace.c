#include "host/resolve/stages/trace/common/itrace.h"

#include <ctype.h>

#include "base/text.h"
#include "host/resolve/model/resolved.h"

#define DEFAULT_INTERVAL (100 * MICROSECOND)
#define DEFAULT_LAST_BRANCHES 64
#define LARGEST_NUMBER 1000000000000

/* Leaves `value` alone where no digit follows. Gives false for a number that is too large. */
static bool take_number(const char **text, uint64_t *value, uint64_t largest)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return true;
	*value = strtoull(*text, &end, 10);
	*text = end;
	return *value <= largest;
}

static bool take_period(const char **text, struct itrace *itrace)
{
	static const struct {
		const char *suffix;
		enum period_unit unit;
		uint64_t scale;
	} units[] = {
		{ "ms", PERIOD_NANOSECONDS, MILLISECOND },
		{ "us", PERIOD_NANOSECONDS, MICROSECOND },
		{ "ns", PERIOD_NANOSECONDS, 1 },
		{ "t", PERIOD_TICKS, 1 },
		{ "i", PERIOD_INSTRUCTIONS, 1 },
		{ "", PERIOD_INSTRUCTIONS, 1 },
	};
	const char *start = *text;
	size_t i = 0;

	itrace->period = DEFAULT_INTERVAL;
	itrace->unit = PERIOD_NANOSECONDS;
	if (!take_number(text, &itrace->period, LARGEST_NUMBER))
		return false;
	if (*text == start)
		return true;
	while (!text_after(*text, units[i].suffix))
		i++;
	*text += strlen(units[i].suffix);
	/* As in perf, a period of 0 means every instruction. */
	itrace->unit = itrace->period ? units[i].unit : PERIOD_INSTRUCTIONS;
	itrace->period = max_u64(itrace->period * units[i].scale, 1);
	return true;
}

/* Gives 1, 0 for a number that is out of range, or -1 for an unknown letter. */
static int take_letter(const char **text, struct itrace *itrace)
{
	switch (*(*text)++) {
	case 'i':
		return take_period(text, itrace);
	case 'b':
		itrace->branches = ~0U;
		return 1;
	case 'c':
		itrace->branches |= BRANCHES_CALLS;
		return 1;
	case 'r':
		itrace->branches |= BRANCHES_RETURNS;
		return 1;
	case 'g':
		itrace->stack_depth = UNWIND_MAX_DEPTH;
		return take_number(text, &itrace->stack_depth, UNWIND_MAX_DEPTH);
	case 'l':
		itrace->last_branches = DEFAULT_LAST_BRANCHES;
		return take_number(text, &itrace->last_branches, MAX_LAST_BRANCHES);
	case 's':
		return take_number(text, &itrace->skip, LARGEST_NUMBER);
	case 'w':
		itrace->ptwrites = true;
		return 1;
	case 'p':
	case 'x':
		itrace->unsupported = true;
		return 1;
	default:
		/* Errors are always shown, and so are all of SPE's kinds of sample. */
		return strchr("eMfmta, ", (*text)[-1]) ? 1 : -1;
	}
}

static struct itrace default_for(unsigned needs)
{
	if (needs & NEEDS_BRANCHES)
		return (struct itrace){
			.branches = BRANCHES_CALLS | BRANCHES_RETURNS | BRANCHES_TAIL_CALLS,
			.ptwrites = true,
		};
	return (struct itrace){ .period = DEFAULT_INSTRUCTIONS };
}

int itrace_parse(struct itrace *itrace, const char *letters, unsigned needs, struct error *err)
{
	*itrace = letters ? (struct itrace){ 0 } : default_for(needs);
	if (letters && !*letters)
		letters = "ibw";
	for (const char *next = letters; next && *next;) {
		const char *letter = next;
		int status = take_letter(&next, itrace);

		if (!status)
			return fail_usage(err,
					  "--itrace: the number in '%.*s' is too large\n"
					  "g takes up to %d frames, and l up to %d branches",
					  (int)(next - letter), letter, UNWIND_MAX_DEPTH,
					  MAX_LAST_BRANCHES);
		if (status < 0)
			return fail_usage(
				err,
				"--itrace: cannot make sense of '%s'\n"
				"join b (branches), c (calls), r (returns), i1000 or i10us "
				"(samples), g (stacks), l (last branches), w (ptwrite)",
				letter);
	}
	/* As in perf, c (calls) and r (returns) narrow down b (all branches). */
	if (letters && strpbrk(letters, "cr") && itrace->branches == ~0U)
		itrace->branches = (strchr(letters, 'c') ? BRANCHES_CALLS : 0) |
				   (strchr(letters, 'r') ? BRANCHES_RETURNS : 0);
	if ((needs & NEEDS_STACKS) && !(needs & NEEDS_BRANCHES) && !itrace->stack_depth)
		itrace->stack_depth = UNWIND_MAX_DEPTH;
	return 0;
}
