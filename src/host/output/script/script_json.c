/* `script --json`: one object a line. docs/viewing.md lists the keys. */
#include "base/json.h"
#include "host/output/common/frame_json.h"
#include "host/output/common/labels.h"
#include "host/output/common/sample_facts.h"
#include "host/output/sched/delay_json.h"
#include "host/output/script/frame_cache.h"
#include "host/output/script/registers.h"
#include "host/output/script/script.h"

struct script_json {
	const struct output_context *context;
	struct json json;
	struct frame_cache frames;
};

static void print_frame(struct printer *out, const struct frame *frame, uint64_t style)
{
	struct json json = { .out = out };

	(void)style;
	json_begin_object(&json, NULL);
	frame_put_members(&json, frame);
	json_end_object(&json);
}

static void put_frame(struct script_json *script, const char *key, const struct frame *frame)
{
	if (!frame)
		return;
	json_key(&script->json, key);
	frame_cache_print(&script->frames, script->json.out, frame);
}

/* JSON has no number for "inf" and "nan". */
static void put_real(struct json *json, const struct value *value)
{
	struct label_buffer buffer;
	const char *text = value_label(value, &buffer);

	if (strchr(text, 'n')) {
		json_text(json, value->name, text);
		return;
	}
	json_key(json, value->name);
	print_text(json->out, text);
}

static void put_value(struct json *json, const struct value *value)
{
	switch (value->type) {
	case VALUE_NULL:
		json_null(json, value->name);
		break;
	case VALUE_UNSIGNED:
		json_unsigned(json, value->name, value->number);
		break;
	case VALUE_SIGNED:
		json_signed(json, value->name, (int64_t)value->number);
		break;
	case VALUE_HEX:
		json_hex(json, value->name, value->number);
		break;
	case VALUE_REAL:
		put_real(json, value);
		break;
	case VALUE_TEXT:
		json_text_bytes(json, value->name, (const char *)value->bytes.data,
				value->bytes.size);
		break;
	case VALUE_BYTES:
		json_key(json, value->name);
		print_char(json->out, '"');
		for (size_t i = 0; i < value->bytes.size; i++)
			print_hex(json->out, value->bytes.data[i], 2, '0');
		print_char(json->out, '"');
		break;
	}
}

static void put_values(struct json *json, const char *key, const struct values *values)
{
	if (!values->count)
		return;
	json_begin_object(json, key);
	for (size_t i = 0; i < values->count; i++)
		put_value(json, &values->items[i]);
	json_end_object(json);
}

static void put_frame_with_locals(struct json *json, const struct frame *frame,
				  const struct values *locals)
{
	json_begin_object(json, NULL);
	frame_put_members(json, frame);
	put_values(json, "locals", locals);
	json_end_object(json);
}

/* `locals` may be NULL. */
static void put_stack(struct script_json *script, const struct stack *stack,
		      const struct values *locals)
{
	json_begin_array(&script->json, "stack");
	for (size_t i = 0; i < stack->count; i++) {
		if (locals && locals[i].count)
			put_frame_with_locals(&script->json, stack->frames[i], &locals[i]);
		else
			put_frame(script, NULL, stack->frames[i]);
	}
	json_end_array(&script->json);
	if (stack->end != STACK_END_NONE)
		json_text(&script->json, "stack_end", stack_end_name(stack->end));
}

static void put_register_set(struct json *json, const char *key, const struct catalog *catalog,
			     const struct sample_registers *registers, uint64_t mask)
{
	struct named_registers named;

	if (!mask)
		return;
	registers_name(catalog, registers, mask, &named);
	json_begin_object(json, key);
	for (size_t i = 0; i < named.count; i++)
		json_hex(json, named.items[i].name, named.items[i].value);
	json_end_object(json);
}

