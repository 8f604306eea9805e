/* The line that a recording ends with, and the remedies for its losses. */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "cmd/dispatch.h"
#include "cmd/record.h"
#include "device/kernel/priority.h"
#include "device/output/file_destination.h"

/* -r would put it above the very threads whose delays it records. */
#define REMEDY_AT_LOW_PRIORITY                                                                     \
	"the recorder did not get to run in time\n"                                                \
	"raise --memory, or start it on a CPU with time to spare, with taskset"

static const char *const remedies[LOSS_CAUSE_COUNT] = {
	[LOSS_TRACE_GAP] =
		"give a larger AUX area with -m ,SIZE, or trace less with --filter or -S",
	[LOSS_RING_FULL] =
		"the recorder did not get to run in time\n"
		"raise --memory, run it with -r 50, or sample less: a lower -F or a smaller dump",
	[LOSS_METADATA] = "tasks and mappings changed faster than they were read, so names may be "
			  "missing\nraise --memory, or run it with -r 50",
	[LOSS_OUTPUT_SLOW] = "the output did not keep up\n"
			     "raise --memory, lower -F, or give --max-rate",
};

static void explain_losses(const struct record_outcome *outcome)
{
	for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
		uint64_t count = outcome->totals.lost[cause];
		const char *remedy = cause <= LOSS_METADATA && priority_stays_low()
					     ? REMEDY_AT_LOW_PRIORITY
					     : remedies[cause];

		if (count)
			notify(&command_notifier, "%" PRIu64 " lost (%s)%s%s", count,
			       loss_cause_name(cause), remedy ? ": " : "", remedy ? remedy : "");
	}
	if (outcome->throttles)
		notify(&command_notifier,
		       "the kernel paused sampling %" PRIu64
		       " times, as it took too much CPU time\n"
		       "lower -F, or raise kernel.perf_event_max_sample_rate",
		       outcome->throttles);
}

void record_say_summary(const struct record_outcome *outcome, const char *path)
{
	const struct writer_totals *totals = &outcome->totals;
	const char *reason = outcome->end_reason;
	uint64_t lost = writer_totals_lost(totals);
	struct error ignored;
	char next[MESSAGE_SIZE] = "";

	explain_losses(outcome);
	if (text_equal(reason, END_OUTPUT_FULL))
		notify(&command_notifier,
		       "stopped early: %s\nfree some space, or choose another "
		       "place with -o",
		       reason);
	else if (text_equal(reason, END_READER_LEFT))
		notify(&command_notifier, "stopped early: %s", reason);
	else if (text_equal(reason, END_SIZE_LIMIT))
		notify(&command_notifier, "stopped at the size limit of %s",
		       format_size(outcome->size_limit).text);

	if (path && !path_is_standard_output(path)) {
		const char *quote = path[strcspn(path, " \t\"$&()*;<>?[\\`|")] ? "'" : "";

		text_format(next, sizeof(next), "; next%s: perflet report %s%s%s",
			    command_find("report", &ignored) ? "" : ", on a host", quote, path,
			    quote);
	}
	notify(&command_notifier, "%" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64 " bytes%s",
	       totals->samples, lost, totals->bytes, next);
}
