#include "host/resolve/session/selection.h"

#include <ctype.h>

#include "base/text.h"
#include "base/units.h"

/* The kernel keeps this much of a thread's name. */
#define COMM_LENGTH 15

static int parse_ids(struct map *ids, const struct text_list *list, const char *flag,
		     struct error *err)
{
	for (size_t i = 0; i < list->count; i++) {
		const char *next = list->items[i];

		do {
			size_t length = strcspn(next, ",");
			char word[32];
			uint64_t id;

			if (!text_format(word, sizeof(word), "%.*s", (int)length, next) ||
			    parse_number(text_trim(word), &id, err) || id > UINT32_MAX)
				return fail_usage(err,
						  "%s: \"%s\" is not a list of numbers\n"
						  "write it as in %s 410,412; --comm takes names",
						  flag, list->items[i], flag);
			map_slot(ids, id, 0)->number = 1;
			next += length;
		} while (*next++);
	}
	return 0;
}

/* Reads [+]SECONDS[.FRACTION][s], exactly. Gives the number of decimals, or -1. */
static int parse_bound(const char *text, const char *end, struct time_bound *bound)
{
	uint64_t seconds = 0, nanoseconds = 0, unit = SECOND;
	int digits = 0, decimals = 0;

	bound->relative = *text == '+';
	text += bound->relative;
	for (; *text >= '0' && *text <= '9' && seconds < UINT64_MAX / SECOND; text++, digits++)
		seconds = 10 * seconds + (uint64_t)(*text - '0');
	if (*text == '.') {
		for (text++; *text >= '0' && *text <= '9'; text++, decimals++)
			nanoseconds += (unit /= 10) * (uint64_t)(*text - '0');
	}
	text += *text == 's';
	bound->time = seconds * SECOND + nanoseconds;
	return text == end && digits + decimals && seconds < UINT64_MAX / SECOND ? decimals : -1;
}

static int parse_window(struct selection *selection, const char *text, struct error *err)
{
	const char *comma = strchr(text, ',');
	int decimals = 0;

	if (!comma || (comma > text && parse_bound(text, comma, &selection->from) < 0) ||
	    (comma[1] && (decimals = parse_bound(comma + 1, strchr(comma, 0), &selection->to)) < 0))
		return fail_usage(err,
				  "--time: \"%s\" is not FROM,TO\n"
				  "each is seconds as script prints them, +SECONDS from the start, "
				  "or empty: --time +1.5,+3",
				  text);
	/* `script` prints microseconds, and what it shows at TO is inside. */
	if (decimals == 6 && !selection->to.relative)
		selection->to.time += MICROSECOND - 1;
	if (comma[1] && selection->from.relative == selection->to.relative &&
	    selection->from.time > selection->to.time)
		return fail_usage(err, "--time: \"%s\" ends before it starts\nwrite it as FROM,TO",
				  text);
	return 0;
}

static int parse_cpus(struct selection *selection, const char *text, struct error *err)
{
	char *next = NULL;

	do {
		const char *start = next ? next + 1 : text;
		struct cpu_range range;

		range.first = range.last = strtoull(start, &next, 10);
		if (isdigit((unsigned char)*start) && *next == '-')
			range.last = strtoull(start = next + 1, &next, 10);
		if (!isdigit((unsigned char)*start) || (*next && *next != ',') ||
		    range.last < range.first)
			return fail_usage(err,
					  "--cpu: \"%s\" is not a list of CPUs\n"
					  "write it as in --cpu 0,2-3",
					  text);
		*VECTOR_ADD(&selection->cpus) = range;
	} while (*next);
	return 0;
}

int selection_parse(struct selection *selection, const struct filter *filter, unsigned needs,
		    struct error *err)
{
	bool counts = (needs & NEEDS_LEFT_OUT) && filter->base != BASE_RELATIVE;

