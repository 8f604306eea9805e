#include "cmd/info_print.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

#define SHOWN_PLACES 10

static const char *arch_name(const struct catalog *catalog)
{
	return catalog->arch ? catalog->arch->name : catalog_property(catalog, PROPERTY_ARCH);
}

static bool is_shown(const struct stream_event *event)
{
	return event && event->roles != ROLE_TRACKING && event->roles != ROLE_FETCH;
}

static void print_line(struct printer *out, const char *label, const char *value)
{
	if (!value)
		return;
	print_format(out, "%-10s ", label);
	print_untrusted(out, value);
	print_char(out, '\n');
}

static void print_share(struct printer *out, uint64_t count, uint64_t weight, uint64_t total)
{
	unsigned tenths = total ? (unsigned)((weight * 1000 + total / 2) / total) : 0;

	print_format(out, "  %3u.%u%% %9" PRIu64 "  ", tenths / 10, tenths % 10, count);
}

static void print_places(struct printer *out, const struct summary *summary)
{
	const struct places *places = &summary->places;

	print_text(out, "\nSamples by thread\n");
	for (size_t i = 0; i < min_size(places->threads.count, SHOWN_PLACES); i++) {
		const struct place_thread *thread = places->threads.items[i];

		if (!thread->samples)
			break;
		print_share(out, thread->samples, thread->weight, summary->weight);
		print_untrusted(out, thread->comm);
		print_format(out, " (%d/%d)\n", (int)thread->pid, (int)thread->tid);
	}
	print_text(out, "\nSamples by module\n");
	for (size_t i = 0; i < min_size(places->modules.count, SHOWN_PLACES); i++) {
		const struct place_module *module = places->modules.items[i];

		if (!module->samples)
			break;
		print_share(out, module->samples, module->weight, summary->weight);
		print_untrusted(out, module->identity.path);
		print_char(out, '\n');
	}
}

static void print_counts(struct printer *out, const struct summary *summary, uint64_t size)
{
	char unit[32];
	const char *aux = summary_aux_unit(summary, unit, sizeof(unit));

	print_line(out, "duration", format_duration(summary->last_time - summary->first_time).text);
	print_format(out, "samples    %" PRIu64, summary->samples);
	if (summary->samples)
		print_format(out, ", %" PRIu64 " bytes each", size / summary->samples);
	if (summary->readings)
		print_format(out, "; %" PRIu64 " of them in %" PRIu64 " readings of :S",
			     summary->samples_of_readings, summary->readings);
	print_format(out, "\nlost       %" PRIu64, summary_lost(summary));
	for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
		if (summary->lost[cause])
			print_format(out, ", %s: %" PRIu64, loss_cause_name(cause),
				     summary->lost[cause]);
	}
	print_char(out, '\n');
	if (summary->throttles)
		print_format(out, "throttled  %" PRIu64 " times\n", summary->throttles);
	if (summary->recorder_cpu)
		print_format(out, "recorder   %s of CPU time\n",
			     format_duration(summary->recorder_cpu).text);
	if (aux) {
		print_format(out, "trace      %s from ", format_size(summary->aux_bytes).text);
		print_untrusted(out, aux);
		print_char(out, '\n');
	}
}

static void print_crash(struct printer *out, const struct trigger_record *trigger)
{
	const char *name = trigger_signal_name(trigger), *cause = trigger_signal_cause(trigger);

	if (!name)
		return;
	print_format(out, "signal     %s%s%s\n", name, cause ? ": " : "", cause ? cause : "");
	if (trigger->flags & TRIGGER_HAS_ADDRESS)
		print_format(out, "address    0x%" PRIx64 "\n", trigger->address);
	if (trigger->flags & TRIGGER_HANDLED)
		print_format(out, "handler    ended the process after %s\n",
			     format_duration(trigger->duration).text);
}

