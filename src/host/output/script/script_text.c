/* `script`: the layout of `perf script`, down to the spaces, since many programs parse it. */
#include "base/text.h"
#include "base/units.h"
#include "host/output/common/labels.h"
#include "host/output/common/sample_facts.h"
#include "host/output/script/text_calls.h"
#include "host/output/script/text_frames.h"
#include "host/output/script/text_line.h"
#include "host/output/script/text_records.h"
#include "host/resolve/model/chain_kinds.h"
#include "host/resolve/model/delay.h"

#define FLAGS_WIDTH 21

static size_t event_width(struct script_text *script)
{
	const struct catalog *catalog = resolver_catalog(script->resolver);

	for (; script->events_measured < catalog->events.count; script->events_measured++) {
		const struct stream_event *event = catalog->events.items[script->events_measured];

		if (event && (event->roles & ROLE_SAMPLED))
			script->event_width = max_u64(script->event_width, strlen(event->name));
	}
	return script->event_width;
}

static void print_quoted(struct printer *out, const char *text, size_t size)
{
	print_char(out, '"');
	print_untrusted_bytes(out, text, size);
	print_char(out, '"');
}

/* Returns whether there were any. */
static bool print_values(struct printer *out, const struct values *values, bool after_text)
{
	for (size_t i = 0; i < values->count; i++) {
		const struct value *value = &values->items[i];
		struct label_buffer buffer;

		if (i || after_text)
			print_char(out, ' ');
		print_untrusted(out, value->name);
		print_char(out, '=');
		if (value->type == VALUE_TEXT) {
			print_quoted(out, (const char *)value->bytes.data, value->bytes.size);
		} else if (value->type == VALUE_BYTES) {
			for (size_t at = 0; at < value->bytes.size; at++)
				print_hex(out, value->bytes.data[at], 2, '0');
		} else {
			print_text(out, value_label(value, &buffer));
		}
	}
	return values->count > 0;
}

static struct frame_cache *cache_for(struct script_text *script, uint64_t fields)
{
	fields &= SHOW_OF_FRAME;
	for (size_t i = 0; i < script->frame_caches.count; i++) {
		if (script->frame_caches.items[i].style == fields)
			return &script->frame_caches.items[i];
	}

	struct frame_cache *cache = VECTOR_ADD(&script->frame_caches);

	*cache = (struct frame_cache){ .print = text_print_frame, .style = fields };
	return cache;
}

/* Ends the line. An empty line has to follow. */
static void print_stack(struct script_text *script, const struct resolved *resolved,
			uint64_t fields)
{
	struct frame_cache *cache = cache_for(script, fields);

	print_char(script->out, '\n');
	for (size_t i = 0; i < resolved->stack.count; i++) {
		frame_cache_print(cache, script->out, resolved->stack.frames[i]);
		if (resolved->locals && resolved->locals[i].count) {
			print_text(script->out, "\t\t\t ");
			print_values(script->out, &resolved->locals[i], false);
			print_char(script->out, '\n');
		}
	}
}

/* `frame` may be NULL. */
static void print_place(struct script_text *script, const struct frame *frame, uint64_t fields)
{
	if (frame)
		frame_cache_print(cache_for(script, fields), script->out, frame);
	else
		text_print_frame(script->out, NULL, fields);
}

/* The stack, or else the innermost function that is not inlined, with the innermost line. */
static void print_code(struct script_text *script, const struct resolved *resolved, uint64_t fields)
{
	const struct frame *place = stack_first_real_frame(&resolved->stack);

	if (fields & SHOW(IN_STACK)) {
		print_stack(script, resolved, fields);
	} else if (place && (fields & SHOW(IP))) {
		print_char(script->out, ' ');
		print_place(script, place, fields);
		text_print_source(script->out, resolved->stack.frames[0], fields);
	}
}

static void print_fields(struct printer *out, const struct resolved *resolved)
{
	bool any = resolved->fields_text ? print_untrusted(out, resolved->fields_text) > 0
					 : print_values(out, &resolved->fields, false);

	print_values(out, &resolved->fetched, any);
}

static void print_period(struct printer *out, uint64_t period, uint64_t fields)
{
	if (fields & SHOW(PERIOD)) {
		print_decimal(out, period, 10, ' ');
		print_char(out, ' ');
	}
}

static void print_flags(struct printer *out, const char *prefix, const char *name, uint64_t fields)
{
	if (fields & SHOW(FLAGS))
		print_format(out, "  %s%-*s ", prefix, FLAGS_WIDTH - (int)strlen(prefix), name);
}

static bool is_ascii(const char *text)
{
	while (*text && !(*text & 0x80))
		text++;
	return !*text;
}

