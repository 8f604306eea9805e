/* What one kind of trace unit needs beyond the AUX area. Adding one is a file and a line. */
#ifndef DEVICE_FEATURES_HARDWARE_TRACE_AUX_UNIT_H
#define DEVICE_FEATURES_HARDWARE_TRACE_AUX_UNIT_H

#include "device/features/hardware_trace/hardware_trace.h"
#include "format/aux_info.h"

#define UNTIMED_TRACE "the trace has no times, so threads may be mixed up\nuse --per-thread"

/* How a trace is recorded. */
struct aux_setup {
	struct event_spec *spec; /* the unit's event, or NULL when there is none */
	uint64_t area_size;
	uint64_t snapshot_size; /* or 0 */
	uint64_t slice_size;	/* in other events' samples; or 0 */
	bool per_thread;
	bool kcore;
	struct time_conversion time; /* once the events are open */
};

/* Every hook but set_defaults() and put_info() may be NULL. */
struct aux_unit {
	const char *pmu; /* as the architecture's table of units has it */
	enum aux_kind kind;
	const char *no_area_remedy; /* for when its driver declines an AUX area; or NULL */

	/* Before the event's own terms apply. */
	void (*set_defaults)(struct event_spec *spec);

	/* Appends the unit's words to a RECORD_AUXTRACE_INFO. */
	void (*put_info)(struct builder *out, const struct event_plan *plan,
			 const struct aux_setup *setup);

	/* After the terms and the options: refuses what this processor cannot do. */
	int (*adjust)(struct event_plan *plan, const struct aux_setup *setup, struct error *err);

	/* Names the processor as perf does. */
	void (*name_processor)(char *out, size_t size);

	/* Reads the counter behind the trace's timestamps. It converts to KERNEL_CLOCK only. */
	uint64_t (*read_counter)(void);

	/* For --kcore: puts what following the kernel's code needs. */
	void (*put_kernel)(struct drain *drain);
};

/* NULL for a PMU that has no descriptor in this build. */
const struct aux_unit *aux_unit_find(const char *pmu);

/* Whether an event writes to an AUX area. Of a PMU that is not known, it asks the kernel. */
bool aux_unit_is_behind(const struct event_spec *spec);

/* Appends " on CPU 1,3" to a message, or nothing for no CPUs. */
void aux_unit_append_cpus(struct error *message, const struct cpu_set *cpus);

/* For descriptors: a number in the PMU's folder, or 0; and setting a term, if the PMU has it. */
uint64_t aux_unit_number(const struct event_spec *spec, const char *folder, const char *name,
			 int base);
void aux_unit_set(struct event_spec *spec, const char *term, uint64_t value);

/* Where attr.config has a term's bits, which may move between kernels, and its value. Or 0. */
uint64_t aux_unit_mask(const struct event_spec *spec, const char *term);
unsigned aux_unit_value(const struct event_spec *spec, const char *term);

#endif
