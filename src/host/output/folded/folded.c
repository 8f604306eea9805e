/* Folded stacks: "THREAD;OUTERMOST;...;INNERMOST COUNT", a line for each distinct stack. */
#include "host/output/common/safe_text.h"
#include "host/output/flame/profile.h"

struct folded_settings {
	struct measure_choice weight;
};

static const struct option_spec folded_options[] = {
	WEIGHT_OPTION(struct folded_settings, weight),
	{ 0 },
};

struct folded {
	const struct output_context *context;
	struct profile profile;
	VECTOR(char) path; /* of the node being visited, with a ';' after each name */
};

/* The format has no quoting, so a ';' in a name becomes ':', as in stackcollapse-perf.pl. */
static void make_names_safe(struct string_pool *names)
{
	for (size_t i = 0; i < names->strings.count; i++) {
		char *safe = safe_text(names->strings.items[i]);

		for (char *semicolon = safe; (semicolon = strchr(semicolon, ';'));)
			*semicolon = ':';
		free(names->strings.items[i]);
		names->strings.items[i] = safe;
	}
}

static void append_name(struct folded *folded, const char *name)
{
	size_t length = strlen(name);

	VECTOR_RESERVE(&folded->path, folded->path.count + length + 1);
	memcpy(folded->path.items + folded->path.count, name, length);
	folded->path.count += length;
	folded->path.items[folded->path.count++] = ';';
}

static void print_line(struct folded *folded, uint32_t stack)
{
	struct printer *out = folded->context->out;
	uint64_t count = profile_weigh(&folded->profile, &folded->profile.stacks.items[stack]);

	if (folded->profile.measure == MEASURE_TIME)
		count = (count + MICROSECOND / 2) / MICROSECOND;
	if (!count)
		return;
	print_bytes(out, folded->path.items, folded->path.count - 1);
	print_char(out, ' ');
	print_decimal(out, count, 0, ' ');
	print_char(out, '\n');
}

static void print_children(struct folded *folded, uint32_t parent)
{
	const struct profile_node *nodes = folded->profile.nodes.items;
	size_t length = folded->path.count;

	for (uint32_t node = nodes[parent].first_child; node; node = nodes[node].next_sibling) {
		for (uint32_t step = nodes[node].first_step; step <= nodes[node].last_step; step++)
			append_name(folded, profile_name(&folded->profile, step));
		print_line(folded, profile_stack_of(&folded->profile, node));
		print_children(folded, node);
		folded->path.count = length;
	}
}

static unsigned folded_more_needs(const void *settings)
{
	return measure_needs(&((const struct folded_settings *)settings)->weight);
}

static void *folded_create(const struct output_context *context, struct error *err)
{
	const struct folded_settings *settings = context->settings;
	struct folded *folded = HEAP_NEW(struct folded);

	(void)err;
	folded->context = context;
	profile_start(&folded->profile);
	profile_choose(&folded->profile, &settings->weight);
	return folded;
}

static int folded_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct folded *folded = state;

	(void)err;
	profile_add(&folded->profile, resolved);
	return 0;
}

static void folded_write(struct folded *folded)
{
	const struct folded_settings *settings = folded->context->settings;
	struct profile *profile = &folded->profile;

	profile_complete(profile, settings->weight.measure, MEASURE_WEIGHED,
			 folded->context->notifier);
	if (profile->measure == MEASURE_TIME && !settings->weight.measure)
		notify(folded->context->notifier,
		       "the counts are microseconds, since the recording has waits\n"
		       "--weight samples counts samples alone");
	if (profile->measure == MEASURE_WEIGHED && profile->periods_differ)
		notify(folded->context->notifier,
		       "periods differ, so the samples are shared out among the stacks by period\n"
		       "--weight samples gives plain counts, and --weight period the periods");
	if (profile->measure == MEASURE_VALUE && profile->unit != 1)
		notify(folded->context->notifier,
		       "%s: the counts are in units of %g, since the sums are no integers of 64 "
		       "bits",
		       profile->value_key, profile->unit);
	make_names_safe(&profile->names);
	print_children(folded, profile->top);
}

static int folded_finish(void *state, struct error *err)
{
	struct folded *folded = state;
	int status = profile_check_choice(&folded->profile, err);

	if (status == 0)
		folded_write(folded);
	profile_free(&folded->profile);
	free(folded->path.items);
	free(folded);
	return status;
}

const struct output_format folded_format = {
	.name = "folded",
	.extension = ".folded",
	.summary = "stacks for flamegraph.pl and speedscope",
	.needs = PROFILE_NEEDS,
	.more_needs = folded_more_needs,
	.options = folded_options,
	.settings_size = sizeof(struct folded_settings),
	.create = folded_create,
	.add = folded_add,
	.finish = folded_finish,
};