	*selection = (struct selection){
		.filter = filter,
		.is_set = filter_is_set(filter),
		.to.time = UINT64_MAX,
		.ids_count = counts && filter->base == BASE_ABSOLUTE,
		.comms_count =
			counts && (filter->base == BASE_ABSOLUTE || filter->comms_as_in_perf),
		.code_counts = counts,
	};
	if (parse_ids(&selection->pids, &filter->pids, "--pid", err) ||
	    parse_ids(&selection->tids, &filter->tids, "--tid", err) ||
	    name_list_read(&selection->comms, &filter->comms, "--comm", COMM_LENGTH, err) ||
	    code_filter_read(&selection->code, filter, err))
		return -1;
	for (size_t i = 0; i < filter->cpus.count; i++) {
		if (parse_cpus(selection, filter->cpus.items[i], err))
			return -1;
	}
	return filter->time ? parse_window(selection, filter->time, err) : 0;
}

void selection_free(struct selection *selection)
{
	map_free(&selection->pids);
	map_free(&selection->tids);
	name_list_free(&selection->comms);
	free(selection->cpus.items);
	code_filter_free(&selection->code);
}

/* "cpu-clock" also means "cpu-clock:u", and "cpu_core/cycles/" also "cpu_core/cycles/P". */
static bool list_has_event(const struct text_list *list, const char *name)
{
	size_t whole = strlen(name), bare = whole;

	while (bare && strchr("ukhIGHpPSDWe", name[bare - 1]))
		bare--;
	if (typed_list_has(list, name, whole, false))
		return true;
	return bare && strchr(":/", name[bare - 1]) &&
	       typed_list_has(list, name, bare - (name[bare - 1] == ':'), false);
}

static bool accepts_event(struct selection *selection, const struct resolved *resolved)
{
	static const char *const type_names[RESOLVED_TYPE_COUNT] = {
		[RESOLVED_SYSCALL] = "syscall", [RESOLVED_LOCK] = "lock",
		[RESOLVED_OFF_CPU] = "off_cpu", [RESOLVED_DELAY] = "delay",
		[RESOLVED_BRANCH] = "branch",
	};
	const struct text_list *events = &selection->filter->events;
	const char *type = type_names[resolved->type];
	const struct stream_event *event = resolved->event;

	if (!events->count || resolved->record)
		return true;

	bool met = (type && typed_list_has(events, type, strlen(type), false)) ||
		   (event && (list_has_event(events, event->name) ||
			      list_has_event(events, event_profile_name(event))));

	selection->event_met |= met;
	return met;
}

static bool accepts_ids(struct selection *selection, const struct thread *thread)
{
	bool met = (!selection->pids.count || map_get(&selection->pids, thread->pid, 0).number) &&
		   (!selection->tids.count || map_get(&selection->tids, thread->tid, 0).number);

	selection->ids_met |= met;
	return met;
}

static bool accepts_comm(struct selection *selection, const struct thread *thread)
{
	bool met =
		!selection->filter->comms.count ||
		name_list_has(&selection->comms, thread->comm, strlen(thread->comm) == COMM_LENGTH);

	selection->comm_met |= met;
	return met;
}

/* What has no CPU passes: a loss may be of any, and selection_judge() refuses a sample. */
static bool accepts_cpu(struct selection *selection, uint32_t cpu)
{
	for (size_t i = 0; i < selection->cpus.count; i++) {
		if (cpu >= selection->cpus.items[i].first && cpu <= selection->cpus.items[i].last)
			return selection->cpu_met = true;
	}
	return !selection->cpus.count || cpu == UNKNOWN_CPU;
}

static uint64_t absolute(struct time_bound bound, uint64_t stream_start)
{
	return bound.time + (bound.relative ? min_u64(stream_start, UINT64_MAX - bound.time) : 0);
}

