/* pprof: equal stacks of one thread and event are added up. */
#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "host/output/common/by_id.h"
#include "host/output/common/call_tree.h"
#include "host/output/common/details.h"
#include "host/output/common/labels.h"
#include "host/output/common/output.h"
#include "host/output/common/sample_facts.h"
#include "host/output/common/time_shares.h"
#include "host/output/pprof/cpu_events.h"
#include "host/output/pprof/schema.h"
#include "host/output/pprof/tables.h"
#include "host/output/pprof/timing.h"

#define NO_COLUMN UINT32_MAX
#define SAMPLES_COLUMN 0
#define CPU_TYPE "cpu"

/* One of the values that every sample has. `name` and `unit` are indexes in the string table. */
struct value_column {
	uint32_t number;     /* in the order of appearance; samples and origins refer to it */
	uint32_t event_name; /* 0 for the columns of samples and of CPU time */
	const char *text;
	uint32_t name;
	uint32_t unit;
};

/* What a sample is labelled with. It is the first key of its path in the tree. */
struct origin {
	const struct thread *thread;
	uint32_t thread_name;
	uint32_t process_name;
	uint32_t event_name;
	uint32_t column;	       /* of its events' periods or its waits; or NO_COLUMN */
	const struct mapping *program; /* NULL while it is not known */
	uint64_t count;		       /* of samples and waits */
	bool counts_time;	       /* its periods or waits are nanoseconds */
	bool is_cpu_time;	       /* like `column`, this is decided at the end of its input */
};

struct totals {
	uint32_t node; /* of the tree */
	uint64_t samples;
	uint64_t cpu_time;
	uint64_t value;
};

struct pprof {
	const struct output_context *context;
	struct pprof_tables tables;
	VECTOR(struct value_column) columns;
	struct map origin_numbers;
	VECTOR(struct origin) origins;
	struct call_tree tree;
	VECTOR(struct totals) totals;	 /* of each stack */
	VECTOR(uint32_t) totals_numbers; /* by node: an index of `totals` plus 1, or 0 */

	uint32_t cpu_column;
	struct cpu_events cpu_events; /* of this input */
	size_t first_origin;	      /* of this input */
	struct time_shares time_shares;
	uint64_t period;
	uint64_t lost;
	struct pprof_timing timing;
};

static uint32_t add_column(struct pprof *pprof, uint32_t event_name, const char *type,
			   const char *unit)
{
	struct value_column column = { .number = (uint32_t)pprof->columns.count,
				       .event_name = event_name,
				       .name = pprof_string(&pprof->tables, type),
				       .unit = pprof_string(&pprof->tables, unit) };

	column.text = pprof->tables.strings.strings.items[column.name];
	*VECTOR_ADD(&pprof->columns) = column;
	return column.number;
}

static bool is_type_taken(const struct pprof *pprof, const char *type)
{
	for (size_t i = 0; i < pprof->columns.count; i++) {
		if (text_equal(pprof->columns.items[i].text, type))
			return true;
	}
	return text_equal(type, CPU_TYPE);
}

/*
 * Parca and Pyroscope join a type with others by colons into the name of a Prometheus metric, and
 * Pyroscope refuses a file with a hyphen in one. So "page-faults:u" becomes "page_faults_u".
 */
static void make_type_name(char *type, size_t size, const char *event)
{
	size_t length = 0;

	for (; *event && length + 1 < size; event++) {
		if (isalnum((unsigned char)*event))
			type[length++] = *event;
		else if (length && type[length - 1] != '_')
			type[length++] = '_';
	}
	type[length - (length && type[length - 1] == '_')] = '\0';
	if (!length)
		text_copy(type, size, "event");
}

static uint32_t column_of_event(struct pprof *pprof, uint32_t event_name, const char *unit)
{
	char stem[256], type[sizeof(stem) + 16];

	for (uint32_t i = 0; i < pprof->columns.count; i++) {
		if (event_name && pprof->columns.items[i].event_name == event_name)
			return i;
	}
	make_type_name(stem, sizeof(stem), pprof->tables.strings.strings.items[event_name]);
	text_copy(type, sizeof(type), stem);
	for (unsigned uses = 2; is_type_taken(pprof, type); uses++)
		text_format(type, sizeof(type), "%s_%u", stem, uses);
	return add_column(pprof, event_name, type, unit);
}

static void *pprof_create(const struct output_context *context, struct error *err)
{
	struct pprof *pprof = HEAP_NEW(struct pprof);

	if (pprof_tables_open(&pprof->tables, context->out, err)) {
		free(pprof);
		return NULL;
	}
	pprof->cpu_column = NO_COLUMN;
	pprof->context = context;
	add_column(pprof, 0, "samples", "count");
	return pprof;
}

