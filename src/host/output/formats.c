#include "host/output/formats.h"

#include "base/text.h"

extern const struct output_format folded_format, svg_format, pprof_format, perfetto_format,
	firefox_format, bootchart_format, perf_format, perflet_format, bundle_format;

/* Where two share an extension, it stands for the first. */
static const struct output_format *const formats[] = {
	&folded_format,	   &svg_format,	 &pprof_format,	  &perfetto_format, &firefox_format,
	&bootchart_format, &perf_format, &perflet_format, &bundle_format,
};

static void list_formats(struct error *err)
{
	const char *separator = "\nthe formats are ";

	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		error_append(err, "%s%s", separator, formats[i]->name);
		separator = ", ";
	}
}

const struct output_format *output_format_by_name(const char *name, struct error *err)
{
	struct suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (text_equal(formats[i]->name, name))
			return formats[i];
		suggestion_offer(&suggestion, formats[i]->name);
	}
	fail_usage(err, "unknown format '%s'", name);
	if (suggestion.best[0])
		error_append(err, "\ndid you mean '%s'?", suggestion.best);
	list_formats(err);
	return NULL;
}

const struct output_format *output_format_by_extension(const char *path, struct error *err)
{
	if (text_ends_with(path, ".data")) {
		fail_usage(err,
			   "'%s' could be for perf or for perflet\n"
			   "give --format perf or --format perflet",
			   path);
		return NULL;
	}
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (formats[i]->extension && text_ends_with(path, formats[i]->extension))
			return formats[i];
	}
	fail_usage(err, "which format? give --format, or -o with a name such as flame.svg");
	list_formats(err);
	return NULL;
}