bool selection_accepts(struct selection *selection, const struct resolved *resolved,
		       uint64_t stream_start)
{
	const struct thread *thread = resolved->thread;

	if (!selection->is_set)
		return true;
	/* A loss belongs to no thread or event: it may have hit any of them. */
	if (thread && !accepts_event(selection, resolved))
		return false;
	if (resolved->time < absolute(selection->from, stream_start) ||
	    resolved->time > absolute(selection->to, stream_start))
		return false;
	selection->time_met = true;
	if (!accepts_cpu(selection, resolved->cpu))
		return false;
	return !thread || ((selection->ids_count || accepts_ids(selection, thread)) &&
			   (selection->comms_count || accepts_comm(selection, thread)));
}

enum selection_verdict selection_judge(struct selection *selection, const struct resolved *resolved,
				       uint64_t stream_start, struct error *err)
{
	const struct thread *thread = resolved->thread;
	enum selection_verdict rejected =
		resolved->type == RESOLVED_SAMPLE ? SELECTION_LEFT_OUT : SELECTION_DROPPED;

	if (!selection->is_set)
		return SELECTION_KEPT;
	/* An output may need a record for the names in it. */
	if (!selection_accepts(selection, resolved, stream_start))
		return resolved->type == RESOLVED_RECORD ? SELECTION_LEFT_OUT : SELECTION_DROPPED;
	if (selection->cpus.count && resolved->cpu == UNKNOWN_CPU &&
	    (resolved->type == RESOLVED_SAMPLE || resolved->type == RESOLVED_BRANCH))
		return fail(err,
			    "--cpu: the recording's samples have no CPU numbers\n"
			    "leave it out, or record with perflet or with perf's --sample-cpu");
	if (thread && ((selection->ids_count && !accepts_ids(selection, thread)) ||
		       (selection->comms_count && !accepts_comm(selection, thread))))
		return rejected;
	if (!code_filter_accepts(&selection->code, resolved))
		return selection->code_counts ? rejected : SELECTION_DROPPED;
	return SELECTION_KEPT;
}

static void list_events(struct error *message, const struct catalog *catalog)
{
	const char *separator = "\nthe recording has ";

	for (size_t i = 0; i < catalog->events.count; i++) {
		const struct stream_event *event = catalog->events.items[i];

		if (event && (event->roles & ROLE_SAMPLED)) {
			error_append(message, "%s%s", separator, event->name);
			separator = ", ";
		}
	}
}

void selection_report(const struct selection *selection, const struct catalog *catalog,
		      const struct notifier *notifier)
{
	const struct filter *filter = selection->filter;
	/* In the order in which they are applied, since each sees only what passed the last. */
	const struct {
		const char *flag;
		const char *typed; /* NULL for a filter that is not set */
		bool met;
		const char *sort_key;
	} filters[] = {
		{ "event", filter->events.items[0], selection->event_met, NULL },
		{ "time", filter->time, selection->time_met, NULL },
		{ "cpu", filter->cpus.items[0], selection->cpu_met, "cpu" },
		{ "tid", filter->tids.items[0], selection->ids_met, "pid,tid" },
		{ "pid", filter->pids.items[0], selection->ids_met, "pid,tid" },
		{ "comm", filter->comms.items[0], selection->comm_met, "comm" },
		{ "dsos", filter->modules.items[0], selection->code.module_met, "module" },
		{ "symbols", filter->symbols.items[0], selection->code.met, "module,symbol" },
	};
	size_t set = 0, unmet = COUNT_OF(filters);
	struct error message;

	for (size_t i = COUNT_OF(filters); i-- > 0;) {
		set += filters[i].typed != NULL;
		if (filters[i].typed && !filters[i].met)
			unmet = i;
	}
	if (unmet == COUNT_OF(filters))
		return;
	error_set_plain(&message, "no sample is of --%s %s%s", filters[unmet].flag,
			filters[unmet].typed, set > 1 ? " and passes the other filters" : "");
	if (filters[unmet].sort_key)
		error_append(&message, "\n'perflet report --sort %s' shows what there is",
			     filters[unmet].sort_key);
	else if (filters[unmet].typed == filter->time)
		error_append(&message,
			     "\n'perflet report --header-only' gives the span that there is");
	else
		list_events(&message, catalog);
	notify(notifier, "%s", message.text);
}
