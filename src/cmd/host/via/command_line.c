/*
 * Sorts a command line with --via into the host's part and the board's. The board's options are not
 * parsed here: users, CPUs and events are the board's to judge.
 */
#include "base/text.h"
#include "cmd/help.h"
#include "cmd/host/via/request.h"
#include "cmd/via.h"

extern const struct command record_command;

static int take_nothing(void *field, const char *text, struct error *err)
{
	(void)field, (void)text, (void)err;
	return 0;
}

const struct option_spec via_record_options[] = {
	{ "via", 0, "COMMAND", take_nothing, 0,
	  "record on the machine where COMMAND runs a shell line, as 'ssh board' does" },
	{ "no-modules", 0, NULL, take_nothing, 0,
	  "with --via, bring none of that machine's programs and libraries along" },
	{ 0 },
};

const struct option_spec via_options[] = {
	{ "via", 0, "COMMAND", take_nothing, 0,
	  "run on the machine where COMMAND runs a shell line, as 'ssh board' does" },
	{ 0 },
};

/* An option of the command. As the field of its stand-in, it tells note_option() who it is. */
struct declared_option {
	const struct option_group *group;
	const struct option_spec *spec;
	struct typed_line *line;
};

struct typed_option {
	const struct declared_option *declared;
	const char *value; /* or NULL */
};

struct typed_line {
	VECTOR(struct declared_option) declared;
	VECTOR(struct option_spec) stand_ins; /* the same options, which only note what was typed */
	VECTOR(char *) words;		      /* a copy, since parsing moves them */
	VECTOR(struct typed_option) options;
	struct operands operands;
	struct via_request request;
};

static int note_option(void *field, const char *text, struct error *err)
{
	const struct declared_option *declared = field;

	(void)err;
	if (text_equal(declared->spec->name, "via"))
		declared->line->request.transport = text;
	else
		*VECTOR_ADD(&declared->line->options) = (struct typed_option){ declared, text };
	return 0;
}

static void add_stand_ins(struct typed_line *line, const struct option_group *group)
{
	for (const struct option_spec *spec = group->options; spec->name; spec++) {
		struct option_spec *stand_in = VECTOR_ADD(&line->stand_ins);

		*stand_in = *spec;
		stand_in->parse = spec->parse ? note_option : NULL;
		stand_in->offset = (uint32_t)(line->declared.count * sizeof(*line->declared.items));
		*VECTOR_ADD(&line->declared) = (struct declared_option){ group, spec, line };
	}
}

/* Every command knows --via here, so that one which cannot take it can say why. */
static int parse(struct typed_line *line, const struct command *command, char *const *words,
		 struct error *err)
{
	static const struct option_group last = { .options = via_options };

	for (const struct option_group *group = command->options; group && group->options; group++)
		add_stand_ins(line, group);
	add_stand_ins(line, &last);
	*VECTOR_ADD(&line->stand_ins) = (struct option_spec){ 0 };
	do
		*VECTOR_ADD(&line->words) = *words;
	while (*words++);
	return options_parse((struct option_group[]){ { .options = line->stand_ins.items }, { 0 } },
			     line->declared.items, line->words.items,
			     command->operand_starts_command, &line->operands, err);
}

static const struct option_group *find_group(const struct command *command,
					     const struct option_spec *options)
{
	for (const struct option_group *group = command->options; group && group->options;
	     group++) {
		if (group->options == options)
			return group;
	}
	return NULL;
}

/* A letter is preferred, since a second spelling may share its name with another option. */
static void pass_on(struct shell_text *options, const struct option_spec *spec, const char *value)
{
	shell_text_add(options, spec->letter ? " -" : " --");
	shell_text_add(options, spec->letter ? (char[]){ spec->letter, '\0' } : spec->name);
	if (!value)
		return;
	shell_text_add(options, !spec->letter ? "=" : spec->value[0] == '[' ? "" : " ");
	shell_text_quote(options, value);
}

