#include "device/features/jit/follower.h"

#include <fcntl.h>
#include <unistd.h>

#include "device/kernel/mapped_file.h"
#include "format/jit_dump.h"

/* Time between searches of the maps, as a multiple of what one takes. */
#define SEARCH_PAUSE 50

/* The same for searches that a full table forces, and how far those may get ahead of it. */
#define FORCED_PAUSE 10
#define FORCED_CREDIT (2 * SECOND)

static uint64_t now_of(const struct jit_follower *follower)
{
	return event_clock_now(follower->clock, shared_number_get(&follower->drained));
}

static struct name_search search_of(const struct jit_follower *follower, unsigned slot,
				    struct writer_turn *turn)
{
	return (struct name_search){ slot, (uint32_t)follower->maps[slot].map.pid, turn };
}

static bool put_line(void *context, struct name_record *name, uint64_t offset)
{
	const struct name_search *search = context;

	(void)offset;
	name->pid = search->pid;
	turn_put_name(search->turn, name);
	return true;
}

static struct past_span *past_span_at(const struct jit_follower *follower, size_t index)
{
	return &follower->history->spans[index % JIT_HISTORY];
}

/* The next span of a process's file that is newer than `time`, oldest first. Start with 0. */
static struct past_span *next_span_after(const struct jit_follower *follower, unsigned slot,
					 uint64_t time, size_t *position)
{
	while (*position < JIT_HISTORY) {
		struct past_span *span =
			past_span_at(follower, follower->history->count + (*position)++);

		if (span->to && span->slot == slot && span->time > time)
			return span;
	}
	return NULL;
}

static void remember_span(struct jit_follower *follower, unsigned slot, const struct map_span *span)
{
	struct past_span *past;

	for (size_t at = 0; !span->from && (past = next_span_after(follower, slot, 0, &at));)
		past->to = 0;
	past = past_span_at(follower, follower->history->count++);
	if (past->to)
		follower->maps[past->slot].forgotten = past->time;
	*past = (struct past_span){ slot, (uint32_t)span->from, (uint32_t)span->to, span->time };
}

static void read_missed_lines(struct jit_follower *follower, const struct name_search *search)
{
	struct followed_map *followed = &follower->maps[search->slot];
	const struct past_span *past;

	for (size_t at = 0;
	     (past = next_span_after(follower, search->slot, followed->missed, &at));) {
		const struct map_span span =
			perf_map_span(&followed->map, past->from, past->to, past->time);

		needed_names_read(follower->needed, search, &span, SPAN_MISSED);
	}
	followed->missed = 0;
}

/* Returns where the lines that it has read end. */
static uint64_t read_new_lines(struct jit_follower *follower, struct name_search search,
			       const struct map_span *span)
{
	/* Names shrink to well under half, which leaves room for the samples. */
	bool fits = span->to - span->from < turn_facts(search.turn).room;

	if (!follower->needed) {
		if (fits)
			return map_span_visit(span, put_line, &search);
		follower->incomplete = true;
		return span->from;
	}

	/* Some JITs write their map only as they exit, long after the addresses left the table. */
	bool whole = fits && (span->is_final || follower->whole_bytes + (span->to - span->from) <=
							follower->whole_limit);

	if (whole)
		follower->whole_bytes += span->to - span->from;
	if (!span->from && follower->maps[search.slot].newest)
		needed_names_settle(follower->needed, search.slot); /* the old lines are gone */
	if (!span->from)
		needed_names_forget_put(follower->needed);
	return needed_names_read(follower->needed, &search, span,
				 whole ? SPAN_NEW_WHOLE : SPAN_NEW);
}

/* The earliest time after `time` at which the map may have changed, or UINT64_MAX. */
static uint64_t next_change(const struct jit_follower *follower, unsigned slot, uint64_t time)
{
	if (time < follower->maps[slot].forgotten)
		return time + 1;

	size_t at = 0;
	const struct past_span *newer = next_span_after(follower, slot, time, &at);

	return newer ? newer->time : UINT64_MAX;
}

