/*
 * A way to show or export recordings. Adding a format to `perflet export` takes a folder that
 * defines NAME_format, and a line in the table of output/formats.c.
 */
#ifndef HOST_OUTPUT_COMMON_OUTPUT_H
#define HOST_OUTPUT_COMMON_OUTPUT_H

#include "base/printer.h"
#include "host/resolve/resolver.h"

/* What a command gives an output. It outlives the output. */
struct output_context {
	struct printer *out;
	struct resolver *resolver; /* NULL for a format that takes records */
	const struct resolver_options *resolver_options;
	const struct notifier *notifier;
	const char *title;    /* names the inputs */
	size_t input_count;   /* how many streams will come */
	const void *settings; /* the format's own, as its options have filled them */
	bool faulty;	      /* an input that has ended was cut short or damaged */
};

struct output_format {
	const char *name;
	const char *extension;			      /* or NULL */
	const char *summary;			      /* for the list of formats in export's help */
	bool binary;				      /* never goes to a terminal */
	unsigned needs;				      /* enum needs */
	unsigned (*more_needs)(const void *settings); /* optional: those that its flags bring */

	/*
	 * Optional: the format's own flags in `perflet export`, with offsets into its settings,
	 * which start as zeros. Formats that have a flag of the same name declare it alike.
	 */
	const struct option_spec *options;
	size_t settings_size;

	/* Returns the output's state, or NULL. finish() frees it, also when it fails. */
	void *(*create)(const struct output_context *context, struct error *err);

	/* One of these two: resolved samples, or the records themselves. */
	int (*add)(void *state, const struct resolved *resolved, struct error *err);
	int (*add_record)(void *state, const struct perf_event_header *record, struct error *err);

	/* Optional: called when an input has ended. */
	int (*end_input)(void *state, struct error *err);

	/* Called once, after the last input or after a failure. */
	int (*finish)(void *state, struct error *err);
};

#endif
