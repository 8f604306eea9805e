/* Draws a profile as one SVG file that needs nothing else, and that reads well without scripts. */
#ifndef HOST_OUTPUT_FLAME_FLAME_GRAPH_H
#define HOST_OUTPUT_FLAME_FLAME_GRAPH_H

#include "host/output/flame/profile.h"

struct legend_entry {
	const char *text; /* NULL ends a list */
	uint32_t color;	  /* 0xRRGGBB */
};

/* A kind of graph embeds this and says how each node looks. */
struct flame_graph {
	const struct profile *profile; /* completed */
	const char *title;
	const char *subtitle;
	const char *warning;	  /* a line that stays in view below the subtitle, or NULL */
	const char *const *notes; /* more such lines, which are no warnings */
	size_t note_count;
	const struct legend_entry *legend;

	/* In any unit, and at least the sum of its children's. */
	uint64_t (*width)(const struct flame_graph *graph, uint32_t node);
	uint32_t (*color)(const struct flame_graph *graph, uint32_t node, uint32_t step);
	/* The figures that follow its name. They must not hold " (". */
	void (*describe)(const struct flame_graph *graph, uint32_t node, char *out, size_t size);
};

void flame_graph_draw(const struct flame_graph *graph, struct printer *out);

/* Says how much one recording lost beside the `samples` that are drawn of it. */
void flame_graph_describe_loss(const struct output_context *context, const struct profile *profile,
			       uint64_t lost, uint64_t samples, char *out, size_t size);

/* The colour `part` of the way, from 0 to 1, between two others. */
uint32_t blend_colors(uint32_t from, uint32_t to, double part);

#endif
