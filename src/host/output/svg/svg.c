/* The flame graph of one profile. */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "host/output/common/labels.h"
#include "host/output/flame/flame_graph.h"

/* Each kind of node has a range of colours, in which a name always gets the same one. */
static const struct {
	const char *legend;
	uint32_t from, to;
} palettes[] = {
	[NODE_GROUP] = { NULL, 0xddd8d0, 0xddd8d0 },
	[NODE_USER] = { "user", 0xf2865e, 0xfbc764 },
	[NODE_INLINED] = { "inlined", 0xfbd9b0, 0xf9ebb2 },
	[NODE_KERNEL] = { "kernel", 0x7cc6a4, 0xb4dc96 },
	[NODE_WAITING] = { "waiting", 0x8fb4ec, 0xb0dcf4 },
	[NODE_CUT] = { "cut", 0xb3aca4, 0xb3aca4 },
};

struct svg_settings {
	struct measure_choice weight;
	const char *title; /* or NULL */
};

static const struct option_spec svg_options[] = {
	WEIGHT_OPTION(struct svg_settings, weight),
	{ "title", 0, "TEXT", option_text, offsetof(struct svg_settings, title), "its heading" },
	{ 0 },
};

struct svg {
	const struct output_context *context;
	struct profile profile;
};

static uint64_t node_width(const struct flame_graph *graph, uint32_t node)
{
	return profile_weigh(graph->profile, &graph->profile->nodes.items[node].total);
}

static uint32_t node_color(const struct flame_graph *graph, uint32_t node, uint32_t step)
{
	const char *name = profile_name(graph->profile, step);
	enum node_kind kind = graph->profile->steps.items[step].kind;

	(void)node;
	return blend_colors(palettes[kind].from, palettes[kind].to,
			    (double)(hash_u64(hash_bytes(name, strlen(name))) % 256) / 255);
}

static struct label_buffer format_amount(const struct profile *profile,
					 const struct weights *weights)
{
	struct label_buffer amount;

	if (profile->measure == MEASURE_TIME)
		text_copy(amount.text, sizeof(amount.text), format_duration(weights->time).text);
	else if (profile->measure == MEASURE_VALUE)
		text_format(amount.text, sizeof(amount.text), "%s%s %s",
			    profile->value_sums.repeated ? "about " : "",
			    format_weight(weights->weighed, profile->unit).text,
			    profile->value_key);
	else
		text_format(amount.text, sizeof(amount.text), "%" PRIu64 " sample%s",
			    weights->samples, weights->samples == 1 ? "" : "s");
	return amount;
}

static void describe_node(const struct flame_graph *graph, uint32_t node, char *out, size_t size)
{
	const struct profile *profile = graph->profile;

	text_format(out, size, "%s, %.2f%%",
		    format_amount(profile, &profile->nodes.items[node].total).text,
		    100 * (double)node_width(graph, node) /
			    (double)node_width(graph, profile->top));
}

/* Lists the kinds that occur. */
static void make_legend(const struct profile *profile, struct legend_entry *legend)
{
	uint64_t kinds = 0;

	for (size_t step = 0; step < profile->steps.count; step++)
		kinds |= bit(profile->steps.items[step].kind);
	for (unsigned kind = 0; kind < COUNT_OF(palettes); kind++) {
		if (!(kinds & bit(kind)) || !palettes[kind].legend)
			continue;
		legend->text = palettes[kind].legend;
		legend->color = blend_colors(palettes[kind].from, palettes[kind].to, 0.5);
		legend++;
	}
}

static unsigned svg_more_needs(const void *settings)
{
	return measure_needs(&((const struct svg_settings *)settings)->weight);
}

static void *svg_create(const struct output_context *context, struct error *err)
{
	const struct svg_settings *settings = context->settings;
	struct svg *svg = HEAP_NEW(struct svg);

	(void)err;
	svg->context = context;
	profile_start(&svg->profile);
	profile_choose(&svg->profile, &settings->weight);
	svg->profile.grain = PICTURE_GRAIN;
	return svg;
}

static int svg_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct svg *svg = state;

	(void)err;
	profile_add(&svg->profile, resolved);
	return 0;
}

/* A picture is passed on without the warnings, so its subtitle says what the sums lack. */
static void describe_faults(const struct profile *profile, char *subtitle, size_t size)
{
	for (enum value_fault fault = 0; fault < VALUE_FAULT_COUNT; fault++) {
		size_t used = strlen(subtitle);

		if (profile->value_sums.faults[fault])
			text_format(subtitle + used, size - used,
				    ", without %" PRIu64 " samples that have %s",
				    profile->value_sums.faults[fault], value_fault_words(fault));
	}
}

static void svg_write(struct svg *svg)
{
	const struct svg_settings *settings = svg->context->settings;
	struct profile *profile = &svg->profile;
	struct legend_entry legend[COUNT_OF(palettes) + 1] = { 0 };
	char subtitle[512], warning[128];
	struct flame_graph graph = {
		.profile = profile,
		.title = settings->title ? settings->title : svg->context->title,
		.subtitle = subtitle,
		.legend = legend,
		.width = node_width,
		.color = node_color,
		.describe = describe_node,
	};

	profile_complete(profile, settings->weight.measure, MEASURE_PERIOD, svg->context->notifier);

	const struct profile_node *top = &profile->nodes.items[profile->top];

	text_format(subtitle, sizeof(subtitle), "%s%s%s%s",
		    format_amount(profile, &top->total).text, profile->top ? " of " : "",
		    profile->top ? profile_name(profile, top->first_step) : "",
		    catalog_property(resolver_catalog(svg->context->resolver), PROPERTY_SAMPLER)
			    ? ", with ptrace: time in the kernel is in the calling function"
			    : "");
	describe_faults(profile, subtitle, sizeof(subtitle));
	if (profile->lost) {
		flame_graph_describe_loss(svg->context, profile, profile->lost,
					  profile->nodes.items->total.samples, warning,
					  sizeof(warning));
		graph.warning = warning;
	}
	make_legend(profile, legend);
	flame_graph_draw(&graph, svg->context->out);
}

static int svg_finish(void *state, struct error *err)
{
	struct svg *svg = state;
	int status = profile_check_choice(&svg->profile, err);

	if (status == 0)
		svg_write(svg);
	profile_free(&svg->profile);
	free(svg);
	return status;
}

const struct output_format svg_format = {
	.name = "svg",
	.extension = ".svg",
	.summary = "a flame graph with zoom and search, for any browser",
	.needs = PROFILE_NEEDS,
	.more_needs = svg_more_needs,
	.options = svg_options,
	.settings_size = sizeof(struct svg_settings),
	.create = svg_create,
	.add = svg_add,
	.finish = svg_finish,
};