/*
 * Marks a gap, so that a reader does not fill it with other names. If the map has changed, it may
 * have replaced names that were put, so those end here.
 */
static void put_gap(struct jit_follower *follower, struct followed_map *followed, uint64_t time,
		    struct writer_turn *turn)
{
	turn_put_name(turn, &(struct name_record){ .time = time,
						   .kind = NAME_JIT_GAP,
						   .pid = (uint32_t)followed->map.pid,
						   .key = followed->changed,
						   .text = "" });
	if (followed->changed)
		needed_names_forget_put(follower->needed);
	followed->changed &= time < followed->newest; /* names between the two still hold */
	follower->incomplete = true;
}

/*
 * Leaves the pending addresses without names. A gap ends only the names from before it, so the
 * first such sample after each change of the map needs another.
 */
static void give_up(struct jit_follower *follower, unsigned slot, struct writer_turn *turn)
{
	struct followed_map *followed = &follower->maps[slot];
	bool has_file = followed->map.fd >= 0 || followed->inherited.fd >= 0;

	followed->changed |= followed->too_late;
	followed->too_late = false;
	for (uint64_t from = 0, time;
	     has_file && (time = needed_names_first_pending(follower->needed, slot, from));
	     from = next_change(follower, slot, time))
		put_gap(follower, followed, time, turn);
	needed_names_settle(follower->needed, slot);
}

/* Names the addresses that no new line has covered. */
static void search_old_lines(struct jit_follower *follower, unsigned slot, struct writer_turn *turn)
{
	const struct followed_map *followed = &follower->maps[slot];
	const struct name_search search = search_of(follower, slot, turn);
	const struct map_span all = perf_map_span(&followed->map, 0, followed->map.offset, 0);

	if (follower->needed && (followed->too_late || turn_facts(turn).overdrawn))
		give_up(follower, slot, turn);
	if (!follower->needed || !needed_names_first_pending(follower->needed, slot, 0))
		return;
	needed_names_read(follower->needed, &search, &all, SPAN_OLD);
	if (followed->inherited.fd >= 0 && needed_names_first_pending(follower->needed, slot, 0) &&
	    !needed_names_read(follower->needed, &search, &followed->inherited,
			       followed->inherited_late ? SPAN_DOUBTFUL : SPAN_INHERITED) &&
	    followed->inherited.to)
		give_up(follower, slot, turn);
	needed_names_settle(follower->needed, slot);
}

static void look(struct jit_follower *follower, unsigned slot, bool is_final,
		 struct writer_turn *turn)
{
	struct followed_map *followed = &follower->maps[slot];
	const struct name_search search = search_of(follower, slot, turn);
	struct map_span unread;

	if (!followed->sampled)
		return;
	if (followed->missed)
		read_missed_lines(follower, &search);

	uint64_t earliest = followed->map.looked;

	/*
	 * The second pass is for a file that has taken the place of the first. After a dump's last
	 * reading it is for the map, which may name other code, such as a second runtime's.
	 */
	for (int pass = 0; pass < 2; pass++) {
		followed->map.looked = earliest;
		if (perf_map_look(&followed->map, now_of(follower), is_final, &unread)) {
			followed->changed |= followed->newest != 0;
			unread.to = read_new_lines(follower, search, &unread);
			perf_map_mark_read(&followed->map, unread.to);
			followed->newest = unread.time;
			if (follower->history)
				remember_span(follower, slot, &unread);
		}
		if (followed->map.is_dump ? !is_final : !perf_map_is_replaced(&followed->map))
			break;
		search_old_lines(follower, slot, turn);
		perf_map_drop_file(&followed->map);
		followed->newest = 0;
		followed->changed = true;
	}
	follower->has_file[slot] = followed->map.fd >= 0;
}

