/* A way to show or export recordings. Adding one is a file and a line in output_formats.c. */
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
	size_t input_count;   /* of streams that will come */
	bool unwound;	      /* --unwound */
	const void *settings; /* the command's own, for an output that only it uses */
};

struct output_format {
	const char *name;
	const char *extension; /* or NULL */
	const char *summary;
	bool binary;	/* never goes to a terminal */
	unsigned needs; /* enum needs */

	/* Returns the output's state, or NULL. finish() frees it, also when it fails. */
	void *(*create)(const struct output_context *context, struct error *err);

	/* One of these two: resolved samples, or the records themselves. */
	int (*add)(void *state, const struct resolved *resolved, struct error *err);
	int (*add_record)(void *state, const struct perf_event_header *record, struct error *err);

	/* Optional: after the last of each input. */
	int (*end_input)(void *state, struct error *err);
	int (*finish)(void *state, struct error *err);
};

#endif
