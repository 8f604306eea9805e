/* Events as the user named them, turned into attributes but not yet opened. */
#ifndef DEVICE_KERNEL_EVENTS_EVENT_SPEC_H
#define DEVICE_KERNEL_EVENTS_EVENT_SPEC_H

#include "device/kernel/cpu_set.h"
#include "device/kernel/events/perf_lack.h"
#include "format/own_records.h"
#include "format/stream.h"

#define EVENT_NAME_SIZE 256

/* Settings that an event's own text made, and that the recorder's options leave alone. */
enum event_setting {
	SET_PERIOD = 1 << 0,	   /* period= or freq= */
	SET_PRIVILEGE = 1 << 1,	   /* :u, :k or :h */
	SET_CALL_GRAPH = 1 << 2,   /* call-graph= or stack-size= */
	SET_MOST_PRECISE = 1 << 3, /* :P */
	SET_GROUP_READ = 1 << 4,   /* :S */
	SET_WEAK_GROUP = 1 << 5,   /* :W */
	SET_NO_INHERIT = 1 << 6,   /* no-inherit */
	SET_MODIFIERS = 1 << 7,	   /* its name ends where a modifier's letter can be added */
	SET_GUEST = 1 << 8,	   /* :G or :H */
};

/* Why some of an event's samples may be left out, with the others standing for them. */
enum event_thinning {
	THIN_IF_ASKED = 1 << 0,	   /* by --max-rate; it also makes up for samples that were lost */
	THIN_FOR_BACKLOG = 1 << 1, /* the output is falling behind */
	THIN_FOR_CPU = 1 << 2,	   /* the recorder is over its bound */
	THIN_IN_KERNEL = 1 << 3,   /* the same, but the kernel can be told to sample less often */
};

enum call_graph {
	CALL_GRAPH_DEFAULT,
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_LBR,
};

struct event_spec {
	const struct event_provider *provider;
	uint32_t leader;   /* index in the list; its own when it stands alone */
	uint32_t roles;	   /* enum event_role; parsing sets ROLE_SAMPLED */
	uint32_t settings; /* enum event_setting */
	enum call_graph call_graph;
	uint8_t thinning;     /* enum event_thinning */
	bool adds_period;     /* the kernel's samples have no period, but the stream's do */
	uint64_t true_period; /* if not 0, the sampler gives samples this one */
	uint32_t dump_size;   /* or 0 */
	bool every_hit;	     /* a tracepoint, probe or breakpoint: sampled at each hit by default */
	bool has_cpus;	     /* its PMU exists on `cpus` only */
	const char *filter;  /* for PERF_EVENT_IOC_SET_FILTER, or NULL */
	uint32_t index;	     /* in the list */
	bool core;	     /* its PMU is that of one kind of core */
	bool uncore;	     /* its PMU counts for a whole package, never for a task */
	bool sibling;	     /* the previous event of the list again, on another PMU */
	bool tells_of_other; /* its samples are taken in one thread for the sake of another */
	bool everywhere;     /* it is watched in every task, whatever the target */
	bool held_back;	     /* it runs once open, and its records start when it gets a ring */
	bool from_tracer;    /* a feature's code in the ptrace sampler takes its samples */
	bool unopened;	     /* a feature makes its samples, from another source than perf events */
	bool is_crash;	     /* its fields are no data of the program, so --scrub spares them */
	bool companion; /* it only counts, because the PMU wants it in the next event's group */
	/* For a return probe that lacks registers: where its raw data has the caller. Or 0. */
	uint8_t caller_offset;
	uint64_t rate; /* how often it happens in a second on a busy CPU, if that is known */
	double scale;  /* of one count, in `unit`; or 0 */
	void *provider_data;
	struct fetch_plan *fetches; /* on the heap, or NULL */

	union {
		struct perf_event_attr attr;
		uint64_t attr_words[17]; /* room for config3, which older headers lack */
	};
	char unit[16];
	char name[EVENT_NAME_SIZE]; /* as it is shown, such as "cpu-clock:u" */
	char pmu[64];		    /* its folder in sysfs, where it was named through one */
	char tracepoint[160]; /* "SYSTEM/NAME" in tracefs, whose format the stream then carries */
	struct cpu_set cpus;
};

/* Large, but an entry takes no RAM until it is used. Start from zeros and a catalog. */
struct event_list {
	const struct event_catalog *catalog; /* what the names in -e mean in this build */
	size_t count;
	/*
	 * The target's program, where probes and globals are looked for: a command, or else a pid.
	 */
	const char *command;
	int pid;
	bool has_more_targets; /* other processes are watched too */
	const char *perf_lack; /* if set, what needs perf events is refused: see perf_lack.h */
	bool wants_addresses;  /* of data, with their memory levels: -d */
	bool wants_latencies;  /* -W */
	bool has_probes;
	bool has_tracefs;
	int tracefs; /* see event_list_tracefs() */
	struct event_spec events[MAX_EVENTS];
};

/* Adds the events of one -e argument. A glob or a hybrid CPU makes several of one name. */
int event_list_parse(struct event_list *list, const char *text, const struct notifier *notifier,
		     struct error *err);

/* The same, with the --fetch arguments that apply, for events that fetch by themselves. */
int event_list_parse_with_fetches(struct event_list *list, const char *text,
				  const char *const *fetches, size_t fetch_count,
				  const struct notifier *notifier, struct error *err);

/* Adds a sampled event that stands alone, with an attribute of its type and config. Or NULL. */
struct event_spec *event_list_add(struct event_list *list, uint32_t type, uint64_t config,
				  struct error *err);

/* The root of tracefs, open until event_list_release(); or -1. */
int event_list_tracefs(struct event_list *list, struct error *err);

/* Puts the formats of the events that are tracepoints, which a reader needs for their data. */
int event_list_put_formats(const struct event_list *list, struct sink *sink,
			   struct record_buffer *buffer, struct error *err);

static inline bool event_spec_is_clock(const struct event_spec *spec)
{
	return spec->attr.type == PERF_TYPE_SOFTWARE &&
	       spec->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* In a stream, an event's only id is one more than its index in the list. */
static inline uint64_t stream_id_of(uint32_t event)
{
	return (uint64_t)event + 1;
}

/* Undoes what parsing set up in the kernel, such as probes. Call it after closing the events. */
void event_list_release(struct event_list *list);

#endif