static void let_go(struct jit_follower *follower, unsigned slot, struct writer_turn *turn)
{
	struct followed_map *followed = &follower->maps[slot];

	if (!followed->map.pid)
		return;
	look(follower, slot, true, turn);
	search_old_lines(follower, slot, turn);
	if (follower->needed)
		needed_names_drop(follower->needed, (int)slot);
	perf_map_close(&followed->map);
	if (followed->inherited.fd >= 0)
		close(followed->inherited.fd);
	followed->map.pid = 0;
	follower->has_file[slot] = false;
}

/*
 * A child runs its parent's code. A reader looks that up among the parent's names, but where only
 * needed names are put, those lack what the parent does not run itself.
 */
static void inherit(const struct jit_follower *follower, struct followed_map *child,
		    const struct followed_map *parent, uint64_t time)
{
	struct perf_map map = parent->map;
	struct map_span span = parent->inherited;
	struct map_span unread = { 0 };

	/* This look is at a copy, so the parent's own next look finds the same lines. */
	map.looked = 0;
	perf_map_look(&map, now_of(follower), true, &unread);
	child->inherited_late = map.fd >= 0 ? unread.time > time : parent->inherited_late;
	if (map.fd >= 0)
		span = perf_map_span(&map, 0, map.size, 0);
	if (span.fd >= 0 && (map.fd < 0 || map.fd == parent->map.fd))
		span.fd = fcntl(span.fd, F_DUPFD_CLOEXEC, 0);
	span.time = time;
	child->inherited = span;
}

static void follow(struct jit_follower *follower, const struct jit_message *message,
		   struct writer_turn *turn)
{
	struct followed_map *followed = &follower->maps[message->slot];

	*followed = (struct followed_map){ .parent = message->parent, .inherited.fd = -1 };
	perf_map_open(&followed->map, (int)message->pid, message->time);
	if (message->parent == MAX_JIT_PROCESSES || !follower->maps[message->parent].map.pid)
		return;

	struct followed_map *parent = &follower->maps[message->parent];

	if (follower->needed) {
		inherit(follower, followed, parent, message->time);
		return;
	}
	parent->sampled = true; /* its names are the child's, even if it never runs again */
	turn_put_name(turn, &(struct name_record){ .time = now_of(follower),
						   .kind = NAME_JIT_PARENT,
						   .pid = message->pid,
						   .key = (uint32_t)parent->map.pid,
						   .text = "" });
}

/*
 * Has the next look go through the lines again that are newer than a pending sample. Returns where
 * those begin.
 */
static uint64_t read_again_after(struct jit_follower *follower, unsigned slot, uint64_t time)
{
	struct followed_map *followed = &follower->maps[slot];
	size_t at = 0;
	const struct past_span *newer =
		time < followed->newest ? next_span_after(follower, slot, time, &at) : NULL;

	if (newer && (!followed->missed || time < followed->missed))
		followed->missed = time;
	followed->too_late |= time < followed->forgotten;
	return newer ? newer->from : followed->map.offset;
}

static void need_address(struct jit_follower *follower, const struct jit_message *message)
{
	needed_names_add(follower->needed, message->slot, message->address, message->time,
			 read_again_after(follower, message->slot, message->time));
}

static void look_at_all(struct jit_follower *follower, bool searches, struct writer_turn *turn)
{
	uint64_t spent = 0;

	for (unsigned slot = 0; slot < MAX_JIT_PROCESSES; slot++) {
		if (!follower->maps[slot].map.pid)
			continue;
		look(follower, slot, false, turn);
		if (!follower->needed || !needed_names_first_pending(follower->needed, slot, 0))
			continue;
		if (!searches) {
			turn_call_again(turn);
			continue;
		}

		uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

		search_old_lines(follower, slot, turn);
		spent += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
	}
	if (!spent)
		return;

	uint64_t now = clock_now();

	follower->next_search = now + spent * SEARCH_PAUSE;
	follower->searches_paid = max_u64(follower->searches_paid, now) + spent * FORCED_PAUSE;
}

