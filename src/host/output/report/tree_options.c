#include "host/output/report/tree_options.h"

#include "base/text.h"
#include "host/output/table/view.h"

int option_tree(void *field, const char *text, struct error *err)
{
	struct tree_options *options = field;

	if (text && !text_equal(text, "callees") && !text_equal(text, "callers"))
		return fail_usage(err,
				  "'%s' is no kind of tree\n"
				  "use callees, from the roots, or callers, from the hot functions",
				  text);
	options->direction = text && text_equal(text, "callers") ? TREE_CALLERS : TREE_CALLEES;
	if (!tree_is_shown(options))
		options->style = TREE_GRAPH;
	return 0;
}

int option_no_call_graph(void *field, const char *text, struct error *err)
{
	(void)text, (void)err;
	((struct tree_options *)field)->style = TREE_NONE;
	return 0;
}

enum word_kind {
	WORD_STYLE,
	WORD_ORDER,
	WORD_KEY,
	WORD_FIGURE,
	WORD_BRANCH,
};

/* perf takes the start of a word for the first one that begins so, and this is its order. */
static const struct word {
	const char *text;
	enum word_kind kind;
	int value;
	const char *key;
} words[] = {
	{ "none", WORD_STYLE, TREE_NONE, NULL },
	{ "graph", WORD_STYLE, TREE_GRAPH, NULL },
	{ "flat", WORD_STYLE, TREE_FLAT, NULL },
	{ "fractal", WORD_STYLE, TREE_FRACTAL, NULL },
	{ "folded", WORD_STYLE, TREE_FOLDED, NULL },
	/* perf names an order for what comes first, and perflet a tree for what it branches into.
	 */
	{ "caller", WORD_ORDER, TREE_CALLEES, NULL },
	{ "callee", WORD_ORDER, TREE_CALLERS, NULL },
	{ "function", WORD_KEY, 0, NULL },
	{ "address", WORD_KEY, 0, "address" },
	{ "srcline", WORD_KEY, 0, "line" },
	{ "branch", WORD_BRANCH, 0, NULL },
	{ "percent", WORD_FIGURE, FIGURE_PERCENT, NULL },
	{ "period", WORD_FIGURE, FIGURE_PERIOD, NULL },
	{ "count", WORD_FIGURE, FIGURE_COUNT, NULL },
};

static const struct word *find_word(const char *text)
{
	for (size_t i = 0; text[0] && i < COUNT_OF(words); i++) {
		if (text_after(words[i].text, text))
			return &words[i];
	}
	return NULL;
}

static bool is_number(const char *text)
{
	return text[0] && !text[strspn(text, "0123456789.%")] && strpbrk(text, "0123456789");
}

/* Tells a shape from the name of a file that follows a bare -g, which may be as short as "a". */
static bool is_shape(const char *text)
{
	size_t length = strcspn(text, ",");
	char first[16];

	if (!text_copy_part(first, sizeof(first), text, length))
		return false;

	const struct word *word = find_word(first);

	return is_number(first) || (word && (text[length] || text_equal(word->text, first)));
}

static int fail_to_shape(const char *text, struct error *err)
{
	return fail_usage(err,
			  "'%s' does not shape a call graph\n"
			  "use graph, fractal, flat, folded or none; a least percentage and a "
			  "limit; caller or callee; function, srcline or address; percent, "
			  "period or count",
			  text);
}

static int take_word(struct tree_options *options, const char *text, struct error *err)
{
	const struct word *word = find_word(text);

	if (!word)
		return fail_to_shape(text, err);
	if (word->kind == WORD_BRANCH)
		return fail_usage(err, "a call graph has no branch stacks\nuse --branches");
	if (word->kind == WORD_STYLE)
		options->style = (enum tree_style)word->value;
	else if (word->kind == WORD_ORDER)
		options->direction = (enum tree_direction)word->value;
	else if (word->kind == WORD_KEY)
		options->key = word->key;
	else
		options->figure = (enum tree_figure)word->value;
	return 0;
}

/* Of perf's two numbers the threshold comes first. */
static int take_number(struct tree_options *options, const char *text, bool first,
		       struct error *err)
{
	if (!first)
		return option_number(&options->branch_limit, text, err);
	options->has_threshold = true;
	return option_percent_limit(&options->threshold, text, err);
}

int option_call_graph(void *field, const char *text, struct error *err)
{
	struct tree_options *options = field, parsed = *options;
	unsigned numbers = 0;
	char part[64];

	if (!tree_is_shown(&parsed))
		parsed.style = TREE_GRAPH;
	if (!text)
		parsed.direction = TREE_CALLEES;
	if (text && !is_shape(text)) {
		fail_to_shape(text, err);
		return OPTION_NOT_A_VALUE;
	}
	for (const char *rest = text; rest && parsed.style != TREE_NONE;) {
		size_t length = strcspn(rest, ",");

		text_copy_part(part, sizeof(part), rest, length);

		int status = is_number(part) ? take_number(&parsed, part, !numbers++, err)
					     : take_word(&parsed, part, err);

		if (status < 0)
			return -1;
		rest = rest[length] ? rest + length + 1 : NULL;
	}
	*options = parsed;
	return 0;
}
