#include "host/output/boot/kernel_steps.h"

#include "base/sort.h"
#include "base/units.h"
#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"

#define NAME_SIZE 256

/* Whatever else it is called, a module's first function has this name too. */
#define MODULE_INIT "init_module"

/* The sources' clocks, and so the ends that they give for one step, differ by less than this. */
#define CLOCK_SLACK (10 * MILLISECOND)

bool kernel_step_parse(const char *text, char *name, size_t size, bool *probe)
{
	const char *function = text_after(text, "initcall_finish: func=");
	const char *result = strstr(text, " returned ");

	if (!function && result)
		function = text_after(text, "initcall ");
	*probe = !function;
	if (function) {
		text_format(name, size, "%.*s", (int)strcspn(function, "+ "), function);
		return true;
	}
	if (!result || !text_ends_with(text, " usecs") ||
	    !(text_after(text, "probe of ") || strstr(text, ": probe with driver ")))
		return false;
	text_format(name, size, "%.*s", (int)(result - text), text);
	return true;
}

static uint32_t word_number(struct kernel_steps *steps, const char *text)
{
	char word[NAME_SIZE];

	text_format(word, sizeof(word), "%.*s", (int)strcspn(text, " ]"), text);
	return string_pool_number(&steps->names, word);
}

static const char *word_at(struct kernel_steps *steps, const char *text)
{
	uint32_t number = word_number(steps, text);

	return steps->names.strings.items[number];
}

/* The kernel prints an address in a module as "function+0x0/0x20 [module]". */
static const char *module_in(struct kernel_steps *steps, const char *text)
{
	const char *bracket = strstr(text, " [");

	return bracket ? word_at(steps, bracket + 2) : NULL;
}

/* Once init runs, only modules have initcalls. The kernel itself may load one earlier. */
static bool belongs_to_module(struct kernel_steps *steps, const char *function, bool after_init)
{
	bool has_name = !text_after(function, "0x");

	steps->buffer_has_names |= has_name;
	return after_init || strstr(function, " [") || (!has_name && steps->buffer_has_names);
}

static void start_buffer_call(struct kernel_steps *steps, const char *function, uint64_t time)
{
	uint32_t number = word_number(steps, function);

	/* Two loads and then two starts: there is no telling which module had the first start. */
	if (!steps->buffer_module && steps->last_call)
		steps->buffer_calls.items[steps->last_call - 1].module = NULL;
	*BY_ID(&steps->buffer_calls, number) = (struct module_loader){ steps->buffer_module, time };
	steps->buffer_module = NULL;
	steps->last_call = number + 1;
	steps->buffer_end = time;
}

static void end_buffer_call(struct kernel_steps *steps, const char *function,
			    struct kernel_step *step)
{
	uint32_t number = word_number(steps, function);
	struct module_loader *call = BY_ID(&steps->buffer_calls, number);
	uint64_t end = step->start + step->duration;

	/* The recorder times a step from the latest start, which may be another module's. */
	if (call->start && call->start <= end) {
		step->start = call->start;
		step->duration = end - call->start;
	}
	if (!call->module || step->module != call->module)
		step->name = NULL;
	step->module = call->module;
	steps->buffer_end = end;
	*call = (struct module_loader){ 0 };
}

bool kernel_steps_add_marker(struct kernel_steps *steps, const struct resolved *marker,
			     uint64_t init_time)
{
	const char *loaded = text_after(marker->text, "module_load: ");
	const char *started = text_after(marker->text, "initcall_start: func=");
	const char *finished = text_after(marker->text, "initcall_finish: func=");
	struct kernel_step step = { .duration = marker->duration,
				    .start = marker->time - min_u64(marker->time, marker->duration),
				    .source = finished ? STEP_FROM_BUFFER : STEP_FROM_LOG };
	bool after_init = init_time && marker->time > init_time;
	char name[NAME_SIZE];

	if (loaded)
		steps->buffer_module = word_at(steps, loaded);
	if (started && belongs_to_module(steps, started, after_init)) {
		start_buffer_call(steps, started, marker->time);
		return true;
	}
	if (!kernel_step_parse(marker->text, name, sizeof(name), &step.probe))
		return false;
	step.name = string_pool_add(&steps->names, name);
	step.module = step.probe ? NULL : module_in(steps, marker->text);
	step.of_module =
		finished ? belongs_to_module(steps, finished, after_init) : step.module != NULL;
	if (finished && step.of_module)
		end_buffer_call(steps, finished, &step);
	*VECTOR_ADD(&steps->steps) = step;
	return step.of_module;
}

