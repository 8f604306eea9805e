/* What the table and the page both say about an event. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "host/output/diff/diff_forms.h"

const char *diff_event_heading(const struct compared_event *event, struct label_buffer *buffer)
{
	const struct basis *basis = &event->basis;
	char runs[64] = "";

	if (run_count(&basis->counts) > 2)
		text_format(runs, sizeof(runs), ", from %zu and %zu runs",
			    basis->counts.of_side[BEFORE], basis->counts.of_side[AFTER]);
	text_format(buffer->text, sizeof(buffer->text),
		    "%.400s: %" PRIu64 " samples before, %" PRIu64 " after%s", event->name,
		    basis->sides[BEFORE].samples, basis->sides[AFTER].samples, runs);
	return buffer->text;
}

void diff_explain_event(const struct compared_event *event, struct sentences *sentences)
{
	bool several = run_count(&event->basis.counts) > 2, has_unmatched = false;

	if (event->basis.absolute)
		sentences_add(sentences, "Percentages are of %s.",
			      several ? "the mean total of a run before"
				      : "the first recording's total");
	else
		sentences_add(sentences, "Percentages are of each %s's own total.",
			      several ? "side" : "recording");
	if (!basis_has_both_sides(&event->basis)) {
		sentences_add(sentences, "? marks what could not be compared.");
		return;
	}
	if (!event->pairing->other_unit && change_is_real(&event->whole))
		sentences_add(sentences, "In all, %.200s %s by %.1f%%.", event->name,
			      event->whole.points > 0 ? "rose" : "fell", fabs(event->whole.points));
	sentences_add(sentences, "~ marks what is within noise, which is up to %.2f points.",
		      event->detectable);
	for (size_t i = 0; i < event->rows.count; i++)
		has_unmatched |= event->rows.items[i].kind == ROW_UNMATCHED;
	if (has_unmatched)
		sentences_add(sentences, "? marks a function that was not found in both builds.");
}

const char *diff_doubt(const struct share_change *change)
{
	return isinf(change->noise) ? "?" : change_is_real(change) ? NULL : "~";
}
