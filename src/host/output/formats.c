#include "host/output/formats.h"

#include "base/text.h"

/* Where two formats share an extension, it stands for the first. */
#define FORMATS(FORMAT)                                                                            \
	FORMAT(folded)                                                                             \
	FORMAT(svg)                                                                                \
	FORMAT(html)                                                                               \
	FORMAT(pprof)                                                                              \
	FORMAT(perfetto)                                                                           \
	FORMAT(firefox)                                                                            \
	FORMAT(bootchart)                                                                          \
	FORMAT(perf)                                                                               \
	FORMAT(perflet)                                                                            \
	FORMAT(bundle)

#define DECLARATION(name) extern const struct output_format name##_format;
#define ENTRY(name) &name##_format,

FORMATS(DECLARATION)
const struct output_format *const export_formats[] = { FORMATS(ENTRY) NULL };

static void list_formats(struct error *err)
{
	const char *separator = "\nthe formats are ";

	for (size_t i = 0; export_formats[i]; i++) {
		error_append(err, "%s%s", separator, export_formats[i]->name);
		separator = ", ";
	}
}

const struct output_format *output_format_by_name(const char *name, struct error *err)
{
	struct suggestion suggestion = { .typed = name };

	for (size_t i = 0; export_formats[i]; i++) {
		if (text_equal(export_formats[i]->name, name))
			return export_formats[i];
		suggestion_offer(&suggestion, export_formats[i]->name);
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
	for (size_t i = 0; export_formats[i]; i++) {
		if (export_formats[i]->extension &&
		    text_ends_with(path, export_formats[i]->extension))
			return export_formats[i];
	}
	fail_usage(err, "which format? give --format, or -o with a name such as flame.svg");
	list_formats(err);
	return NULL;
}