static const char *loaded_module(struct kernel_steps *steps, const struct resolved *sample)
{
	struct label_buffer buffer;

	for (size_t i = 0; i < sample->fields.count; i++) {
		if (text_equal(sample->fields.items[i].name, "name"))
			return word_at(steps, value_label(&sample->fields.items[i], &buffer));
	}
	return NULL;
}

bool kernel_steps_add_sample(struct kernel_steps *steps, const struct resolved *sample)
{
	const char *event = event_label(sample);
	bool loads = text_after(event, "module:module_load");

	if (!loads && !text_after(event, "initcall:initcall_"))
		return false;

	struct module_loader *loader = BY_ID(&steps->loaders, sample->thread->id);

	if (loads) {
		*loader = (struct module_loader){ .module = loaded_module(steps, sample) };
	} else if (text_after(event, "initcall:initcall_start")) {
		loader->start = sample->time;
	} else if (text_after(event, "initcall:initcall_finish")) {
		if (loader->start && loader->start <= sample->time)
			*VECTOR_ADD(&steps->steps) =
				(struct kernel_step){ .duration = sample->time - loader->start,
						      .start = loader->start,
						      .module = loader->module,
						      .of_module = true,
						      .source = STEP_FROM_SAMPLES };
		else
			*VECTOR_ADD(&steps->lone_ends) = sample->time;
		*loader = (struct module_loader){ 0 };
	}
	return !loads;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return max_u64(a, b) - min_u64(a, b);
}

static uint64_t end_of(const struct kernel_step *step)
{
	return step->start + step->duration;
}

/*
 * An initcall may start before sampling does, and end after the trace buffer was read. If there is
 * just one such start and one such end, they belong together.
 */
static void join_halves(struct kernel_steps *steps, uint64_t first_sample)
{
	struct kernel_step step = { .of_module = true, .source = STEP_FROM_SAMPLES };
	size_t starts = 0, ends = 0;

	for (size_t i = 0; i < steps->buffer_calls.count; i++) {
		const struct module_loader *call = &steps->buffer_calls.items[i];

		if (!call->start || call->start >= first_sample)
			continue;
		starts++;
		step.start = call->start;
		step.module = call->module;
	}
	for (size_t i = 0; i < steps->lone_ends.count; i++) {
		if (steps->lone_ends.items[i] <= steps->buffer_end + CLOCK_SLACK)
			continue;
		ends++;
		step.duration = distance(steps->lone_ends.items[i], step.start);
	}
	if (starts == 1 && ends == 1)
		*VECTOR_ADD(&steps->steps) = step;
}

/* A module's step, and the sources that have told of it, as bits. */
struct told_step {
	uint64_t end; /* first, for sorting */
	struct kernel_step *step;
	unsigned sources;
};

/* The step that a better source gave for the same initcall, or NULL. `told` is sorted. */
static struct told_step *find_twin(struct told_step *told, size_t count,
				   const struct kernel_step *step)
{
	uint64_t end = end_of(step), least = 2 * CLOCK_SLACK;
	size_t at = count_up_to(told, count, sizeof(*told), end - min_u64(end, CLOCK_SLACK));
	struct told_step *twin = NULL;

	for (; at < count && distance(told[at].end, end) <= CLOCK_SLACK; at++) {
		const struct kernel_step *other = told[at].step;
		uint64_t apart =
			distance(told[at].end, end) + distance(other->duration, step->duration);

		if (other->source <= step->source || !told[at].sources ||
		    told[at].sources >> step->source & 1 || apart >= least ||
		    (other->module && step->module && other->module != step->module))
			continue;
		twin = &told[at];
		least = apart;
	}
	return twin;
}

