/* The man page and the shells' completions, from the tables that --help prints. */
#include "cmd/manual.h"

#include "base/text.h"
#include "cmd/dispatch.h"
#include "cmd/help.h"
#include "generated/version.h"

typedef void option_printer(struct printer *out, const struct option_spec *spec);

static void each_option(struct printer *out, const struct command *command, option_printer *print)
{
	for (const struct option_group *group = command->options; group && group->options;
	     group++) {
		for (const struct option_spec *spec = group->options; spec->name; spec++) {
			if (help_lists_option(command, spec))
				print(out, spec);
		}
	}
}

#define FOR_EACH_COMMAND(entry)                                                                    \
	for (const struct command_entry *entry = command_table; (entry)->name; (entry)++)          \
		if ((entry)->command)

/* The words that usage lines start with, such as keep's "start", each after a space. */
static void print_verbs(struct printer *out, const struct command *command)
{
	for (const char *form = command->usage; form; form = strchr(form, '\n')) {
		form += *form == '\n';

		size_t length = strspn(form, "abcdefghijklmnopqrstuvwxyz");

		if (length)
			print_format(out, " %.*s", (int)length, form);
	}
}

static bool has_verbs(const struct command *command)
{
	return command->usage[0] >= 'a' && command->usage[0] <= 'z';
}

/* One line of text, whatever roff would make of its characters. */
static void print_roff(struct printer *out, const char *text, size_t length)
{
	print_text(out, "\\&");
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '-' || text[i] == '\\')
			print_text(out, text[i] == '-' ? "\\-" : "\\e");
		else if (text[i] == '\'')
			print_text(out, "\\(aq");
		else
			print_char(out, text[i]);
	}
	print_char(out, '\n');
}

static void print_man_option(struct printer *out, const struct option_spec *spec)
{
	char synopsis[80];

	help_option_synopsis(synopsis, sizeof(synopsis), spec);
	print_text(out, ".TP\n.B\n");
	print_roff(out, synopsis, strlen(synopsis));
	print_roff(out, spec->help, strlen(spec->help));
}

static void print_man_command(struct printer *out, const struct command *command)
{
	print_format(out, ".SS %s\n", command->name);
	for (const char *form = command->usage; *form; form += *form == '\n') {
		size_t length = strcspn(form, "\n");

		print_format(out, ".B perflet %s\n", command->name);
		print_roff(out, form, length);
		print_text(out, ".br\n");
		form += length;
	}
	print_text(out, ".PP\n");
	for (const char *line = command->description; *line; line += *line == '\n') {
		size_t length = strcspn(line, "\n");

		/* roff keeps an indented line, an example, as it is. */
		if (*line == ' ')
			print_text(out, ".br\n");
		if (length)
			print_roff(out, line, length);
		else
			print_text(out, ".PP\n");
		line += length;
	}
	each_option(out, command, print_man_option);
}

static void print_man(struct printer *out)
{
	print_text(
		out,
		".TH PERFLET 1 \"\" \"perflet " PERFLET_VERSION "\"\n.nh\n.ad l\n"
		".SH NAME\nperflet \\- a profiler and tracer for Linux devices\n"
		".SH SYNOPSIS\n.B perflet\n.I COMMAND\n[OPTIONS]\n"
		".SH DESCRIPTION\n"
		"On a device, perflet records samples, stacks and traces in a fixed amount of "
		"memory.\n"
		"On a host it unwinds, names and draws what any architecture recorded.\n"
		"A FILE is perflet.data unless given; \\- is a pipe and keep:NAME a kept event.\n"
		".SH COMMANDS\n");
	FOR_EACH_COMMAND(entry)
		print_man_command(out, entry->command);
	print_text(
		out,
		".SH ENVIRONMENT\n"
		".TP\n.B PERFLET_RUN_DIR\nthe folder of kept events (default: /run/perflet)\n"
		".TP\n.B PERFLET_CACHE_DIR\nthe probe cache, and the modules that \\-\\-via "
		"fetched (default: under XDG_CACHE_HOME)\n"
		".TP\n.B PERFLET_MODULE_CACHE_SIZE\nthe most that those modules take (default: "
		"1G)\n"
		".TP\n.B PERFLET_DEVICE_BUILDS\nthe folder with ARCH\\-device/perflet, for "
		"\\-\\-via\n"
		".TP\n.B PERFLET_NO_WAKE_UPS\n\\-\\-off\\-cpu watches no task outside the target\n"
		".TP\n.B NO_COLOR\nno colour on a terminal\n"
		".SH EXIT STATUS\n"
		"0 when done, 1 after a failure, 2 for wrong usage.\n"
		"diff \\-\\-fail\\-above gives 3 for a regression.\n"
		"record and stat pass on their command's status, give 126 or 127 if it cannot "
		"start,\n"
		"and 125 if they fail themselves.\n"
		".SH SEE ALSO\n.BR perf (1),\n.BR perf_event_open (2)\n");
}

