/* The verdict of --fail-above. */
#ifndef HOST_OUTPUT_DIFF_COMPARE_GATE_H
#define HOST_OUTPUT_DIFF_COMPARE_GATE_H

#include "host/output/diff/compare/comparison.h"

enum gate_result {
	GATE_PASSED,
	GATE_FAILED,
	GATE_NOT_COMPARED,
};

/* A row that grew too much: by itself, or else with its callees. */
struct gate_cause {
	const struct compared_event *event;
	const struct compared_row *row;
	const struct share_change *change; /* the row's `self` or `total` */
};

struct gate {
	double points;
	enum gate_result result;
	char headline[160];
	VECTOR(struct gate_cause) causes; /* in the order of the events and their rows */
	struct sentences obstacles;	  /* why something could not be compared at all */
	struct sentences limits;	  /* where a growth of more than `points` could hide */
	/* To follow the headline: the first causes, then all obstacles and limits. */
	struct sentences details;
};

/* Refuses sort keys whose rows differ between runs or builds even if nothing has changed. */
int gate_check_keys(const struct sort_keys *keys, struct error *err);

/* `faulty` says that a recording is cut short or damaged. */
void gate_judge(struct gate *gate, const struct comparison *comparison, double points, bool faulty);
void gate_free(struct gate *gate);

#endif