/* A step that is told twice gives its names to the better timed one, and is dropped. */
static void join_module_steps(struct kernel_steps *steps, bool *dropped)
{
	struct told_step *told = heap_zeroed(steps->steps.count + 1, sizeof(*told));
	size_t count = 0;

	for (size_t i = 0; i < steps->steps.count; i++) {
		struct kernel_step *step = &steps->steps.items[i];

		if (step->of_module)
			told[count++] =
				(struct told_step){ end_of(step), step, 1U << step->source };
	}
	qsort(told, count, sizeof(*told), compare_leading_u64);
	for (enum step_source source = STEP_FROM_SAMPLES; source-- > STEP_FROM_LOG;) {
		for (size_t i = 0; i < count; i++) {
			const struct kernel_step *step = told[i].step;
			struct told_step *twin =
				step->source == source ? find_twin(told, count, step) : NULL;

			if (!twin)
				continue;
			if (step->name)
				twin->step->name = step->name;
			if (step->module)
				twin->step->module = step->module;
			twin->sources |= told[i].sources;
			told[i].sources = 0;
			dropped[step - steps->steps.items] = true;
		}
	}
	free(told);
}

/* With both trace_event= and initcall_debug, each of the kernel's own initcalls is told twice. */
static void join_built_in_steps(const struct kernel_steps *steps, bool *dropped)
{
	const struct kernel_step *items = steps->steps.items;
	struct map in_buffer = { 0 };

	for (size_t i = 0; i < steps->steps.count; i++) {
		if (!items[i].of_module && items[i].source == STEP_FROM_BUFFER)
			map_slot(&in_buffer, (uintptr_t)items[i].name, 0)->number = 1;
	}
	for (size_t i = 0; i < steps->steps.count; i++) {
		if (!items[i].of_module && items[i].source == STEP_FROM_LOG)
			dropped[i] = map_get(&in_buffer, (uintptr_t)items[i].name, 0).number;
	}
	map_free(&in_buffer);
}

static void name_step(struct kernel_steps *steps, struct kernel_step *step)
{
	bool has_own_name = step->name && !text_equal(step->name, MODULE_INIT);
	char label[2 * NAME_SIZE];

	step->label = step->name;
	if (!step->of_module)
		return;
	text_format(label, sizeof(label), "%s [%s]", has_own_name ? step->name : MODULE_INIT,
		    step->module ? step->module : "unknown module");
	step->label = string_pool_add(&steps->names, label);
	if (!has_own_name)
		step->name = step->label;
}

static int compare_steps(const void *a, const void *b)
{
	return compare_leading_u64(b, a);
}

void kernel_steps_complete(struct kernel_steps *steps, uint64_t first_sample)
{
	join_halves(steps, first_sample);

	struct kernel_step *items = steps->steps.items;
	bool *dropped = heap_zeroed(steps->steps.count + 1, sizeof(*dropped));
	size_t kept = 0;

	join_built_in_steps(steps, dropped);
	join_module_steps(steps, dropped);
	for (size_t i = 0; i < steps->steps.count; i++) {
		if (dropped[i])
			continue;
		name_step(steps, &items[i]);
		items[kept++] = items[i];
	}
	free(dropped);
	steps->steps.count = kept;
	if (kept)
		qsort(items, kept, sizeof(*items), compare_steps);
}

static int compare_starts(const void *left, const void *right)
{
	const struct kernel_step *a = left, *b = right;

	return compare_u64(a->start, b->start);
}

void kernel_steps_sort_by_start(struct kernel_step *steps, size_t count)
{
	if (count)
		qsort(steps, count, sizeof(*steps), compare_starts);
}

bool kernel_steps_lack_modules(const struct kernel_steps *steps)
{
	for (size_t i = 0; i < steps->steps.count; i++) {
		if (steps->steps.items[i].of_module && !steps->steps.items[i].module)
			return true;
	}
	return false;
}

void kernel_steps_free(struct kernel_steps *steps)
{
	free(steps->steps.items);
	free(steps->loaders.items);
	free(steps->lone_ends.items);
	free(steps->buffer_calls.items);
	string_pool_free(&steps->names);
}