static bool leaves_room(struct needed_names *table)
{
	needed_names_drop(table, -1);
	return table->count <= NEEDED_NAMES - JIT_ADDRESSES_PER_RESET;
}

/* Makes room for all that may come until the next reset. Pending addresses stay if they can. */
static void reset(struct jit_follower *follower, struct writer_turn *turn)
{
	look_at_all(follower, false, turn);
	if (leaves_room(follower->needed))
		return;
	if (follower->searches_paid < clock_now() + FORCED_CREDIT)
		look_at_all(follower, true, turn);
	for (unsigned slot = 0; slot < MAX_JIT_PROCESSES; slot++)
		give_up(follower, slot, turn);
	leaves_room(follower->needed);
}

void jit_follower_receive(void *state, struct writer_turn *turn, const void *message)
{
	const struct jit_message *news = message;
	struct jit_follower *follower = state;

	switch (news->kind) {
	case JIT_FOLLOW:
		follow(follower, news, turn);
		break;
	case JIT_SAMPLED:
		follower->maps[news->slot].sampled = true;
		break;
	case JIT_ADDRESS:
		need_address(follower, news);
		break;
	case JIT_GONE:
		let_go(follower, news->slot, turn);
		break;
	case JIT_RESET:
		reset(follower, turn);
		break;
	}
}

void jit_follower_forget(void *state, struct writer_turn *turn)
{
	struct jit_follower *follower = state;

	if (!follower->needed)
		return;
	/* Names for the samples before a checkpoint belong before it, and on its account. */
	if (clock_now() >= follower->searches_paid)
		look_at_all(follower, true, turn);
	reset(follower, turn);
	needed_names_forget_put(follower->needed);
	follower->whole_bytes = 0;
	/* An address that stays pending gets its old name later, so its newer ones must follow. */
	for (unsigned slot = 0; slot < MAX_JIT_PROCESSES; slot++) {
		uint64_t time = needed_names_first_pending(follower->needed, slot, 0);

		if (time)
			read_again_after(follower, slot, time);
	}
}

/* A forked child has its ancestor's dump mapped too. It is the child's only if that has gone. */
static struct perf_map *writer_of_dump(struct jit_follower *follower, unsigned slot, uint32_t pid)
{
	for (unsigned at = slot, i = 0; at < MAX_JIT_PROCESSES && i < MOST_ANCESTORS; i++) {
		struct followed_map *followed = &follower->maps[at];

		if (followed->map.pid && followed->map.inner_pid == (int)pid)
			return &followed->map;
		at = followed->parent;
	}
	return &follower->maps[slot].map;
}

/* A dump dates its names exactly, so it is followed in place of the process's map. */
static void find_dumps(struct jit_follower *follower, struct writer_turn *turn)
{
	const struct perf_event_header *record;
	struct mmap_record mapping;
	uint32_t pid;

	for (size_t at = 0; (record = turn_next_metadata(turn, &at));) {
		if (!mapped_file_parse(record, &mapping) || !(pid = jit_dump_pid(mapping.path)))
			continue;
		for (unsigned slot = 0; slot < MAX_JIT_PROCESSES; slot++) {
			if (follower->maps[slot].map.pid == (int)mapping.pid)
				perf_map_take_dump(writer_of_dump(follower, slot, pid), &mapping);
		}
	}
}

void jit_follower_supplement(void *state, struct writer_turn *turn)
{
	const struct turn_facts facts = turn_facts(turn);
	struct jit_follower *follower = state;

	find_dumps(follower, turn);
	for (unsigned slot = 0; facts.last && slot < MAX_JIT_PROCESSES; slot++)
		let_go(follower, slot, turn);
	look_at_all(follower, facts.hurried || clock_now() >= follower->next_search, turn);
}
