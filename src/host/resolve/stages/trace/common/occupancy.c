#include "host/resolve/stages/trace/common/occupancy.h"

/* Changes pile up on a CPU that has no trace. Past this many, the oldest are dropped. */
#define MOST_CHANGES 65536

static void pass_one(struct occupancy *occupancy)
{
	const struct thread *thread = occupancy->changes.items[occupancy->passed++].thread;

	occupancy->running = thread;
	if (thread)
		occupancy->last = thread;
}

void occupancy_add(struct occupancy *occupancy, uint64_t time, const struct thread *thread)
{
	if (occupancy->changes.count - occupancy->passed == MOST_CHANGES)
		pass_one(occupancy);

	size_t left = occupancy->changes.count - occupancy->passed;

	if (occupancy->passed > left) {
		memcpy(occupancy->changes.items, occupancy->changes.items + occupancy->passed,
		       left * sizeof(*occupancy->changes.items));
		occupancy->changes.count = left;
		occupancy->passed = 0;
	}
	*VECTOR_ADD(&occupancy->changes) = (struct occupant){ time, thread };
}

const struct thread *occupancy_at(struct occupancy *occupancy, uint64_t time)
{
	while (occupancy->passed < occupancy->changes.count &&
	       occupancy->changes.items[occupancy->passed].time <= time)
		pass_one(occupancy);
	return occupancy->last;
}

const struct thread *occupancy_from(struct occupancy *occupancy, uint64_t time)
{
	occupancy_at(occupancy, time);
	while (!occupancy->running && occupancy->passed < occupancy->changes.count)
		pass_one(occupancy);
	return occupancy->running ? occupancy->last : NULL;
}

bool occupancy_ends_vacant(const struct occupancy *occupancy)
{
	size_t count = occupancy->changes.count;

	return count && !occupancy->changes.items[count - 1].thread;
}
