#include "host/output/boot/gaps.h"

#include "base/sort.h"
#include "host/output/common/by_id.h"

static bool is_loss_of_samples(const struct resolved *loss)
{
	static const enum loss_cause others[] = { LOSS_METADATA, LOSS_TRACE_GAP,
						  LOSS_PRIVILEGED_EXEC, LOSS_UNTRACEABLE };

	for (size_t i = 0; i < COUNT_OF(others); i++) {
		if (text_equal(loss->text, loss_cause_name(others[i])))
			return false;
	}
	return true;
}

void gaps_add(struct gaps *gaps, uint64_t start, uint64_t end)
{
	if (start < end)
		*VECTOR_ADD(&gaps->spans) = (struct boot_gap){ .start = start, .end = end };
}

void gaps_see(struct gaps *gaps, const struct resolved *resolved)
{
	if (resolved->type == RESOLVED_LOST)
		gaps->after_loss |= is_loss_of_samples(resolved);
	if (resolved->type != RESOLVED_SAMPLE)
		return;

	/* Samples without a CPU's number share the first place. */
	size_t cpu = resolved->cpu < MOST_CPUS ? resolved->cpu : 0;
	uint64_t *last = BY_ID(&gaps->last_on_cpu, cpu);

	if (!gaps->first_sample)
		gaps->first_sample = resolved->time;
	/* A loss is told along with the next sample that finds room in the same CPU's ring. */
	if (gaps->after_loss)
		gaps_add(gaps, max_u64(*last, gaps->first_sample), resolved->time);
	gaps->after_loss = false;
	*last = resolved->time;
	gaps->last_sample = max_u64(gaps->last_sample, resolved->time);
}

void gaps_complete(struct gaps *gaps, uint64_t from, uint64_t to, bool steady)
{
	size_t kept = 0;

	gaps_add(gaps, from, gaps->first_sample ? gaps->first_sample : to);
	if (steady || gaps->after_loss)
		gaps_add(gaps, gaps->last_sample, to);

	struct boot_gap *spans = gaps->spans.items;

	if (spans)
		qsort(spans, gaps->spans.count, sizeof(*spans), compare_leading_u64);
	for (size_t i = 0; i < gaps->spans.count; i++) {
		struct boot_gap *last = kept ? &spans[kept - 1] : NULL;
		struct boot_gap gap = { max_u64(spans[i].start, from), min_u64(spans[i].end, to),
					last ? last->earlier + last->end - last->start : 0 };

		if (last && gap.start <= last->end)
			last->end = max_u64(last->end, gap.end);
		else if (gap.start < gap.end)
			spans[kept++] = gap;
	}
	gaps->spans.count = kept;
}

static uint64_t length_before(const struct gaps *gaps, uint64_t time)
{
	size_t count =
		count_up_to(gaps->spans.items, gaps->spans.count, sizeof(struct boot_gap), time);
	const struct boot_gap *gap = count ? &gaps->spans.items[count - 1] : NULL;

	return gap ? gap->earlier + min_u64(gap->end, time) - gap->start : 0;
}

uint64_t gaps_within(const struct gaps *gaps, uint64_t start, uint64_t end)
{
	return start < end ? length_before(gaps, end) - length_before(gaps, start) : 0;
}

void gaps_free(struct gaps *gaps)
{
	free(gaps->spans.items);
	free(gaps->last_on_cpu.items);
}