/* Most names need no escapes, and are then copied without another look. */
static void print_event(struct script_text *script, const struct resolved *resolved)
{
	struct printer *out = script->out;
	const char *name = event_label(resolved);
	size_t width = event_width(script);

	if (name == script->plain_event) {
		print_spaces(out, width - min_size(width, script->plain_event_length));
		print_bytes(out, name, script->plain_event_length);
	} else {
		size_t length = strlen(name);

		print_spaces(out, width - min_size(width, length));
		if (print_untrusted(out, name) == length && is_ascii(name)) {
			script->plain_event = name;
			script->plain_event_length = length;
		}
	}
	print_bytes(out, ": ", 2);
}

static void print_sample(struct script_text *script, const struct resolved *resolved,
			 uint64_t fields)
{
	struct printer *out = script->out;

	print_period(out, resolved->period, fields);
	if (fields & SHOW(EVENT))
		print_event(script, resolved);
	print_flags(out, "", "", fields);
	if (!script->settings->fields.exact || (fields & (SHOW(TRACE) | SHOW(SYNTHESIZED))))
		print_fields(out, resolved);
	if (resolved->sample)
		text_print_access(script, resolved, fields);
	print_code(script, resolved, fields);
	if (resolved->sample)
		text_print_machine_state(script, resolved, fields);
}

static void print_waker(struct printer *out, const struct resolved *resolved)
{
	struct label_buffer buffer;

	print_text(out, " woken by ");
	print_untrusted(out, thread_label(resolved->waker, &buffer));
	print_format(out, "/%d", (int)resolved->waker->tid);
	for (size_t i = 0; i < resolved->waker_stack.count; i++) {
		const struct frame *frame = resolved->waker_stack.frames[i];

		if (frame->kernel)
			continue;
		print_text(out, " in ");
		print_untrusted(out, function_label(frame->function, &buffer));
		break;
	}
}

/* What perf calls a kind of branch. */
static const char *flags_of_branch(const char *kind)
{
	static const char renamed[][2][12] = {
		{ "conditional", "jcc" }, { "jump", "jmp" },   { "interrupt", "hw int" },
		{ "trace_begin", "jmp" }, { "trace_end", "" },
	};

	for (size_t i = 0; i < COUNT_OF(renamed); i++) {
		if (text_equal(kind, renamed[i][0]))
			return renamed[i][1];
	}
	return kind;
}

static void print_branch(struct script_text *script, const struct resolved *resolved,
			 uint64_t fields)
{
	const struct field_choice *choice = &script->settings->fields;
	const char *kind = resolved->text ? resolved->text : "";
	struct printer *out = script->out;

	print_period(out, 1, fields);
	if (fields & SHOW(EVENT))
		print_text(out, "branches: ");
	print_flags(out,
		    !resolved->from ? "tr strt "
		    : !resolved->to ? "tr end  "
				    : "",
		    flags_of_branch(kind), fields);
	if (!choice->exact)
		text_print_right_aligned(out, kind, 8);
	if (fields & SHOW(IP)) {
		print_char(out, ' ');
		print_place(script, frame_not_inlined(resolved->from), fields);
	}
	if ((fields & SHOW(ADDRESS)) || !choice->exact) {
		print_text(out, " => ");
		print_place(script, frame_not_inlined(resolved->to), fields);
	}
	text_print_source(out, resolved->from, fields);
	text_print_instruction(out, resolved->from, fields);
}

static void print_causes(struct printer *out, const struct explanation *explanation)
{
	for (size_t i = 0; i < explanation->cause_count; i++) {
		const struct cause *cause = &explanation->causes[i];

		print_format(out, "%s %s ",
			     i			     ? ","
			     : explanation->inverter ? " inversion by"
						     : " for",
			     cause_kind_name(cause->kind));
		print_untrusted(out, cause->name);
		print_format(out, " %s", format_duration(cause->duration).text);
	}
}

static void print_duration(struct printer *out, uint64_t duration)
{
	print_text(out, " <");
	print_decimal(out, duration / SECOND, 0, ' ');
	print_char(out, '.');
	print_decimal(out, duration % SECOND, 9, '0');
	print_char(out, '>');
}

static void print_details(struct printer *out, const struct resolved *resolved)
{
	if (resolved->type == RESOLVED_LOST) {
		print_decimal(out, resolved->lost_count, 0, ' ');
		print_char(out, ' ');
	}
	print_untrusted(out, resolved->text ? resolved->text : UNKNOWN_LABEL);
	if (resolved->type == RESOLVED_SYSCALL)
		text_print_call(out, resolved);
	if (resolved->duration || resolved->has_ready)
		print_duration(out, resolved->duration);
	if (resolved->waker)
		print_waker(out, resolved);
	if (resolved->delay)
		print_causes(out, resolved->delay->explain(resolved->delay));
	if (resolved->delay && resolved->delay->stack_is_guessed)
		print_text(out, "; the stack is a guess");
	if (resolved->has_ready) {
		print_text(out, ", then ready");
		print_duration(out, resolved->ready);
	}
}

