/*
 * The kernel's initcalls and driver probes. Up to three sources tell of one initcall: the kernel's
 * log, its trace buffer, and tracepoints that the recorder sampled.
 *
 * The code that initializes a module is freed once it has run, and the next module gets its
 * address. The trace buffer holds that address and looks it up when it is read, so it gives no name
 * or a wrong one. Such an initcall is named by the log, or else by the module that was just loaded.
 */
#ifndef HOST_OUTPUT_BOOT_KERNEL_STEPS_H
#define HOST_OUTPUT_BOOT_KERNEL_STEPS_H

#include "base/string_pool.h"
#include "host/resolve/model/resolved.h"

/* The later of these time a step better. */
enum step_source {
	STEP_FROM_LOG,
	STEP_FROM_BUFFER,
	STEP_FROM_SAMPLES,
};

struct kernel_step {
	uint64_t duration; /* first, for sorting */
	uint64_t start;
	const char *name;   /* until the steps are complete, NULL where the function is not known */
	const char *module; /* or NULL */
	const char *label;  /* the name, with the module; from kernel_steps_complete() */
	bool probe;
	bool of_module; /* though it may not be known which */
	enum step_source source;
};

/* What one thread, or the trace buffer, has last said about modules. */
struct module_loader {
	const char *module; /* it was loaded, and its initcall has not ended; or NULL */
	uint64_t start;	    /* of that initcall, or 0 before it begins */
};

/* All zeros is the start. */
struct kernel_steps {
	VECTOR(struct kernel_step) steps; /* once complete, the slowest first */
	struct string_pool names;
	VECTOR(struct module_loader) loaders; /* by thread id */
	VECTOR(uint64_t) lone_ends;	      /* of sampled initcalls whose start is missing */

	/* The trace buffer's markers have no thread, so a start and an end meet by their function.
	 */
	const char *buffer_module; /* the last that was loaded, until an initcall starts */
	uint64_t buffer_end;	   /* the time of its last line about a module's initcall */
	bool buffer_has_names;	   /* the kernel has symbols */
	VECTOR(struct module_loader) buffer_calls; /* by the function's number in `names` */
	uint32_t last_call;			   /* the number of the last to start, plus 1 */
};

/*
 * Both return whether the item is about a module's initcall, which only the complete steps show
 * rightly. `init_time` is when the kernel started init.
 */
bool kernel_steps_add_marker(struct kernel_steps *steps, const struct resolved *marker,
			     uint64_t init_time);
bool kernel_steps_add_sample(struct kernel_steps *steps, const struct resolved *sample);

/* Keeps one of each step, names them and sorts them. */
void kernel_steps_complete(struct kernel_steps *steps, uint64_t first_sample);
void kernel_steps_free(struct kernel_steps *steps);

void kernel_steps_sort_by_start(struct kernel_step *steps, size_t count);

/* Whether a module's initcall is left whose module is not known. */
bool kernel_steps_lack_modules(const struct kernel_steps *steps);

/* Reads a marker's text as the end of a kernel step. False if it is none. */
bool kernel_step_parse(const char *text, char *name, size_t size, bool *probe);

#endif