static void print_trigger(struct printer *out, const struct summary *summary)
{
	const struct trigger_record *trigger = &summary->trigger.record;
	const struct places *places = &summary->places;

	print_text(out, "trigger    ");
	print_untrusted(out, trigger->event);
	if (trigger->duration && !trigger->signal)
		print_format(out, " of %s", format_duration(trigger->duration).text);
	for (size_t i = 0; trigger->tid && i < places->threads.count; i++) {
		if (places->threads.items[i]->tid == trigger->tid &&
		    *places->threads.items[i]->comm) {
			print_text(out, " in ");
			print_untrusted(out, places->threads.items[i]->comm);
			break;
		}
	}
	if (trigger->tid)
		print_format(out, " (%d/%d)", (int)trigger->pid, (int)trigger->tid);
	print_text(out, trigger->flags & TRIGGER_LEADS ? "\n" : ", the latest in this window\n");
	print_crash(out, trigger);
	print_line(out, "date", trigger_date(trigger).text);
	if (trigger->others)
		print_format(out, "shared     with %u other trigger%s\n", trigger->others,
			     trigger->others == 1 ? "" : "s");
	if (trigger->dropped)
		print_format(out, "dropped    %u other snapshot%s so far; --snapshots keeps more\n",
			     trigger->dropped, trigger->dropped == 1 ? "" : "s");
	print_char(out, '\n');
}

/* "clean" says that the file is whole, and would be misread in a crash's snapshot. */
static void print_end(struct printer *out, const struct summary *summary)
{
	const struct trigger_record *trigger = &summary->trigger.record;
	const char *reason = summary->end_reason;

	if (reason && trigger->signal && (trigger->flags & TRIGGER_LEADS)) {
		print_line(out, "ended", "with the crash");
		return;
	}
	print_format(out, "ended      %s", !reason ? "cut" : *reason ? "clean: " : "clean");
	print_untrusted(out, reason ? reason : "");
	print_char(out, '\n');
}

void info_print_text(struct printer *out, const struct summary *summary,
		     const struct source *source)
{
	static const char *const shown[] = { PROPERTY_KERNEL,  PROPERTY_HOST,	  PROPERTY_COMMAND,
					     PROPERTY_SAMPLER, PROPERTY_SCRUBBED, PROPERTY_UNREAD };
	const struct catalog *catalog = &summary->catalog;

	if (summary->trigger.record.event)
		print_trigger(out, summary);
	print_format(out, "format     %s %u, %s\n", source->kind, source->version,
		     format_size(source->position).text);
	print_line(out, "arch", arch_name(catalog));
	for (size_t i = 0; i < COUNT_OF(shown); i++)
		print_line(out, shown[i], catalog_property(catalog, shown[i]));
	print_line(out, "stack data", catalog_has_stack_data(catalog) ? "kept" : "left out");
	print_counts(out, summary, source->position);
	print_end(out, summary);
	if (source->damaged_bytes)
		print_line(out, "damaged", format_size(source->damaged_bytes).text);
	print_text(out, "\nSamples by event\n");
	for (size_t i = 0; i < catalog->events.count; i++) {
		if (!is_shown(catalog->events.items[i]))
			continue;
		print_format(out, "  %16" PRIu64 "  ", summary->event_samples[i]);
		print_untrusted(out, catalog->events.items[i]->name);
		print_char(out, '\n');
	}
	if (summary->samples)
		print_places(out, summary);
}

