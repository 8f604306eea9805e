/* Reads one input and shows its hot functions again and again until it ends or the user quits. */
#ifndef CMD_HOST_TOP_LIVE_TABLE_H
#define CMD_HOST_TOP_LIVE_TABLE_H

#include <sys/types.h>

#include "cmd/host/pump.h"
#include "cmd/host/top/screen.h"
#include "host/output/annotate/source_files.h"
#include "host/output/table/sort_keys.h"

struct live_options {
	struct sort_keys keys;
	struct view_options view;
	struct source_options sources;
	bool browses;	/* the screen stays when the input ends */
	uint64_t delay; /* between two tables; 0 for the default */
};

struct live_table_job {
	const struct host_settings *host;
	const char *input; /* "-" for one that is live */
	struct live_options *options;
	struct screen *screen;
	pid_t recorder; /* it writes the input, and is told to stop when the user quits; or 0 */
	bool quit;	/* set if the user quit */
};

/* Returns an exit status, or -1. */
int live_table_run(struct live_table_job *job, struct error *err);

#endif