/* "TYPE: TEXT ...", for what perf has no layout for. */
static void print_other(struct script_text *script, const struct resolved *resolved,
			uint64_t fields)
{
	if (fields & SHOW(EVENT)) {
		print_text(script->out, resolved_type_name(resolved->type));
		print_text(script->out, ": ");
	}
	if (fields & SHOW(TRACE))
		print_details(script->out, resolved);
	print_code(script, resolved, fields);
}

static bool has_stack(const struct resolved *resolved)
{
	if (resolved->record)
		return resolved->event &&
		       (resolved->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN);
	if (resolved->type != RESOLVED_SAMPLE)
		return resolved->stack.count > 0;
	return resolved->stack.end != STACK_END_NONE || sample_has(resolved, PERF_SAMPLE_CALLCHAIN);
}

static bool is_unwound(struct script_text *script, const struct resolved *resolved)
{
	return sample_has(resolved, PERF_SAMPLE_STACK_USER) &&
	       !event_has_chain_dumps(resolved->event, resolver_catalog(script->resolver)->arch);
}

/* With those that say how frames are printed. */
static uint64_t choose_fields(struct script_text *script, const struct resolved *resolved,
			      bool stack)
{
	uint64_t fields = fields_of_item(&script->settings->fields, resolved, stack);

	if (stack && (fields & SHOW(IP)))
		fields |= SHOW(IN_STACK) | (is_unwound(script, resolved) ? SHOW(CALL_SITE) : 0);
	return fields && script->settings->whole_paths ? fields | SHOW(WHOLE_PATH) : fields;
}

/* Most samples are like the one before. */
static uint64_t fields_of_line(struct script_text *script, const struct resolved *resolved)
{
	bool stack = !script->settings->hide_stacks && has_stack(resolved);
	bool has_cpu = resolved->cpu != UNKNOWN_CPU;
	struct sample_line *last = &script->last_line;

	if (resolved->type != RESOLVED_SAMPLE || !resolved->sample)
		return choose_fields(script, resolved, stack);
	if (last->event != resolved->event || last->sample_type != resolved->sample->type ||
	    last->has_cpu != has_cpu || last->has_stack != stack)
		*last = (struct sample_line){ resolved->event, resolved->sample->type, has_cpu,
					      stack, choose_fields(script, resolved, stack) };
	return last->fields;
}

static void print_item(struct script_text *script, const struct resolved *resolved)
{
	uint64_t fields = fields_of_line(script, resolved);

	if (!fields && !resolved->record)
		return;
	text_print_start(script, resolved, fields);
	if (resolved->record)
		text_print_record(script->out, resolved);
	else if (resolved->type == RESOLVED_SAMPLE)
		print_sample(script, resolved, fields);
	else if (resolved->type == RESOLVED_BRANCH)
		print_branch(script, resolved, fields);
	else
		print_other(script, resolved, fields);
	print_char(script->out, '\n');
}

/* A recording describes its events and its clock before anything that has a time. */
static int check_recording(void *state, struct error *err)
{
	struct script_text *script = state;
	const struct field_choice *choice = &script->settings->fields;

	if (script->checked)
		return 0;
	script->checked = true;
	if ((fields_of_any_kind(choice) & SHOW(TIME_OF_DAY)) &&
	    !resolver_wall_clock(script->resolver)->latest.time)
		return fail(err,
			    "cannot show 'tod': the recording does not tie its clock to real time\n"
			    "leave it out of -F, or record with -k monotonic");
	return fields_check(choice, resolver_catalog(script->resolver), err);
}

static int script_text_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct script_text *script = state;

	if (resolved->type == RESOLVED_RECORD)
		record_names_see(&script->names, resolved);
	if ((resolved->time || resolved->sample) && check_recording(script, err) < 0)
		return -1;
	if (resolved->record
		    ? !resolved->left_out && text_shows_record(script->settings, resolved->record)
		    : resolved->type != RESOLVED_LOST || script->settings->show_lost)
		print_item(script, resolved);
	return 0;
}

static void *script_text_create(const struct output_context *context, struct error *err)
{
	struct script_text *script = HEAP_NEW(struct script_text);

	(void)err;
	script->out = context->out;
	script->resolver = context->resolver;
	script->settings = context->settings;
	return script;
}

static int script_text_finish(void *state, struct error *err)
{
	struct script_text *script = state;

	(void)err;
	for (size_t i = 0; i < script->frame_caches.count; i++)
		frame_cache_free(&script->frame_caches.items[i]);
	free(script->frame_caches.items);
	record_names_free(&script->names);
	free(script);
	return 0;
}

const struct output_format script_text_format = {
	.name = "text",
	.needs = NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES | NEEDS_FIELDS | NEEDS_FIELDS_TEXT |
		 NEEDS_BRANCHES | NEEDS_DELAYS,
	.create = script_text_create,
	.add = script_text_add,
	.end_input = check_recording,
	.finish = script_text_finish,
};