static void print_bash_option(struct printer *out, const struct option_spec *spec)
{
	print_format(out, " --%s", spec->name);
	if (spec->letter)
		print_format(out, " -%c", spec->letter);
}

static void print_bash(struct printer *out)
{
	print_text(out, "# bash completion for perflet\n_perflet() {\n"
			"\tlocal word=${COMP_WORDS[COMP_CWORD]} options= verbs= choices=\n"
			"\tcase ${COMP_WORDS[1]} in\n");
	FOR_EACH_COMMAND(entry) {
		print_format(out, "\t%s) options='--help", entry->name);
		each_option(out, entry->command, print_bash_option);
		print_text(out, "' verbs='");
		print_verbs(out, entry->command);
		print_text(out, "' ;;\n");
	}
	print_text(out, "\tesac\n\tif ((COMP_CWORD == 1)); then\n\t\tchoices='--help --version");
	FOR_EACH_COMMAND(entry)
		print_format(out, " %s", entry->name);
	print_text(out, "'\n"
			"\telif [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]]; then\n"
			"\t\t[[ ${COMP_WORDS[COMP_CWORD - 1]} != -- ]] || choices=$(compgen -c -- "
			"\"$word\")\n"
			"\telif [[ $word == -* ]]; then\n\t\tchoices=$options\n"
			"\telif ((COMP_CWORD == 2)); then\n\t\tchoices=$verbs\n\tfi\n"
			"\tmapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n"
			"}\ncomplete -o default -F _perflet perflet\n");
}

/* Inside single quotes, where these characters would end a description. */
static void print_zsh_text(struct printer *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '\'')
			print_text(out, "'\\'");
		else if (strchr("[]:\\", *text))
			print_char(out, '\\');
		print_char(out, *text);
	}
}

static void print_zsh_spelling(struct printer *out, const struct option_spec *spec, bool letter)
{
	bool optional = spec->value && spec->value[0] == '[';

	if (letter)
		print_format(out, " \\\n\t\t'*-%c%s[", spec->letter,
			     !spec->value ? ""
			     : optional	  ? "-"
					  : "+");
	else
		print_format(out, " \\\n\t\t'*--%s%s[", spec->name,
			     !spec->value ? ""
			     : optional	  ? "=-"
					  : "=");
	print_zsh_text(out, spec->help);
	print_char(out, ']');
	if (spec->value) {
		print_text(out, optional ? "::" : ":");
		print_zsh_text(out, spec->value);
		print_text(out, strstr(spec->value, "DIR") ? ":_files -/"
				: strstr(spec->value, "FILE") || strstr(spec->value, "OUT")
					? ":_files"
					: ": ");
	}
	print_char(out, '\'');
}

static void print_zsh_option(struct printer *out, const struct option_spec *spec)
{
	print_zsh_spelling(out, spec, false);
	if (spec->letter)
		print_zsh_spelling(out, spec, true);
}

static void print_zsh(struct printer *out)
{
	print_text(out, "#compdef perflet\n\nif ((CURRENT == 2)); then\n\tlocal -a choices=(\n");
	FOR_EACH_COMMAND(entry) {
		print_format(out, "\t\t'%s:", entry->name);
		print_zsh_text(out, entry->command->summary);
		print_text(out, "'\n");
	}
	print_text(out, "\t)\n\t_describe command choices\n\treturn\nfi\n"
			"shift words\n((CURRENT--))\ncase $words[1] in\n");
	FOR_EACH_COMMAND(entry) {
		print_format(out, "%s)\n\t_arguments -S '--help[show the options]'", entry->name);
		each_option(out, entry->command, print_zsh_option);
		if (has_verbs(entry->command)) {
			print_text(out, " \\\n\t\t'1:action:(");
			print_verbs(out, entry->command);
			print_text(out, " )'");
		}
		print_text(out, " \\\n\t\t'*:file:_files' ;;\n");
	}
	print_text(out, "esac\n");
}

bool manual_print(struct printer *out, const char *option)
{
	if (text_equal(option, "--man"))
		print_man(out);
	else if (text_equal(option, "--bash"))
		print_bash(out);
	else if (text_equal(option, "--zsh"))
		print_zsh(out);
	else
		return false;
	return true;
}
