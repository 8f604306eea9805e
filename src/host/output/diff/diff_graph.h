/*
 * The tree of a differential flame graph. A frame is as wide as in both sides together, so that one
 * which is gone still shows, and has changed by how much it did with all that it calls.
 */
#ifndef HOST_OUTPUT_DIFF_DIFF_GRAPH_H
#define HOST_OUTPUT_DIFF_DIFF_GRAPH_H

#include "host/output/diff/compare/comparison.h"
#include "host/output/flame/profile.h"

struct graph_node {
	struct figure figure;
	struct share_change change;
};

struct diff_graph {
	struct profile profile;	  /* completed; it has the shape and the names, and no weights */
	struct graph_node *nodes; /* beside the profile's */
	bool by_time;		  /* there are waits, so weights are nanoseconds */
	double full_change;	  /* in points: the change that gets the full colour */
};

/* Adds to the comparison's notes what the graph leaves out. */
void diff_graph_make(struct diff_graph *graph, struct comparison *comparison,
		     const struct notifier *notifier);
void diff_graph_free(struct diff_graph *graph);

/* From 0 to 1, which is that of the profile's top. */
double diff_graph_width(const struct diff_graph *graph, uint32_t node);

/* From -1, for the node that shrank most, to 1. It is 0 for a change within noise. */
double diff_graph_tint(const struct diff_graph *graph, uint32_t node);

/* The figures that follow a frame's name. */
void diff_graph_describe(const struct diff_graph *graph, uint32_t node, char *out, size_t size);

#endif
