#include "base/options.h"

#include "base/text.h"
#include "base/units.h"

int option_flag(void *field, const char *text, struct error *err)
{
	(void)text, (void)err;
	*(bool *)field = true;
	return 0;
}

int option_clear(void *field, const char *text, struct error *err)
{
	(void)text, (void)err;
	*(bool *)field = false;
	return 0;
}

int option_divider(void *field, const char *text, struct error *err)
{
	if (((struct divider *)field)->given)
		return fail_usage(err, "given twice");
	return option_flag(&((struct divider *)field)->given, text, err);
}

int option_text(void *field, const char *text, struct error *err)
{
	(void)err;
	*(const char **)field = text ? text : "";
	return 0;
}

int option_text_list(void *field, const char *text, struct error *err)
{
	struct text_list *list = field;

	if (list->count == TEXT_LIST_SIZE)
		return fail_usage(err, "given more than %d times", TEXT_LIST_SIZE);
	list->items[list->count++] = text;
	return 0;
}

int option_number(void *field, const char *text, struct error *err)
{
	return parse_number(text, field, err);
}

static int require_positive(int status, const uint64_t *value, struct error *err)
{
	return status < 0 || *value ? status : fail_usage(err, "must be more than zero");
}

int option_positive(void *field, const char *text, struct error *err)
{
	return require_positive(parse_number(text, field, err), field, err);
}

int option_size(void *field, const char *text, struct error *err)
{
	return require_positive(parse_size(text, field, err), field, err);
}

int option_duration(void *field, const char *text, struct error *err)
{
	return require_positive(parse_duration(text, field, err), field, err);
}

struct parser {
	const struct option_group *groups;
	char *settings;
	char **next; /* the words not yet read */
	const struct operands *operands;
};

static bool is_spelled(const struct option_spec *spec, char letter, const char *name)
{
	for (const char *word = spec->name;; word++) {
		size_t length = strcspn(word, " \n");

		if (length == 1 ? *word == letter : !strncmp(word, name, length) && !name[length])
			return true;
		word += length;
		if (*word != ' ')
			return letter && spec->letter == letter;
	}
}

/* Finds an option by `letter`, or else by `name`, and gives the address of its field. */
static const struct option_spec *find(const struct parser *parser, char letter, const char *name,
				      void **field, struct error *err)
{
	struct suggestion suggestion = { .typed = name };

	for (const struct option_group *group = parser->groups; group && group->options; group++) {
		for (const struct option_spec *spec = group->options; spec->name; spec++) {
			if (is_spelled(spec, letter, name)) {
				*field = parser->settings + group->offset + spec->offset;
				return spec;
			}
			if (!letter && spec->parse)
				suggestion_offer(&suggestion, spec->name);
		}
	}
	if (letter)
		fail_usage(err, "unknown option -%c", letter);
	else
		fail_usage(err, "unknown option --%s", name);
	if (suggestion.best[0])
		error_append(err, "\ndid you mean --%s?", suggestion.best);
	return NULL;
}

/* `attached` is the value that came in the option's own word, if any. */
static int apply(struct parser *parser, const struct option_spec *spec, void *field,
		 const char *attached, struct error *err)
{
	bool required = spec->value && spec->value[0] != '[';
	const char *advice = strchr(spec->name, '\n');

	if (advice)
		return fail_usage(err, "%s", advice + 1);
	if (spec->value && !required && spec->value[1] == ' ' && !attached && *parser->next &&
	    spec->parse(field, *parser->next, err) != OPTION_NOT_A_VALUE)
		required = true;
	if (required && !attached && *parser->next)
		attached = *parser->next++;
	if (required && !attached)
		return fail_usage(err, "needs a value: %s", spec->value);
	if (attached && !spec->value)
		return fail_usage(err, "takes no value");
	if (spec->parse == option_divider)
		((struct divider *)field)->operands_before = parser->operands->count;
	return spec->parse ? spec->parse(field, attached, err) : 0;
}

static int parse_long(struct parser *parser, const char *word, struct error *err)
{
	size_t length = strcspn(word, "=");
	char name[64];
	void *field;

	text_copy_part(name, sizeof(name), word, length);

	const struct option_spec *spec = find(parser, 0, name, &field, err);

	if (!spec)
		return -1;
	if (apply(parser, spec, field, word[length] ? word + length + 1 : NULL, err) >= 0)
		return 0;
	error_prefix(err, "--%s", name);
	return -1;
}

static int parse_letters(struct parser *parser, const char *letters, struct error *err)
{
	for (;;) {
		char letter = *letters++;
		void *field;
		const struct option_spec *spec = find(parser, letter, "", &field, err);

		if (!spec)
			return -1;
		if (apply(parser, spec, field, spec->value && *letters ? letters : NULL, err) < 0) {
			error_prefix(err, "-%c", letter);
			return -1;
		}
		if (spec->value || !*letters)
			return 0;
	}
}

int options_parse(const struct option_group *groups, void *settings, char **argv,
		  bool operand_starts_command, struct operands *operands, struct error *err)
{
	struct parser parser = { groups, settings, argv, operands };

	*operands = (struct operands){ .words = argv };
	while (*parser.next && !operands->help) {
		char *word = *parser.next++;
		int status = 0;

		if (operands->command || word[0] != '-' || !word[1]) {
			if (operand_starts_command && !operands->command)
				operands->command = argv;
			argv[operands->count++] = word;
		} else if (text_equal(word, "--")) {
			operands->command = argv + operands->count;
		} else if (text_equal(word, "--help") || text_equal(word, "-h")) {
			operands->help = true;
		} else if (word[1] == '-') {
			status = parse_long(&parser, word + 2, err);
		} else {
			status = parse_letters(&parser, word + 1, err);
		}
		if (status < 0)
			return -1;
	}
	argv[operands->count] = NULL;
	if (operands->command && !*operands->command)
		operands->command = NULL;
	return 0;
}
