#include "host/resolve/stages/trace/common/backlog.h"

/* perf pads each buffer to a whole word, and the next one's offset tells by how much. */
#define MOST_PADDING 7

struct backlog_run {
	struct backlog_run *next;
	VECTOR(uint8_t) bytes;
	size_t taken;
	uint64_t end; /* the offset after the last byte */
	uint64_t reference;
	enum trace_break before;
};

static size_t left_in(const struct backlog_run *run)
{
	return run->bytes.count - run->taken;
}

static struct backlog_run *start_run(struct backlog *backlog, enum trace_break before)
{
	struct backlog_run *run = HEAP_NEW(struct backlog_run);

	run->before = before;
	*(backlog->last ? &backlog->last->next : &backlog->first) = run;
	return backlog->last = run;
}

static struct backlog_run *run_for(struct backlog *backlog, const struct aux_record *piece,
				   bool snapshots)
{
	struct backlog_run *run = backlog->last;

	if (!run || (snapshots && !piece->position))
		return start_run(backlog, BREAK_RESTART);

	uint64_t padding = run->end - (piece->offset + piece->position);

	if (padding > MOST_PADDING)
		return start_run(backlog, BREAK_MISSING);
	padding = min_u64(padding, left_in(run));
	run->bytes.count -= padding;
	backlog->size -= padding;
	return run;
}

void backlog_add(struct backlog *backlog, const struct aux_record *piece, bool snapshots)
{
	if (!piece->data.size)
		return;

	struct backlog_run *run = run_for(backlog, piece, snapshots);

	if (run->taken > left_in(run) / 4) {
		memmove(run->bytes.items, run->bytes.items + run->taken, left_in(run));
		run->bytes.count -= run->taken;
		run->taken = 0;
	}
	VECTOR_RESERVE(&run->bytes, run->bytes.count + piece->data.size);
	memcpy(run->bytes.items + run->bytes.count, piece->data.data, piece->data.size);
	run->bytes.count += piece->data.size;
	run->end = piece->offset + piece->position + piece->data.size;
	run->reference = piece->reference;
	backlog->size += piece->data.size;
	backlog->closed = snapshots && piece->position + piece->data.size >= piece->total_size;
}

void backlog_add_gap(struct backlog *backlog, uint64_t offset)
{
	if (backlog->gaps_passed == backlog->gaps.count)
		backlog->gaps_passed = backlog->gaps.count = 0;
	*VECTOR_ADD(&backlog->gaps) = offset;
}

static void drop_first_run(struct backlog *backlog)
{
	struct backlog_run *run = backlog->first;

	backlog->first = run->next;
	free(run->bytes.items);
	free(run);
}

struct backlog_view backlog_peek(struct backlog *backlog)
{
	while (backlog->first && backlog->first->next && !left_in(backlog->first))
		drop_first_run(backlog);

	struct backlog_run *run = backlog->first;

	if (!run)
		return (struct backlog_view){ 0 };

	struct backlog_view view = {
		.bytes = { run->bytes.items + run->taken, left_in(run) },
		.offset = run->end - left_in(run),
		.reference = run->reference,
		.complete = run->next || backlog->closed,
	};

	for (; backlog->gaps_passed < backlog->gaps.count; backlog->gaps_passed++) {
		uint64_t gap = backlog->gaps.items[backlog->gaps_passed];

		if (gap > view.offset) {
			view.complete |= gap <= run->end;
			view.bytes.size = min_u64(view.bytes.size, gap - view.offset);
			break;
		}
		if (!run->before)
			run->before = BREAK_RESTART;
	}
	view.before = run->before;
	return view;
}

void backlog_take(struct backlog *backlog, size_t size)
{
	if (!size)
		return;
	backlog->first->taken += size;
	backlog->first->before = BREAK_NONE;
	backlog->size -= size;
}

void backlog_free(struct backlog *backlog)
{
	while (backlog->first)
		drop_first_run(backlog);
	free(backlog->gaps.items);
}