static void put_registers(struct script_json *script, const struct sample *sample)
{
	const struct script_settings *settings = script->context->settings;
	const struct catalog *catalog = resolver_catalog(script->context->resolver);
	uint64_t user = registers_asked_for(catalog, sample);

	if ((fields_of_any_kind(&settings->fields) & SHOW(USER_REGISTERS)) ||
	    (!user && registers_exceed_unwinding(catalog, sample)))
		user = sample->user.mask;
	if (!user && !sample->interrupt.mask)
		return;
	json_begin_object(&script->json, "regs");
	put_register_set(&script->json, "user", catalog, &sample->user, user);
	put_register_set(&script->json, "intr", catalog, &sample->interrupt,
			 sample->interrupt.mask);
	json_end_object(&script->json);
}

static void put_branch_stack(struct json *json, const struct sample *sample)
{
	json_begin_array(json, "branches");
	for (size_t i = 0; i < sample->branch_count; i++) {
		json_begin_object(json, NULL);
		json_hex(json, "from", sample->branches[i].from);
		json_hex(json, "to", sample->branches[i].to);
		json_bool(json, "mispredicted", sample->branches[i].mispred);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_hardware_fields(struct json *json, const struct resolved *resolved)
{
	const struct sample *sample = resolved->sample;
	char level[32];

	if (sample->misc & PERF_RECORD_MISC_EXACT_IP)
		json_bool(json, "precise", true);
	if (sample_has(resolved, PERF_SAMPLE_ADDR))
		json_hex(json, "data_address", sample->address);
	if (sample_has(resolved, SAMPLE_ANY_WEIGHT))
		json_unsigned(json, "weight", sample_weight(resolved));
	json_text(json, "memory_level", sample_memory_level(resolved, level, sizeof(level)));
	if (sample_has(resolved, PERF_SAMPLE_BRANCH_STACK))
		put_branch_stack(json, sample);
}

static void put_sample(struct script_json *script, const struct resolved *resolved)
{
	struct json *json = &script->json;

	json_unsigned(json, "period", resolved->period);
	if (resolved->includes_ready)
		json_bool(json, "includes_ready", true);
	if (sample_has(resolved, PERF_SAMPLE_IP))
		json_hex(json, "ip", resolved->sample->ip);
	else if (resolved->stack.count)
		json_hex(json, "ip", resolved->stack.frames[0]->address);
	put_stack(script, &resolved->stack, resolved->locals);
	if (resolved->sample)
		put_registers(script, resolved->sample);
	put_values(json, "fields", &resolved->fields);
	put_values(json, "fetch", &resolved->fetched);
	if (resolved->sample)
		put_hardware_fields(json, resolved);
}

/* The kernel gives -1 for a task that is all but gone. */
static void put_thread(struct json *json, const struct thread *thread)
{
	json_signed(json, "pid", (int32_t)thread->pid);
	json_signed(json, "tid", (int32_t)thread->tid);
	json_text(json, "comm", thread->comm);
}

static void put_duration(struct json *json, const struct resolved *resolved)
{
	json_unsigned(json, "duration", resolved->duration);
	if (resolved->unfinished)
		json_bool(json, "unfinished", true);
}

static void put_syscall(struct script_json *script, const struct resolved *resolved)
{
	struct json *json = &script->json;

	json_text(json, "name", resolved->text);
	json_begin_array(json, "args");
	for (unsigned i = 0; i < resolved->argument_count; i++)
		json_hex(json, NULL, resolved->arguments[i]);
	json_end_array(json);
	json_text(json, "args_text", resolved->arguments_text);
	json_text(json, "path", resolved->path);
	if (!resolved->unfinished)
		json_signed(json, "result", resolved->result);
	json_text(json, "error", resolved->error_name);
	put_duration(json, resolved);
	if (resolved->stack.count)
		put_stack(script, &resolved->stack, resolved->locals);
}

static void put_wait(struct script_json *script, const struct resolved *resolved)
{
	struct json *json = &script->json;

	put_duration(json, resolved);
	put_stack(script, &resolved->stack, resolved->locals);
	if (resolved->delay)
		delay_put_members(json, resolved, resolved->delay->explain(resolved->delay));
	if (!resolved->waker)
		return;
	json_begin_object(json, "waker");
	put_thread(json, resolved->waker);
	put_stack(script, &resolved->waker_stack, NULL);
	json_end_object(json);
}

static void put_lock(struct script_json *script, const struct resolved *resolved)
{
	json_text(&script->json, "name", resolved->text);
	json_hex(&script->json, "address", resolved->lock_address);
	put_wait(script, resolved);
}

static void put_off_cpu(struct script_json *script, const struct resolved *resolved)
{
	json_text(&script->json, "state", resolved->text);
	if (resolved->is_estimate)
		json_bool(&script->json, "sampled", true);
	if (resolved->has_ready)
		json_unsigned(&script->json, "ready", resolved->ready);
	if (resolved->includes_ready)
		json_bool(&script->json, "includes_ready", true);
	put_wait(script, resolved);
}

static void put_branch(struct script_json *script, const struct resolved *resolved)
{
	json_text(&script->json, "kind", resolved->text);
	put_frame(script, "from", resolved->from);
	put_frame(script, "to", resolved->to);
}

static void put_trace_error(struct script_json *script, const struct resolved *resolved)
{
	json_text(&script->json, "reason", resolved->text);
}

static void put_lost(struct script_json *script, const struct resolved *resolved)
{
	json_unsigned(&script->json, "count", resolved->lost_count);
	json_text(&script->json, "cause", resolved->text);
}

static void put_marker(struct script_json *script, const struct resolved *resolved)
{
	json_text(&script->json, "text", resolved->text);
	if (resolved->duration)
		json_unsigned(&script->json, "duration", resolved->duration);
}

static void put_switch(struct script_json *script, const struct resolved *resolved)
{
	struct json *json = &script->json;

	json_text(json, "direction", resolved->switched_out ? "out" : "in");
	if (resolved->preempted)
		json_bool(json, "preempted", true);
	if (resolved->other) {
		json_begin_object(json, resolved->switched_out ? "next" : "previous");
		put_thread(json, resolved->other);
		json_end_object(json);
	}
}

static void (*const put_by_type[RESOLVED_TYPE_COUNT])(struct script_json *,
						      const struct resolved *) = {
	[RESOLVED_SAMPLE] = put_sample, [RESOLVED_SYSCALL] = put_syscall,
	[RESOLVED_LOCK] = put_lock,	[RESOLVED_OFF_CPU] = put_off_cpu,
	[RESOLVED_BRANCH] = put_branch, [RESOLVED_TRACE_ERROR] = put_trace_error,
	[RESOLVED_LOST] = put_lost,	[RESOLVED_MARKER] = put_marker,
	[RESOLVED_SWITCH] = put_switch, [RESOLVED_DELAY] = put_wait,
};

static int script_json_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct script_json *script = state;
	struct json *json = &script->json;

	(void)err;
	json_begin_object(json, NULL);
	json_text(json, "type", resolved_type_name(resolved->type));
	if (resolved->type == RESOLVED_SAMPLE)
		json_text(json, "event", event_label(resolved));
	json_unsigned(json, "time", resolved->time);
	if (resolved->cpu != UNKNOWN_CPU)
		json_unsigned(json, "cpu", resolved->cpu);
	if (resolved->thread)
		put_thread(json, resolved->thread);
	put_by_type[resolved->type](script, resolved);
	json_end_object(json);
	json_end_line(json);
	return 0;
}

static void *script_json_create(const struct output_context *context, struct error *err)
{
	struct script_json *script = HEAP_NEW(struct script_json);

	(void)err;
	script->context = context;
	script->json.out = context->out;
	script->frames.print = print_frame;
	return script;
}

static int script_json_finish(void *state, struct error *err)
{
	struct script_json *script = state;

	(void)err;
	frame_cache_free(&script->frames);
	free(script);
	return 0;
}

const struct output_format script_json_format = {
	.name = "json",
	.needs = NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES | NEEDS_LINES | NEEDS_FIELDS |
		 NEEDS_BRANCHES | NEEDS_DELAYS,
	.create = script_json_create,
	.add = script_json_add,
	.finish = script_json_finish,
};
