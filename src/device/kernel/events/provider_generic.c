#include "device/kernel/events/provider_generic.h"

#include <stdlib.h>

#include "base/text.h"
#include "device/kernel/events/event_provider.h"
#include "device/kernel/events/pmu.h"
#include "device/kernel/names.h"

/* The entries of each table are in the order of the kernel's numbers. */
static const char hardware[] =
	"cycles|cpu-cycles instructions cache-references cache-misses branches|branch-instructions "
	"branch-misses bus-cycles stalled-cycles-frontend|idle-cycles-frontend "
	"stalled-cycles-backend|idle-cycles-backend ref-cycles";
static const char software[] =
	"cpu-clock task-clock page-faults|faults context-switches|cs cpu-migrations|migrations "
	"minor-faults major-faults alignment-faults emulation-faults dummy bpf-output "
	"cgroup-switches";
static const char caches[] = "L1-dcache|l1-d|l1d|L1-data L1-icache|l1-i|l1i|L1-instruction LLC|L2 "
			     "dTLB|d-tlb|Data-TLB iTLB|i-tlb|Instruction-TLB "
			     "branch|branches|bpu|btb|bpc node";
static const char operations[] = "load|loads|read store|stores|write "
				 "prefetch|prefetches|speculative-read|speculative-load";
static const char results[] = "refs|Reference|ops|access misses|miss";

static bool cache_has_operation(int cache, int operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* CACHE[-OPERATION][-RESULT], the last two in either order. */
static int find_cache_event(const char *name)
{
	int cache = names_take(caches, &name);
	int operation = names_take(operations, &name);
	int result = names_take(results, &name);

	if (operation < 0)
		operation = names_take(operations, &name);
	if (operation < 0)
		operation = PERF_COUNT_HW_CACHE_OP_READ;
	if (cache < 0 || *name || !cache_has_operation(cache, operation))
		return -1;
	return cache | operation << 8 | (result > 0) << 16;
}

bool generic_event_find(const char *name, uint32_t *type, uint64_t *config)
{
	int number;

	if ((number = names_find(hardware, name)) >= 0)
		*type = PERF_TYPE_HARDWARE;
	else if ((number = names_find(software, name)) >= 0)
		*type = PERF_TYPE_SOFTWARE;
	else if ((number = find_cache_event(name)) >= 0)
		*type = PERF_TYPE_HW_CACHE;
	*config = (uint64_t)number;
	if (number >= 0 || *name++ != 'r')
		return number >= 0;
	name += text_after(name, "0x") ? 2 : 0;

	size_t digits = strspn(name, "0123456789abcdefABCDEF");

	*type = PERF_TYPE_RAW;
	*config = strtoull(name, NULL, 16);
	return digits && digits <= 16 && !name[digits];
}

#define MAX_CORE_PMUS 8

struct core_pmus {
	size_t count;
	char names[MAX_CORE_PMUS][64];
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void find_core_pmus(struct core_pmus *cores)
{
	struct folder_reader reader;

	if (!pmu_reader_open(&reader))
		return;
	for (const char *pmu; cores->count < MAX_CORE_PMUS && (pmu = folder_reader_next(&reader));)
		if (pmu_is_core(pmu))
			text_copy(cores->names[cores->count++], sizeof(cores->names[0]), pmu);
	folder_reader_close(&reader);
	qsort(cores->names, cores->count, sizeof(cores->names[0]), compare_names);
}

static int generic_parse(const struct event_request *request, struct error *err)
{
	struct core_pmus cores = { 0 };
	uint32_t type;
	uint64_t config;

	if (!generic_event_find(request->name, &type, &config))
		return 0;
	if (type != PERF_TYPE_SOFTWARE)
		find_core_pmus(&cores);
	if (cores.count < 2)
		return event_list_add(request->list, type, config, err) ? 1 : -1;
	for (size_t i = 0; i < cores.count; i++) {
		struct event_spec *spec = event_list_add(request->list, type, config, err);
		uint32_t unit = (uint32_t)pmu_type(cores.names[i]);

		if (!spec)
			return -1;
		if (type == PERF_TYPE_RAW)
			spec->attr.type = unit;
		else
			spec->attr.config |= (uint64_t)unit << PERF_PMU_TYPE_SHIFT;
		spec->sibling = i > 0;
		pmu_place(cores.names[i], spec);
	}
	return 1;
}

static void list_cache(struct event_visitor *visitor, int cache, const char *cache_name)
{
	static const char accesses[] =
		"loads|load-misses stores|store-misses prefetches|prefetch-misses";
	char name[2 * NAME_SPELLING_SIZE];

	for (struct name_reader access = { .next = accesses }; names_next(&access);) {
		text_format(name, sizeof(name), "%s-%s", cache_name, access.spelling);
		if (cache_has_operation(cache, access.entry))
			visitor->visit(visitor, name, "cache");
	}
}

static void generic_list(struct event_visitor *visitor)
{
	int listed = -1;

	for (struct name_reader names = { .next = hardware }; names_next(&names);)
		visitor->visit(visitor, names.spelling, "hardware");
	for (struct name_reader names = { .next = caches }; names_next(&names);
	     listed = names.entry)
		if (names.entry != listed)
			list_cache(visitor, names.entry, names.spelling);
	for (struct name_reader names = { .next = software }; names_next(&names);)
		visitor->visit(visitor, names.spelling, "software");
}

const struct event_provider generic_provider = { .parse = generic_parse, .list = generic_list };
