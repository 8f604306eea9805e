#include "host/output/format_flags.h"

#include "base/text.h"

/* `options` may be NULL. */
static const struct option_spec *find(const struct option_spec *options, const char *name)
{
	for (; options && options->name; options++) {
		if (text_equal(options->name, name))
			return options;
	}
	return NULL;
}

static void list_owners(char *out, size_t size, const struct output_format *const *formats,
			const char *name)
{
	size_t left = 0;

	for (size_t i = 0; formats[i]; i++)
		left += find(formats[i]->options, name) != NULL;
	for (size_t i = 0; formats[i]; i++) {
		if (!find(formats[i]->options, name))
			continue;

		size_t used = strlen(out);
		const char *separator = --left ? ", " : " and ";

		text_format(out + used, size - used, "%s%s", used ? separator : "",
			    formats[i]->name);
	}
}

static void add_flag(struct format_flags *flags, size_t index, const struct option_spec *spec,
		     const struct output_format *const *formats)
{
	struct option_spec *gathered = &flags->options[index];

	*gathered = *spec;
	gathered->parse = option_text_list;
	gathered->offset =
		offsetof(struct format_flag_values, of) + index * sizeof(struct text_list);
	list_owners(flags->owners[index], sizeof(flags->owners[index]), formats, spec->name);
	if (!spec->help)
		return;
	text_format(flags->help[index], sizeof(flags->help[index]), "for %s: %s",
		    flags->owners[index], spec->help);
	gathered->help = flags->help[index];
}

void format_flags_gather(struct format_flags *flags, const struct output_format *const *formats)
{
	size_t count = 0;

	memset(flags, 0, sizeof(*flags));
	for (size_t i = 0; formats[i]; i++) {
		for (const struct option_spec *spec = formats[i]->options; spec && spec->name;
		     spec++) {
			if (count < MAX_FORMAT_FLAGS && !find(flags->options, spec->name))
				add_flag(flags, count++, spec, formats);
		}
	}
}

static int parse_values(const struct option_spec *spec, const struct text_list *values,
			void *settings, struct error *err)
{
	for (size_t i = 0; i < values->count; i++) {
		if (spec->parse((char *)settings + spec->offset, values->items[i], err) < 0) {
			error_prefix(err, "--%s", spec->name);
			return -1;
		}
	}
	return 0;
}

int format_flags_apply(const struct format_flags *flags, const struct format_flag_values *values,
		       const struct output_format *format, void *settings, struct error *err)
{
	for (size_t i = 0; flags->options[i].name; i++) {
		const char *name = flags->options[i].name;
		const struct option_spec *spec = find(format->options, name);

		if (spec && parse_values(spec, &values->of[i], settings, err) < 0)
			return -1;
		/* Scripts may give --title to any format. One that has no heading ignores it. */
		if (!spec && values->of[i].count && !text_equal(name, "title"))
			return fail_usage(err, "--%s is for %s\nleave it out for %s", name,
					  flags->owners[i], format->name);
	}
	return 0;
}