static uint32_t origin_of(struct pprof *pprof, const struct resolved *resolved)
{
	struct pprof_tables *tables = &pprof->tables;
	struct label_buffer label;
	bool is_sample = resolved->type == RESOLVED_SAMPLE;
	struct origin origin = { .thread = resolved->thread };

	origin.thread_name = pprof_string(tables, thread_label(origin.thread, &label));
	origin.process_name = pprof_string(tables, thread_label(origin.thread->process, &label));
	origin.event_name = pprof_string(tables, profile_label(resolved));

	union map_value *slot = map_slot(&pprof->origin_numbers,
					 (uint64_t)origin.thread->id << 32 | origin.thread_name,
					 (uint64_t)origin.process_name << 32 | origin.event_name);

	if (!slot->number) {
		origin.counts_time = !is_sample || sample_counts_time(resolved);
		if (is_sample)
			cpu_events_see(&pprof->cpu_events, resolved, origin.event_name);
		*VECTOR_ADD(&pprof->origins) = origin;
		slot->number = pprof->origins.count;
	}

	struct origin *known = &pprof->origins.items[slot->number - 1];

	/*
	 * The first samples of a program are taken within exec, before it is mapped, and `perf
	 * inject` maps a file only at its first sample. So the search is repeated, ever more
	 * seldom.
	 */
	if (!known->program || count_bits(known->count) == 1) {
		const struct mapping *program =
			resolver_program_of(pprof->context->resolver, origin.thread);

		known->program = program ? program : known->program;
	}
	known->count++;
	return (uint32_t)slot->number - 1;
}

static uint32_t add_stack(struct pprof *pprof, uint32_t node, const struct stack *stack)
{
	for (size_t end = stack->count; end;) {
		size_t start = end - 1;

		while (start && stack->frames[start - 1]->inlined)
			start--;
		node = call_tree_child(
			&pprof->tree, node,
			pprof_location(&pprof->tables, stack->frames + start, end - start));
		end = start;
	}
	return node;
}

static struct totals *totals_of(struct pprof *pprof, uint32_t node)
{
	uint32_t *number = BY_ID(&pprof->totals_numbers, node);

	if (!*number) {
		*VECTOR_ADD(&pprof->totals) = (struct totals){ .node = node };
		*number = (uint32_t)pprof->totals.count;
	}
	return &pprof->totals.items[*number - 1];
}

static int pprof_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct pprof *pprof = state;
	bool is_sample = resolved->type == RESOLVED_SAMPLE;

	(void)err;
	pprof->lost += resolved_lost_records(resolved);
	if (!is_sample && resolved->type != RESOLVED_OFF_CPU && resolved->type != RESOLVED_LOCK)
		return 0;
	time_span_add(&pprof->timing.shown, details_start_time(resolved));
	time_span_add(&pprof->timing.shown, resolved->time);

	uint32_t node = call_tree_child(&pprof->tree, CALL_TREE_ROOT, origin_of(pprof, resolved));

	node = add_stack(pprof, node, &resolved->stack);
	struct totals *totals = totals_of(pprof, node);

	totals->samples += is_sample;
	totals->value += is_sample ? resolved->period : resolved->duration;
	if (is_sample)
		totals->cpu_time += time_shares_add(&pprof->time_shares, resolved, node);
	return 0;
}

/* Which events stand for CPU time is known only once all of an input's have been seen. */
static void assign_columns(struct pprof *pprof)
{
	const struct cpu_events *cpu = &pprof->cpu_events;

	for (; pprof->first_origin < pprof->origins.count; pprof->first_origin++) {
		struct origin *origin = &pprof->origins.items[pprof->first_origin];
		enum cpu_part part = cpu_events_part_of(cpu, origin->event_name);

		origin->is_cpu_time = part != CPU_PART_NONE;
		if (origin->is_cpu_time && pprof->cpu_column == NO_COLUMN) {
			pprof->cpu_column = add_column(pprof, 0, CPU_TYPE, "nanoseconds");
			pprof->period = cpu->period;
		}
		/* A clock's own column would only repeat that of CPU time. */
		if (part == CPU_PART_ALL && origin->counts_time)
			origin->column = NO_COLUMN;
		else
			origin->column =
				column_of_event(pprof, origin->event_name,
						origin->counts_time ? "nanoseconds" : "count");
	}
	pprof->cpu_events = (struct cpu_events){ 0 };
}

static int pprof_end_input(void *state, struct error *err)
{
	struct pprof *pprof = state;

	(void)err;
	pprof_timing_end_input(&pprof->timing, pprof->context);
	assign_columns(pprof);
	return 0;
}

static void write_label(struct pprof_tables *tables, const char *key, unsigned field,
			uint64_t value)
{
	size_t label = protobuf_begin(&tables->message, SAMPLE_LABEL);

	protobuf_number(&tables->message, LABEL_KEY, pprof_string(tables, key));
	protobuf_number(&tables->message, field, value);
	protobuf_end(&tables->message, label);
}

