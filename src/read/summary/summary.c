#include "read/summary/summary.h"

#include "base/text.h"
#include "read/counter_readings.h"
#include "read/off_cpu_event.h"

static void see_time(struct summary *summary, uint64_t time)
{
	if (!time || time_marks_total(time))
		return;
	if (!summary->first_time || time < summary->first_time)
		summary->first_time = time;
	summary->last_time = max_u64(summary->last_time, time);
}

/* Samples of events that trace calls or waits count only in a recording that has no others. */
static bool is_counted(const struct catalog *catalog, const struct stream_event *event)
{
	return (event->roles & ROLE_SAMPLED) || !(catalog->first->roles & ROLE_SAMPLED);
}

static bool has_one_unit(const struct catalog *catalog)
{
	const struct stream_event *second =
		catalog->events.count > 1 ? catalog->events.items[1] : NULL;

	return !second || !(second->roles & ROLE_SAMPLED);
}

static void count_sample(struct summary *summary, const struct stream_event *event,
			 const struct sample *sample, uint64_t period)
{
	uint64_t weight = has_one_unit(&summary->catalog) ? period : 1;

	summary->event_samples[event->index]++;
	if (is_counted(&summary->catalog, event)) {
		summary->samples++;
		summary->weight += weight;
		places_see_sample(&summary->places, sample, weight);
	}
}

static void see_sample(struct summary *summary, const struct perf_event_header *record)
{
	struct sample sample;
	const struct stream_event *event = catalog_parse_sample(&summary->catalog, record, &sample);

	if (!event) {
		summary->lost[LOSS_MALFORMED]++;
		return;
	}
	see_time(summary, sample.time);
	if (!event_has_readings(event)) {
		count_sample(summary, event, &sample,
			     sample.type & PERF_SAMPLE_PERIOD ? sample.period : 1);
		return;
	}

	summary->readings++;

	struct counter_readings readings = { .catalog = &summary->catalog,
					     .totals = &summary->counter_totals,
					     .leader = event,
					     .sample = &sample,
					     .thread = sample.tid,
					     .in_any_order = true };

	while ((event = counter_readings_next(&readings))) {
		count_sample(summary, event, &sample, readings.growth);
		summary->samples_of_readings++;
	}
}

static void see_recorder_cpu(struct summary *summary, uint64_t used)
{
	if (!summary->has_first_cpu)
		summary->first_cpu = used;
	summary->has_first_cpu = true;
	if (used > summary->first_cpu)
		summary->recorder_cpu = used - summary->first_cpu;
}

void summary_see(struct summary *summary, const struct perf_event_header *record)
{
	struct cursor in = record_body(record);
	struct loss_record loss;
	struct clock_record clock;
	struct aux_record aux;
	struct end_record end;
	struct property_record property;

	if (record->type == PERF_RECORD_SAMPLE) {
		see_sample(summary, record);
	} else if (loss_record_parse(record, &loss)) {
		summary->lost[loss.cause < LOSS_CAUSE_COUNT ? loss.cause : 0] += loss.count;
	} else if (record->type == PERF_RECORD_THROTTLE) {
		summary->throttles++;
	} else if (record->type == RECORD_CLOCK && clock_record_parse(record, &clock)) {
		see_time(summary, clock.time);
		if (!summary->started_at)
			summary->started_at = clock.realtime;
	} else if (record->type == RECORD_AUXTRACE_INFO) {
		summary->aux_type = cursor_u32(&in);
	} else if (record->type == RECORD_AUX_DATA && aux_record_parse(record, &aux)) {
		summary->aux_bytes += aux.data.size;
	} else if (record->type == RECORD_END && end_record_parse(record, &end)) {
		see_time(summary, end.time);
		free(summary->end_reason);
		summary->end_reason = heap_text(end.reason);
	} else if (record->type == RECORD_PROPERTY && property_record_parse(record, &property) &&
		   text_equal(property.key, PROPERTY_RECORDER_CPU)) {
		see_recorder_cpu(summary, strtoull(property.value, NULL, 10));
	} else {
		catalog_see_but_blobs(&summary->catalog, record);
		trigger_see(&summary->trigger, record);
		places_see(&summary->places, record);
	}
}

void summary_free(struct summary *summary)
{
	catalog_free(&summary->catalog);
	places_free(&summary->places);
	map_free(&summary->counter_totals);
	free(summary->end_reason);
}

uint64_t summary_lost(const struct summary *summary)
{
	uint64_t total = 0;

	for (size_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		total += summary->lost[cause];
	return total;
}

const char *summary_aux_unit(const struct summary *summary, char *buffer, size_t size)
{
	/* perf's enum auxtrace_type */
	static const char *const units[] = { NULL, "intel_pt", "intel_bts", "cs_etm", "arm_spe" };

	if (summary->aux_type && summary->aux_type < COUNT_OF(units))
		return units[summary->aux_type];
	for (size_t i = 0; i < summary->catalog.events.count; i++) {
		const struct stream_event *event = summary->catalog.events.items[i];

		if (event && (event->roles & ROLE_AUX)) {
			text_copy(buffer, min_size(strcspn(event->name, "/:") + 1, size),
				  event->name);
			return buffer;
		}
	}
	return summary->aux_bytes ? "unknown" : NULL;
}
