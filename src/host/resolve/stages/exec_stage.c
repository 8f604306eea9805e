/*
 * In a boot capture, emits a marker for each name that a process takes. Nothing else would show the
 * processes that live too briefly to be sampled.
 */
#include "base/text.h"
#include "host/resolve/session/stage.h"

static void *create(struct stage_host *host)
{
	return host;
}

static int see(void *state, const struct perf_event_header *record,
	       const struct record_origin *origin, struct error *err)
{
	struct stage_host *host = state;
	struct comm_record comm;
	char text[80];

	if (record->type != PERF_RECORD_COMM || !comm_record_parse(record, &comm) ||
	    !origin->time || (!comm.exec && comm.pid != comm.tid) ||
	    !catalog_property(host->catalog, PROPERTY_BOOT))
		return 0;
	text_format(text, sizeof(text), "%s %s", comm.exec ? "exec" : "rename", comm.name);

	const struct resolved marker = { .type = RESOLVED_MARKER,
					 .time = origin->time,
					 .cpu = origin->cpu,
					 .thread = stage_thread(host, comm.pid, comm.tid),
					 .text = text };

	return stage_emit(host, &marker, err);
}

const struct stage exec_stage = { .create = create, .see = see };
