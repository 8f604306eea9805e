#include "device/modes/stat/table.h"

#define NAME_WIDTH 26

static bool is_event(const struct event_spec *spec, uint32_t type, uint32_t config)
{
	return spec->attr.type == type && (uint32_t)spec->attr.config == config;
}

static bool is_clock(const struct event_spec *spec)
{
	return is_event(spec, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_event(spec, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
}

/* The count of a hardware event that watches the same modes as `like`, or 0. */
static uint64_t hardware_count(const struct stat_counters *counters, const struct event_spec *like,
			       uint32_t config)
{
	for (size_t i = 0; i < counters->events->count; i++) {
		const struct event_spec *spec = &counters->events->events[i];

		if (is_event(spec, PERF_TYPE_HARDWARE, config) &&
		    spec->attr.exclude_kernel == like->attr.exclude_kernel &&
		    spec->attr.exclude_user == like->attr.exclude_user)
			return reading_scaled(&counters->tallies[i].change);
	}
	return 0;
}

static void print_ratio(struct printer *out, const struct stat_counters *counters,
			const struct event_spec *spec, double count, uint64_t duration)
{
	const struct reading *reading = &counters->tallies[spec->index].change;
	const char *label = "/sec";
	uint64_t base = duration;
	double factor = SECOND;

	if (is_clock(spec)) {
		label = "CPUs utilized";
		factor = 1;
	} else if (is_event(spec, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)) {
		label = "GHz";
		base = reading->enabled;
		factor = 1;
	} else if (is_event(spec, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS)) {
		label = "per cycle";
		base = hardware_count(counters, spec, PERF_COUNT_HW_CPU_CYCLES);
		factor = 1;
	} else if (is_event(spec, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES)) {
		label = "% of branches";
		base = hardware_count(counters, spec, PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
		factor = 100;
	}
	if (base)
		print_format(out, " # %12.2f %s", count * factor / (double)base, label);
}

static void print_row(struct printer *out, const struct stat_counters *counters,
		      const struct event_spec *spec, uint64_t duration)
{
	const struct tally *tally = &counters->tallies[spec->index];
	const struct reading *reading = &tally->change;
	uint64_t count = reading_scaled(reading);
	double scale = is_clock(spec) ? 1e-6 : spec->scale;
	double amount = (double)count * (spec->scale ? spec->scale : 1);
	bool counted = tally->opened && (reading->running || !reading->enabled);

	if (!counted)
		print_format(out, "%18s", tally->unsupported ? "<not supported>" : "<not counted>");
	else if (scale)
		print_format(out, "%18.2f", (double)count * scale);
	else
		print_decimal(out, count, 18, ' ');
	print_format(out, " %-4s ", is_clock(spec) ? "msec" : spec->unit);

	size_t width = print_untrusted(out, spec->name);

	if (counted) {
		print_spaces(out, NAME_WIDTH - min_u64(width, NAME_WIDTH));
		print_ratio(out, counters, spec, amount, duration);
	}
	if (counted && reading->running < reading->enabled)
		print_format(out, "  (scaled from %.2f%%)",
			     100 * (double)reading->running / (double)reading->enabled);
	print_char(out, '\n');
}

static void print_object(struct count_table *table, const struct event_spec *spec,
			 const struct tally *tally, uint64_t time)
{
	struct json *json = &table->json;

	json_begin_object(json, NULL);
	if (table->intervals)
		json_unsigned(json, "time", time);
	json_text(json, "event", spec->name);
	if (tally->opened)
		json_unsigned(json, "count", reading_scaled(&tally->change));
	else
		json_null(json, "count");
	json_unsigned(json, "enabled", tally->change.enabled);
	json_unsigned(json, "running", tally->change.running);
	if (tally->unsupported && !tally->opened)
		json_bool(json, "supported", false);
	if (spec->scale) {
		json_key(json, "scale");
		print_format(table->out, "%.18f", spec->scale);
	}
	json_text(json, "unit", spec->unit[0] ? spec->unit : NULL);
	json_end_object(json);
}

void count_table_begin(struct count_table *table)
{
	table->json = (struct json){ .out = table->out };
	if (table->as_json)
		json_begin_array(&table->json, NULL);
}

void count_table_add(struct count_table *table, const struct stat_counters *counters, uint64_t time,
		     uint64_t duration)
{
	for (size_t i = 0; i < counters->events->count; i++) {
		const struct event_spec *spec = &counters->events->events[i];

		if (spec->sibling)
			continue;
		if (table->as_json) {
			print_object(table, spec, &counters->tallies[i], time);
			continue;
		}
		if (table->intervals)
			print_format(table->out, "%12.6f", (double)time / SECOND);
		print_row(table->out, counters, spec, duration);
	}
	if (table->as_json && table->intervals)
		print_char(table->out, '\n');
	printer_flush(table->out);
}

void count_table_end(struct count_table *table, uint64_t elapsed)
{
	if (table->as_json) {
		json_end_array(&table->json);
		json_end_line(&table->json);
	} else if (!table->intervals) {
		print_format(table->out, "\n%18.6f seconds elapsed\n", (double)elapsed / SECOND);
	}
}
