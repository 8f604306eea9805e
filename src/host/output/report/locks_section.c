/* Locks by the time spent waiting for them. Whoever woke the waiter is who held the lock. */
#include <inttypes.h>

#include "base/text.h"
#include "host/output/report/report.h"
#include "host/output/report/waits.h"

static const struct column columns[] = {
	{ "percent", "Share", COLUMN_SHARE, RANK_FIELD(sum) },
	{ "duration", "Wait", COLUMN_DURATION, RANK_FIELD(sum) },
	{ "count", "Count", COLUMN_COUNT, RANK_FIELD(count) },
	{ "longest", "Longest", COLUMN_DURATION, RANK_FIELD(largest) },
	{ "address", "Address", COLUMN_TEXT, RANK_FIELD(labels[1]) },
	{ "name", "Lock", COLUMN_TEXT, RANK_FIELD(labels[0]) },
	{ 0 },
};

static void locks_add(void *state, const struct resolved *resolved)
{
	struct wait_summary *waits = state;
	char address[24];

	if (resolved->type != RESOLVED_LOCK)
		return;
	text_format(address, sizeof(address), "0x%" PRIx64, resolved->lock_address);

	struct rank *lock = ranking_find_label(
		&waits->groups, resolved->text ? resolved->text : address, resolved->lock_address);

	if (!lock->count)
		ranking_label(&waits->groups, lock, 1, address);
	waits_count(waits, lock, resolved);
}

static bool locks_show(void *state, struct view *view)
{
	struct wait_summary *waits = state;
	struct table table = ranking_table(&waits->groups, "locks", columns);

	if (!table.count)
		return false;
	waits_show_table(waits, view, "Locks", &table);
	waits_show_stacks(waits, view);
	return true;
}

const struct report_section locks_section = {
	.topics = TOPIC_USUAL,
	.needs = WAITS_NEEDS,
	.state_size = sizeof(struct wait_summary),
	.add = locks_add,
	.show = locks_show,
	.release = waits_release,
};
