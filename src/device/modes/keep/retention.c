#include "device/modes/keep/retention.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "format/kept/window.h"

/* Of more files, only those with the highest numbers are compared, and replaced. */
#define MOST_COMPARED 256

/* A file without a trigger, as of perflet 0.1.0 or of a killed keeper, has the kind 0. */
struct saved_snapshot {
	uint32_t serial;
	uint32_t kind;
	bool is_crash;
};

static void put_name(char name[SNAPSHOT_NAME_SIZE], const char *event_name, size_t number)
{
	text_format(name, SNAPSHOT_NAME_SIZE, "%s.%zu.data", event_name, number);
}

bool retention_find_free(const struct snapshots *snapshots, const char *event_name, uint64_t limit,
			 char name[SNAPSHOT_NAME_SIZE])
{
	for (size_t number = 1; number <= limit; number++) {
		put_name(name, event_name, number);
		if (faccessat(snapshots->folder, name, F_OK, 0) < 0)
			return true;
	}
	return false;
}

static struct saved_snapshot read_saved(int folder, struct snapshot_place *place)
{
	struct trigger_record trigger = { 0 };
	int fd = file_open_regular(folder, place->name);

	if (fd >= 0) {
		window_read_trigger(fd, &trigger);
		close(fd);
	}

	/*
	 * A file without a serial took the lowest free number, so it is newer than those before. It
	 * may be all that is left of a reset of the machine, and counts as a crash.
	 */
	bool is_crash = trigger.signal || !trigger.serial;

	if (!trigger.serial)
		trigger.serial = place->serial - 1;
	if (trigger.serial >= place->serial)
		place->serial = trigger.serial + 1;
	if (trigger.dropped > place->dropped)
		place->dropped = trigger.dropped;
	return (struct saved_snapshot){ trigger.serial, trigger.kind, is_crash };
}

static bool is_older(const struct saved_snapshot *one, const struct saved_snapshot *other)
{
	return one->serial < other->serial || (one->serial == other->serial && one < other);
}

/* `ranked` is one of `all`, or follows them. Gives -1 for the oldest, which never gives way. */
static int rank_among(const struct saved_snapshot *all, size_t count,
		      const struct saved_snapshot *ranked)
{
	int rank = -1;

	for (const struct saved_snapshot *other = all; other < all + count; other++) {
		uint32_t difference = other->kind ^ ranked->kind;
		int beside = !difference			  ? RANK_REPEAT
			     : difference <= TRIGGER_KIND_CALLERS ? RANK_SAME_PLACE
			     : ranked->is_crash			  ? RANK_NEW_CRASH
								  : RANK_NEW;

		if (is_older(other, ranked) && beside > rank)
			rank = beside;
	}
	return rank;
}

void retention_choose(const struct snapshots *snapshots, const char *event_name,
		      const struct trigger_record *trigger, struct snapshot_place *place)
{
	struct saved_snapshot *all = (void *)snapshots->buffer;
	const struct saved_snapshot *chosen = NULL, *alike = NULL;
	size_t count = min_size((size_t)snapshots->limit, MOST_COMPARED);
	size_t first = (size_t)snapshots->limit - count + 1;

	*place = (struct snapshot_place){ .serial = 1 };
	for (size_t number = 1; number < first + count; number++) {
		put_name(place->name, event_name, number);
		all[number < first ? 0 : number - first] = read_saved(snapshots->folder, place);
	}
	if (retention_find_free(snapshots, event_name, snapshots->limit, place->name))
		return;
	all[count] = (struct saved_snapshot){ place->serial, trigger->kind, trigger->signal };
	place->is_taken = true;
	place->rank = (enum snapshot_rank)rank_among(all, count, &all[count]);

	/* Of equal ranks, one of the same kind goes first, and then the newest. */
	int best = 2 * (int)place->rank;

	for (const struct saved_snapshot *saved = all; saved < all + count; saved++) {
		int score = 2 * rank_among(all, count, saved) + (saved->kind == trigger->kind);

		if (score >= 0 && saved->kind == trigger->kind)
			alike = saved;
		if (score > best || (score == best && (!chosen || is_older(chosen, saved)))) {
			best = score;
			chosen = saved;
		}
	}
	/* Where all differ, a repeat can still take the place of its like. */
	chosen = chosen ? chosen : alike;
	place->name[0] = '\0';
	if (chosen)
		put_name(place->name, event_name, first + (size_t)(chosen - all));
}
