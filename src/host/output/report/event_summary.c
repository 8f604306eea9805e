#include "host/output/report/event_summary.h"

#include <inttypes.h>

#include "base/units.h"

static const char *const end_advice[STACK_END_COUNT] = {
	[STACK_DUMP_EXHAUSTED] = "deeper than the dump, and the rest is in doubt; try --stitch",
	[STACK_DUMP_SHORT] = "the kernel could not copy all of the stack",
	[STACK_NO_UNWIND_INFO] = "code without unwind tables or frame pointers",
	[STACK_MISSING_MODULE] = "a file is not on this host; give --sysroot",
	[STACK_BAD_FRAME] = "a return address that leads nowhere",
	[STACK_NO_REGISTERS] =
		"no user registers, as in a kernel thread or one that could not be stopped",
	[STACK_DEPTH_LIMIT] = "more frames than the limit",
	[STACK_CHAIN_LOST] = "the deferred call chain never came",
};

static const char *advice_for(const struct tally_event *event, enum stack_end end)
{
	if (event->by_ptrace && end == STACK_DUMP_SHORT)
		return "the stack's mapping ended, or could not be read";
	if (event->by_ptrace && end == STACK_NO_REGISTERS)
		return "the thread could not be stopped";
	return end_advice[end];
}

static void print_heading(struct view *view, const struct tally_event *event)
{
	if (event->of_waits)
		view_heading(view, "%s: %" PRIu64 " waits", event->name, event->samples);
	else if (event->counts_time)
		view_heading(view, "%s: %" PRIu64 " samples, %s", event->name, event->samples,
			     format_duration(event->period).text);
	else
		view_heading(view, "%s: %" PRIu64 " samples, %" PRIu64 " events", event->name,
			     event->samples, event->period);
}

static void print_measure(struct view *view, const struct measure_choice *choice,
			  const struct tally_event *event)
{
	if (choice->measure == MEASURE_TIME)
		view_line(view, "Weighed by time: %s", format_duration(event->weight).text);
	else if (choice->measure == MEASURE_SAMPLES || choice->measure == MEASURE_PERIOD)
		view_line(view, "Weighed by %s", choice->name);
	if (choice->measure != MEASURE_VALUE)
		return;

	const struct value_sums *sums = &event->stacks->value_sums;

	view_line(view, "Weighed by %s: %s in all", choice->name,
		  format_weight(event->weight, event->stacks->unit).text);
	if (sums->repeated)
		view_line(view, "  an estimate, since %" PRIu64 " samples stand for several",
			  sums->repeated);
	for (enum value_fault fault = 0; fault < VALUE_FAULT_COUNT; fault++) {
		if (sums->faults[fault])
			view_line(view, "  %" PRIu64 " samples have %s, and weigh nothing",
				  sums->faults[fault], value_fault_words(fault));
	}
}

static void put_measure(struct json *json, const struct measure_choice *choice,
			const struct tally_event *event)
{
	const struct value_sums *sums = &event->stacks->value_sums;

	json_text(json, "measure", choice->name);
	json_key(json, "weight");
	print_text(json->out, format_weight(event->weight, event->stacks->unit).text);
	if (event->left_out_samples) {
		json_key(json, "all_weight");
		print_text(json->out, format_weight(tally_whole(event), event->stacks->unit).text);
	}
	if (choice->measure != MEASURE_VALUE)
		return;
	json_bool(json, "estimated", sums->repeated);
	json_begin_object(json, "weightless_samples");
	for (enum value_fault fault = 0; fault < VALUE_FAULT_COUNT; fault++) {
		if (sums->faults[fault])
			json_unsigned(json, value_fault_name(fault), sums->faults[fault]);
	}
	json_end_object(json);
}

static void print_summary(struct view *view, const struct tally_event *event)
{
	const uint64_t *ends = event->weight ? event->stack_end_weights : event->stack_ends;
	uint64_t stacks = (event->weight ? event->weight : event->samples) - ends[STACK_END_NONE];

	if (event->by_ptrace)
		view_line(view,
			  "Sampled with ptrace: time in the kernel is in the calling function");
	if (event->left_out_samples)
		view_line(view, "Shares are of all %" PRIu64 " samples; the filters keep %.2f%%",
			  event->samples + event->left_out_samples,
			  percent_of(event->weight, tally_whole(event)));
	if (stacks)
		view_line(view, "Stacks: %.2f%% complete",
			  percent_of(ends[STACK_COMPLETE], stacks));
	for (enum stack_end end = STACK_COMPLETE + 1; end < STACK_END_COUNT; end++) {
		if (event->stack_ends[end])
			view_line(view, "  %6.2f%% %s: %s", percent_of(ends[end], stacks),
				  stack_end_name(end), advice_for(event, end));
	}
}

static void put_summary(struct json *json, const struct tally_event *event)
{
	json_text(json, "name", event->name);
	json_unsigned(json, "samples", event->samples);
	json_unsigned(json, "period", event->period);
	if (event->left_out_samples) {
		json_unsigned(json, "all_samples", event->samples + event->left_out_samples);
		json_unsigned(json, "all_period", event->period + event->left_out_period);
	}
	json_begin_object(json, "stack_ends");
	for (enum stack_end end = STACK_COMPLETE; end < STACK_END_COUNT; end++) {
		if (event->stack_ends[end])
			json_unsigned(json, stack_end_name(end), event->stack_ends[end]);
	}
	json_end_object(json);
}

void event_summary_show(struct view *view, const struct report_settings *settings,
			const struct tally_event *event)
{
	if (view->as_json) {
		put_summary(&view->json, event);
		if (settings->weight.measure)
			put_measure(&view->json, &settings->weight, event);
		return;
	}
	print_heading(view, event);
	print_measure(view, &settings->weight, event);
	print_summary(view, event);
}

struct column event_weight_column(const struct report_settings *settings, const char *key,
				  size_t offset)
{
	switch (settings->weight.measure) {
	case MEASURE_PERIOD:
		return (struct column){ key, "Period", COLUMN_COUNT, offset };
	case MEASURE_TIME:
		return (struct column){ key, "Time", COLUMN_DURATION, offset };
	case MEASURE_VALUE:
		return (struct column){ key, settings->weight.name, COLUMN_WEIGHT, offset };
	default:
		return (struct column){ key, NULL, COLUMN_COUNT, offset };
	}
}
