#include "device/recorder/options.h"

#include <stdlib.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/printer.h"
#include "base/text.h"
#include "base/units.h"

#define AT(member) offsetof(struct record_options, member)
#define LEAST_MAX_SIZE (4 * KIB)
#define MOST_RING_SIZE GIB

int record_option_event(void *field, const char *text, struct error *err)
{
	struct event_arguments *arguments = field;

	if (arguments->count == MAX_EVENT_ARGUMENTS)
		return fail_usage(err, "given more than %d times\njoin events with commas",
				  MAX_EVENT_ARGUMENTS);
	arguments->items[arguments->count] = arguments->shared;
	arguments->items[arguments->count++].text = text;
	return 0;
}

static int parse_filter(void *field, const char *text, struct error *err)
{
	struct event_arguments *arguments = field;

	if (!arguments->count)
		return fail_usage(err, "has no event\nput it after the -e that it applies to");
	if (arguments->items[arguments->count - 1].filter)
		return fail_usage(err, "given twice for one event\njoin the conditions with &&");
	arguments->items[arguments->count - 1].filter = text;
	return 0;
}

static int parse_call_graph(void *field, const char *text, struct error *err)
{
	static const char *const names[] = { [CALL_GRAPH_NONE] = "none",
					     [CALL_GRAPH_FP] = "fp",
					     [CALL_GRAPH_DWARF] = "dwarf",
					     [CALL_GRAPH_LBR] = "lbr" };
	struct call_graph_option *option = field;
	const char *size_text = text_after(text, "dwarf,");
	uint64_t size = 0;

	if (size_text && option_size(&size, size_text, err) < 0)
		return -1;
	/* 64K is how people write "as much as there can be". */
	if (size > 64 * KIB)
		return fail_usage(err,
				  "the kernel dumps at most %d bytes\n"
				  "for deeper stacks, read the recording with --stitch",
				  MAX_DUMP_SIZE);
	*option = (struct call_graph_option){ size_text ? CALL_GRAPH_DWARF : 0, (uint32_t)size };
	for (enum call_graph kind = CALL_GRAPH_NONE; kind < COUNT_OF(names); kind++) {
		if (text_equal(text, names[kind]))
			option->kind = kind;
	}
	if (option->kind)
		return 0;
	return fail_usage(err, "unknown method '%s'\nchoose dwarf, dwarf,BYTES, fp, lbr or none",
			  text);
}

static int parse_stacks(void *field, const char *text, struct error *err)
{
	struct call_graph_option *option = field;

	(void)text, (void)err;
	if (!option->kind)
		option->kind = CALL_GRAPH_DWARF;
	return 0;
}

static int parse_sampler(void *field, const char *text, struct error *err)
{
	static const char names[][7] = {
		[SAMPLER_AUTO] = "auto", [SAMPLER_PERF] = "perf", [SAMPLER_PTRACE] = "ptrace"
	};

	for (enum sampler_choice choice = 0; choice < COUNT_OF(names); choice++) {
		*(enum sampler_choice *)field = choice;
		if (text_equal(text, names[choice]))
			return 0;
	}
	return fail_usage(err, "unknown sampler '%s'\nchoose auto, perf or ptrace", text);
}

static int parse_frequency(void *field, const char *text, struct error *err)
{
	/* Opening the event lowers it to what the kernel allows. */
	return option_positive(field, text_equal(text, "max") ? "100000" : text, err);
}

/* As in perf, a bare number counts pages, and the size is rounded up to a power of two. */
static int parse_ring_size(const char *text, uint64_t *size, struct error *err)
{
	uint64_t page = (uint64_t)getpagesize();

	if (!*text)
		return 0;
	if (option_size(size, text, err) < 0)
		return -1;
	if (!text[strspn(text, "0123456789")] && *size <= MOST_RING_SIZE)
		*size *= page;
	if (*size > MOST_RING_SIZE)
		return fail_usage(err, "a ring is at most 1 GiB\na bare number counts pages");
	*size = floor_power_of_two(2 * max_u64(*size, page) - 1);
	return 0;
}

static int parse_rings(void *field, const char *text, struct error *err)
{
	struct ring_sizes *sizes = field;
	size_t length = strcspn(text, ",");
	char data[32];

	text_copy_part(data, sizeof(data), text, length);
	if (parse_ring_size(data, &sizes->data, err) < 0)
		return -1;
	return text[length] ? parse_ring_size(text + length + 1, &sizes->aux, err) : 0;
}

static int parse_priority(void *field, const char *text, struct error *err)
{
	if (option_positive(field, text, err) < 0)
		return -1;
	return *(uint64_t *)field <= 99 ? 0 : fail_usage(err, "priorities go from 1 to 99");
}

static int parse_max_size(void *field, const char *text, struct error *err)
{
	if (option_size(field, text, err) < 0)
		return -1;
	if (*(uint64_t *)field >= LEAST_MAX_SIZE)
		return 0;
	return fail_usage(err, "a recording needs at least 4 KiB\ngive a unit, as in 10M");
}