static void write_sample(struct pprof *pprof, const struct totals *totals)
{
	struct pprof_tables *tables = &pprof->tables;
	struct protobuf *out = &tables->message;
	const struct call_node *step = &pprof->tree.nodes.items[totals->node];
	size_t sample = protobuf_begin(out, PROFILE_SAMPLE);
	size_t list = protobuf_begin(out, SAMPLE_LOCATIONS);

	for (; step->parent != CALL_TREE_ROOT; step = &pprof->tree.nodes.items[step->parent])
		protobuf_varint(out, step->key);
	protobuf_end(out, list);

	const struct origin *origin = &pprof->origins.items[step->key];
	uint64_t cpu_time = origin->is_cpu_time ? totals->cpu_time : 0;

	list = protobuf_begin(out, SAMPLE_VALUES);
	for (size_t i = 0; i < pprof->columns.count; i++) {
		uint32_t column = pprof->columns.items[i].number;

		protobuf_varint(out, column == SAMPLES_COLUMN	   ? totals->samples
				     : column == pprof->cpu_column ? cpu_time
				     : column == origin->column	   ? totals->value
								   : 0);
	}
	protobuf_end(out, list);

	write_label(tables, "thread", LABEL_TEXT, origin->thread_name);
	write_label(tables, "process", LABEL_TEXT, origin->process_name);
	write_label(tables, "event", LABEL_TEXT, origin->event_name);
	write_label(tables, "pid", LABEL_NUMBER, origin->thread->pid);
	write_label(tables, "tid", LABEL_NUMBER, origin->thread->tid);
	protobuf_end(out, sample);
	pprof_tables_drain(tables);
}

static void write_column(struct protobuf *out, unsigned field, const struct value_column *column)
{
	size_t type = protobuf_begin(out, field);

	protobuf_number(out, VALUE_TYPE_NAME, column->name);
	protobuf_number(out, VALUE_TYPE_UNIT, column->unit);
	protobuf_end(out, type);
}

static void write_summary(struct pprof *pprof)
{
	struct protobuf *out = &pprof->tables.message;
	size_t main = pprof->columns.count > 1;
	char comment[64];

	for (size_t i = 0; i < pprof->columns.count; i++)
		write_column(out, PROFILE_SAMPLE_TYPE, &pprof->columns.items[i]);
	write_column(out, PROFILE_PERIOD_TYPE, &pprof->columns.items[main]);
	protobuf_number(out, PROFILE_PERIOD, max_u64(pprof->period, 1));
	protobuf_number(out, PROFILE_DEFAULT_SAMPLE_TYPE, pprof->columns.items[main].name);
	pprof_timing_write(&pprof->timing, pprof->context, &pprof->tables,
			   max_u64(pprof->period, 1));
	if (!pprof->lost)
		return;
	text_format(comment, sizeof(comment), "%" PRIu64 " records were lost", pprof->lost);
	pprof_comment(&pprof->tables, comment);
}

/* CPU time comes first, since Pyroscope names a profile after the first type that it knows. */
static int compare_columns(const void *left, const void *right)
{
	const struct value_column *a = left, *b = right;
	int cpu_first = text_equal(b->text, CPU_TYPE) - text_equal(a->text, CPU_TYPE);

	return cpu_first ? cpu_first : strcmp(a->text, b->text);
}

/* The program whose processes have the most samples and waits, or NULL. */
static const struct mapping *main_program(const struct pprof *pprof)
{
	VECTOR(uint64_t) counts = { 0 }; /* by module */
	const struct mapping *program = NULL;
	uint64_t most = 0;

	for (size_t i = 0; i < pprof->origins.count; i++) {
		const struct origin *origin = &pprof->origins.items[i];

		if (!origin->program)
			continue;

		uint64_t *count = BY_ID(&counts, origin->program->module->id);

		*count += origin->count;
		if (*count > most) {
			most = *count;
			program = origin->program;
		}
	}
	free(counts.items);
	return program;
}

static int pprof_finish(void *state, struct error *err)
{
	struct pprof *pprof = state;
	uint32_t node;
	uint64_t time;

	(void)err;
	assign_columns(pprof); /* of an input that failed midway */
	while (time_shares_next(&pprof->time_shares, &node, &time))
		totals_of(pprof, node)->cpu_time += time;
	/* pprof merges profiles only if their columns come in one order. */
	qsort(pprof->columns.items + 1, pprof->columns.count - 1, sizeof(struct value_column),
	      compare_columns);
	for (size_t i = 0; i < pprof->totals.count; i++) {
		const struct totals *totals = &pprof->totals.items[i];

		if (totals->samples || totals->value)
			write_sample(pprof, totals);
	}
	write_summary(pprof);
	pprof_tables_close(&pprof->tables, main_program(pprof));

	free(pprof->columns.items);
	time_shares_free(&pprof->time_shares);
	map_free(&pprof->origin_numbers);
	free(pprof->origins.items);
	call_tree_free(&pprof->tree);
	free(pprof->totals.items);
	free(pprof->totals_numbers.items);
	free(pprof);
	return 0;
}

const struct output_format pprof_format = {
	.name = "pprof",
	.extension = ".pb.gz",
	.summary = "for pprof, Pyroscope and Parca",
	.binary = true,
	.needs = NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES | NEEDS_LINES | NEEDS_CUT_ROOTS,
	.create = pprof_create,
	.add = pprof_add,
	.end_input = pprof_end_input,
	.finish = pprof_finish,
};