static void add_events(struct json *json, const struct summary *summary)
{
	json_begin_array(json, "events");
	for (size_t i = 0; i < summary->catalog.events.count; i++) {
		const struct stream_event *event = summary->catalog.events.items[i];

		if (!is_shown(event))
			continue;
		json_begin_object(json, NULL);
		json_text(json, "name", event->name);
		json_unsigned(json, "samples", summary->event_samples[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void add_places(struct json *json, const struct places *places)
{
	json_begin_array(json, "modules");
	for (size_t i = 0; i < places->modules.count; i++) {
		const struct place_module *module = places->modules.items[i];

		json_begin_object(json, NULL);
		json_text(json, "path", module->identity.path);
		if (module->identity.build_id.size)
			json_text(json, "build_id", build_id_text(&module->identity.build_id).text);
		json_unsigned(json, "samples", module->samples);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "threads");
	for (size_t i = 0; i < places->threads.count && places->threads.items[i]->samples; i++) {
		const struct place_thread *thread = places->threads.items[i];

		json_begin_object(json, NULL);
		json_signed(json, "pid", (int32_t)thread->pid);
		json_signed(json, "tid", (int32_t)thread->tid);
		json_text(json, "comm", thread->comm);
		json_unsigned(json, "samples", thread->samples);
		json_end_object(json);
	}
	json_end_array(json);
}

static void add_counts(struct json *json, const struct summary *summary)
{
	json_unsigned(json, "duration", summary->last_time - summary->first_time);
	json_unsigned(json, "samples", summary->samples);
	if (summary->readings) {
		json_unsigned(json, "readings", summary->readings);
		json_unsigned(json, "samples_of_readings", summary->samples_of_readings);
	}
	json_unsigned(json, "lost", summary_lost(summary));
	json_begin_object(json, "lost_by_cause");
	for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
		if (summary->lost[cause])
			json_unsigned(json, loss_cause_name(cause), summary->lost[cause]);
	}
	json_end_object(json);
	json_unsigned(json, "throttled", summary->throttles);
	if (summary->recorder_cpu)
		json_unsigned(json, "recorder_cpu", summary->recorder_cpu);
}

static void add_trigger(struct json *json, const struct trigger_record *trigger)
{
	json_begin_object(json, "trigger");
	json_text(json, "event", trigger->event);
	json_unsigned(json, "time", trigger->time);
	json_unsigned(json, "realtime", trigger->realtime);
	if (trigger->tid) {
		json_signed(json, "pid", (int32_t)trigger->pid);
		json_signed(json, "tid", (int32_t)trigger->tid);
	}
	if (trigger->signal) {
		json_text(json, "signal", trigger_signal_name(trigger));
		json_signed(json, "code", trigger->code);
		json_text(json, "cause", trigger_signal_cause(trigger));
		json_bool(json, "handled", trigger->flags & TRIGGER_HANDLED);
	}
	if (trigger->flags & TRIGGER_HAS_ADDRESS)
		json_hex(json, "address", trigger->address);
	if (trigger->duration)
		json_unsigned(json, "duration", trigger->duration);
	if (trigger->flags & TRIGGER_LEADS) {
		json_unsigned(json, "others", trigger->others);
		json_unsigned(json, "dropped", trigger->dropped);
	}
	json_end_object(json);
}

void info_print_json(struct printer *out, const struct summary *summary,
		     const struct source *source)
{
	static const char *const shown[] = { PROPERTY_KERNEL, PROPERTY_HOST, PROPERTY_BOOT_ID,
					     PROPERTY_COMMAND, PROPERTY_UNREAD };
	struct json json = { .out = out };
	char unit[32];
	const char *aux = summary_aux_unit(summary, unit, sizeof(unit));
	const char *sampler = catalog_property(&summary->catalog, PROPERTY_SAMPLER);

	json_begin_object(&json, NULL);
	if (summary->trigger.record.event)
		add_trigger(&json, &summary->trigger.record);
	json_unsigned(&json, "format", source->version);
	json_text(&json, "kind", source->kind);
	json_text(&json, "arch", arch_name(&summary->catalog));
	json_text(&json, PROPERTY_BYTE_ORDER, summary->catalog.big_endian ? "big" : "little");
	for (size_t i = 0; i < COUNT_OF(shown); i++)
		json_text(&json, shown[i], catalog_property(&summary->catalog, shown[i]));
	json_text(&json, PROPERTY_SAMPLER, sampler ? sampler : "perf");
	json_bool(&json, "stack_data", catalog_has_stack_data(&summary->catalog));
	if (summary->started_at)
		json_unsigned(&json, "started", summary->started_at);
	add_counts(&json, summary);
	json_text(&json, "ended", summary->end_reason ? "clean" : "cut");
	json_text(&json, "end_reason", summary->end_reason);
	json_unsigned(&json, "damaged_bytes", source->damaged_bytes);
	add_events(&json, summary);
	add_places(&json, &summary->places);
	json_begin_array(&json, "aux");
	if (aux) {
		json_begin_object(&json, NULL);
		json_text(&json, "pmu", aux);
		json_unsigned(&json, "bytes", summary->aux_bytes);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	json_end_line(&json);
}
