#include "host/resolve/session/jit_advice.h"

#include "base/text.h"
#include "host/module/address_space.h"

#define LEAST_PERCENT 2
#define LEAST_SAMPLES 3

/* In a process with two, the earlier counts. The last is for any other. */
static const struct runtime {
	const char *files[3]; /* how the names of its files start, up to a version or a suffix */
	const char *code;
	const char *remedy;
} runtimes[] = {
	{ { "libjvm" },
	  "the JVM's",
	  "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or call\n"
	  "jcmd PID Compiler.perfmap before recording ends; for stacks, add "
	  "-XX:+PreserveFramePointer" },
	{ { "libcoreclr", "libclrjit" }, ".NET's", "run it with DOTNET_PerfMapEnabled=1" },
	{ { "libnode", "node", "nodejs" },
	  "Node.js's",
	  "run node with --perf-basic-prof --interpreted-frames-native-stack" },
	{ { "libpython", "python" },
	  "Python's",
	  "run python with -X perf, or with PYTHONPERFSUPPORT=1" },
	{ { NULL },
	  "a JIT's",
	  "have it write /tmp/perf-PID.map or a jitdump file; its manual gives the flag" },
};

#define OTHER_RUNTIME (COUNT_OF(runtimes) - 1)

struct unnamed_process {
	const struct runtime_names *names;
	uint32_t pid;
	size_t runtime;
	uint64_t samples;
	uint64_t last_sample;
};

static bool is_file_of(const struct runtime *runtime, const char *path)
{
	for (size_t i = 0; i < COUNT_OF(runtime->files) && runtime->files[i]; i++) {
		const char *rest = text_after(text_base_name(path), runtime->files[i]);

		if (rest && (!*rest || strchr("0123456789. ", *rest)))
			return true;
	}
	return false;
}

static size_t runtime_of(struct address_space *space)
{
	struct tree_range range = address_space_at_or_below(space, UINT64_MAX);
	size_t found = OTHER_RUNTIME;

	for (; range.value; range = address_space_at_or_below(space, range.first - 1)) {
		const struct mapping *mapping = range.value;

		for (size_t i = 0; i < found; i++) {
			if (is_file_of(&runtimes[i], mapping->module->path))
				found = i;
		}
		if (!range.first)
			break;
	}
	return found;
}

void jit_advice_add(struct jit_advice *advice, uint64_t sample, const struct runtime_names *names,
		    const struct thread *process, struct address_space *space)
{
	union map_value *slot = map_slot(&advice->processes, process->id, 0);
	struct unnamed_process *entry = slot->pointer;

	if (!entry) {
		entry = slot->pointer = HEAP_NEW(struct unnamed_process);
		*entry = (struct unnamed_process){ .names = names, .pid = process->pid };
	}
	if (entry->last_sample == sample)
		return;
	entry->last_sample = sample;
	entry->samples++;

	/* A process may load its runtime late, so its mappings are looked at now and then. */
	if (entry->samples != floor_power_of_two(entry->samples))
		return;
	slot = map_slot(&advice->runtimes, address_space_version(space), 0);
	if (!slot->number)
		slot->number = runtime_of(space) + 1;
	entry->runtime = slot->number - 1;
}

void jit_advice_report(const struct jit_advice *advice, uint64_t samples,
		       const struct notifier *notifier)
{
	uint64_t unnamed[COUNT_OF(runtimes)] = { 0 };

	/* A process that names some of its code has the flag already. */
	for (size_t i = 0; i < advice->processes.capacity; i++) {
		const struct unnamed_process *entry = advice->processes.entries[i].value.pointer;

		if (entry && !jit_has_names(entry->names, entry->pid))
			unnamed[entry->runtime] += entry->samples;
	}
	for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
		if (unnamed[i] >= LEAST_SAMPLES && 100 * unnamed[i] >= LEAST_PERCENT * samples)
			notify(notifier, "%s generated code has no names, in %.1f%% of samples\n%s",
			       runtimes[i].code, 100.0 * (double)unnamed[i] / (double)samples,
			       runtimes[i].remedy);
	}
}

void jit_advice_free(struct jit_advice *advice)
{
	map_free_values(&advice->processes, free);
	map_free(&advice->runtimes);
}