static int take_record_option(struct via_request *request, const struct option_spec *spec,
			      const char *value, struct error *err)
{
	const char *name = spec->name;

	if (text_equal(name, "output")) {
		request->output = value;
	} else if (text_equal(name, "quiet")) {
		request->quiet = true;
	} else if (text_equal(name, "no-modules")) {
		request->no_modules = true;
	} else if (text_equal(name, "armor")) {
		return fail_usage(err, "--via carries a recording as it is\nleave out --armor");
	} else {
		pass_on(&request->options, spec, value);
		request->has_target |=
			(spec->letter && strchr("ptu", spec->letter)) || text_equal(name, "comm");
		request->lists_registers |=
			text_ends_with(name, "-regs") && value && text_equal(value, "?");
	}
	return text_equal(name, "max-size") ? option_size(&request->max_size, value, err) : 0;
}

/* Of a command that records, the options that `record` lacks are the host's, as top's --sort is. */
static int sort_option(struct via_request *request, const struct typed_option *option, bool records,
		       char *settings, struct error *err)
{
	const struct option_group *group = option->declared->group;
	const struct option_spec *spec = option->declared->spec;

	if (records)
		return find_group(&record_command, group->options)
			       ? take_record_option(request, spec, option->value, err)
			       : spec->parse(settings + group->offset + spec->offset, option->value,
					     err);
	if (text_equal(spec->name, "output"))
		return fail_usage(err, "with --via, that file would be left on the board\n"
				       "redirect standard output, or give --log-fd 2");
	pass_on(&request->options, spec, option->value);
	return 0;
}

/* After an operator or a line's end, the word "sh" would start a shell on this host. */
static bool can_take_a_word(const char *command)
{
	size_t length = strlen(command);

	while (length && strchr(" \t", command[length - 1]))
		length--;
	return length && !strchr(";&|\r\n", command[length - 1]);
}

static int run(struct typed_line *line, const struct command *command, char *settings,
	       struct error *err)
{
	const struct option_group *records = find_group(command, via_record_options);
	struct via_request *request = &line->request;

	if (!records && !find_group(command, via_options))
		return fail_usage(err,
				  "%s does not take --via; record, top, stat, list and doctor do\n"
				  "what stays on a board is set up there, with a device build; "
				  "what reads a recording runs here",
				  command->name);
	if (line->operands.help)
		return help_print_command(command, err);
	if (!can_take_a_word(request->transport))
		return fail_usage(err, "--via: needs a command that takes a shell line as its last "
				       "argument\nfor example: --via 'ssh board'");
	for (size_t i = 0; i < line->options.count; i++) {
		if (sort_option(request, &line->options.items[i], records, settings, err) < 0) {
			error_prefix(err, "--%s", line->options.items[i].declared->spec->name);
			return -1;
		}
	}
	for (size_t i = 0; i < line->operands.count; i++) {
		shell_text_add(&request->operands, i ? " " : " -- ");
		shell_text_quote(&request->operands, line->operands.words[i]);
	}
	request->has_command =
		line->operands.command && (records || command->operand_starts_command);
	if (!records || request->lists_registers)
		return via_print(request, records ? "record" : command->name, err);
	if (command == &record_command)
		return via_record(request, err);
	*(struct via_request **)(void *)(settings + records->offset) = request;
	return command->run(settings, &line->operands, err);
}

bool via_take_over(const struct command *command, char *const *words, int *status,
		   struct error *err)
{
	struct typed_line line = { 0 };

	*status = parse(&line, command, words, err);
	if (line.request.transport && *status == 0) {
		char *settings = heap_zeroed(1, command->settings_size);

		*status = run(&line, command, settings, err);
		free(settings);
	}
	free(line.declared.items);
	free(line.stand_ins.items);
	free(line.words.items);
	free(line.options.items);
	free(line.request.options.letters.items);
	free(line.request.operands.letters.items);
	if (!line.request.transport)
		*err = (struct error){ 0 };
	return line.request.transport;
}