static int parse_max_cpu(void *field, const char *text, struct error *err)
{
	return parse_percent(text, field, err);
}

/* As in perf: milliseconds, or spans of them such as 10-20,30-40. */
static int parse_delay(void *field, const char *text, struct error *err)
{
	struct record_options *options = field;
	size_t count = 0;
	char *rest;

	for (unsigned long earliest = 0; count < MAX_DELAY_EDGES; text = rest + 1) {
		unsigned long edge = strtoul(text, &rest, 10);

		if (rest == text || edge < earliest || edge > INT32_MAX)
			break;
		options->edges[count++] = edge * MILLISECOND;
		earliest = edge + 1;
		if (!*rest && (count == 1 || count % 2 == 0)) {
			options->edge_count = count;
			if (count > 1)
				options->duration = options->edges[count - 1] - options->edges[0];
			return 0;
		}
		if (*rest != (count % 2 ? '-' : ','))
			break;
	}
	return fail_usage(err,
			  "takes milliseconds, or up to %d rising spans of them\n"
			  "write it like 500, or 100-200,500-800",
			  MAX_DELAY_EDGES / 2);
}

const struct option_spec record_event_options[] = {
	{ "event", 'e', "EVENT,...", record_option_event, AT(events),
	  "what to sample, in perf's syntax (default: cycles, or cpu-clock without them)" },
	{ "filter", 0, "FILTER", parse_filter, AT(events),
	  "a tracepoint or address filter for the -e before it" },
	{ "sampler", 0, "KIND", parse_sampler, AT(sampler),
	  "perf, ptrace, or auto: ptrace where perf events are missing (default: auto)" },

	{ "freq", 'F', "HZ", parse_frequency, AT(frequency),
	  "samples a second (default: 999, or 99 with ptrace)" },
	{ "count", 'c', "N", option_positive, AT(period), "a sample every N events" },
	{ "clockid", 'k', "CLOCK", option_text, AT(clock),
	  "the clock that times samples (default: monotonic)" },
	{ "call-graph", 0, "METHOD", parse_call_graph, AT(call_graph),
	  "dwarf[,BYTES], fp, lbr or none (default: dwarf,32768)" },
	{ "stacks", 'g', NULL, parse_stacks, AT(call_graph), "take stacks at tracepoints too" },
	{ "user-regs", 0, "[=LIST]", option_text, AT(user_registers),
	  "the user registers to sample; ? lists them" },
	{ "intr-regs", 'I', "[=LIST]", option_text, AT(interrupt_registers),
	  "the registers to sample at the interrupt" },
	{ "branch-any", 'b', NULL, option_flag, AT(branches), "sample the last branches taken" },
	{ "data", 'd', NULL, option_flag, AT(data_addresses),
	  "sample data addresses and memory levels" },
	{ "weight", 'W', NULL, option_flag, AT(weights), "sample latencies" },
	{ "switch-events", 0, NULL, option_flag, AT(switches), "record context switches" },

	OPTIONS_REFUSED("overwrite switch-output switch-output-event",
			"in perflet a flight recorder is a kept event\n"
			"perflet keep start NAME --size 8M [--trigger EVENT] [record options]\n"
			"perflet keep read NAME -o FILE"),
	OPTIONS_REFUSED("all-user all-kernel j branch-filter",
			"in perflet that is a part of the event\n"
			"-e cycles:u, -e cycles:k or -e cycles/branch_type=any_call/"),
	{ 0 },
};

const struct option_spec record_limit_options[] = {
	{ "delay", 'D', "MS[-MS,...]", parse_delay, 0,
	  "begin after this many milliseconds, or keep only these spans" },
	{ "duration", 0, "TIME", option_duration, AT(duration), "stop after this long" },
	{ "max-size", 0, "SIZE", parse_max_size, AT(max_size),
	  "stop before the output passes this" },
	{ "max-cpu", 0, "PERCENT", parse_max_cpu, AT(max_cpu),
	  "the most of all CPUs' time to take (default: 5; 100 with -F or -c)" },

	{ "memory", 0, "SIZE", option_size, AT(memory),
	  "all the memory to use (default: 4M for two CPUs)" },
	{ "mmap-pages", 'm', "DATA[,AUX]", parse_rings, AT(rings),
	  "each CPU's rings, in pages or as sizes" },
	{ "realtime", 'r', "PRIO", parse_priority, AT(realtime_priority),
	  "drain the rings at this SCHED_FIFO priority, and write at one less" },
	{ 0 },
};

static bool asks_for_list(const char *names)
{
	return names && text_equal(names, "?");
}

bool record_options_list_registers(const struct record_options *options)
{
	struct printer out;

	if (!asks_for_list(options->user_registers) && !asks_for_list(options->interrupt_registers))
		return false;
	printer_start(&out, STDOUT_FILENO);
	print_text(&out, "available registers:");
	for (size_t i = 0; i < arch_native->register_count; i++) {
		if (arch_native->all_registers & bit(arch_native->registers[i].perf))
			print_format(&out, " %s", arch_native->registers[i].name);
	}
	print_char(&out, '\n');
	printer_flush(&out);
	return true;
}
