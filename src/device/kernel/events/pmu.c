#include "device/kernel/events/pmu.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/text.h"

static const char *pmu_path(char *path, const char *pmu, const char *folder, const char *name)
{
	text_format(path, PATH_SIZE, "%s/bus/event_source/devices/%s/%s/%s", sysfs_root(), pmu,
		    folder, name);
	return path;
}

bool pmu_folder_open(struct folder_reader *reader, const char *pmu, const char *folder)
{
	char path[PATH_SIZE];

	return folder_reader_open(reader, AT_FDCWD, pmu_path(path, pmu, folder, ""));
}

bool pmu_reader_open(struct folder_reader *reader)
{
	return pmu_folder_open(reader, ".", ".");
}

bool pmu_read(const char *pmu, const char *folder, const char *name, char *out, size_t size)
{
	char path[PATH_SIZE];

	return file_read_text(AT_FDCWD, pmu_path(path, pmu, folder, name), out, size);
}

int64_t pmu_type(const char *pmu)
{
	char path[PATH_SIZE];

	return file_read_number(AT_FDCWD, pmu_path(path, pmu, ".", "type"), -1);
}

bool pmu_is_core(const char *pmu)
{
	char cpus[8];

	return pmu_read(pmu, ".", "cpus", cpus, sizeof(cpus)) && cpus[0];
}

void pmu_place(const char *pmu, struct event_spec *spec)
{
	char cpus[PATH_SIZE];
	struct error ignored;

	text_copy(spec->pmu, sizeof(spec->pmu), pmu);
	spec->core = pmu_read(pmu, ".", "cpus", cpus, sizeof(cpus));
	if (!spec->core && !pmu_read(pmu, ".", "cpumask", cpus, sizeof(cpus)))
		return;
	spec->has_cpus = !cpu_set_parse(&spec->cpus, cpus, &ignored);
	/* A trace unit's cpumask only says which cores have it. */
	spec->uncore = !spec->core && !text_after(pmu, "arm_spe");
}

/* A format reads like "config1:0-7,32-35": the value's bits fill those from the lowest up. */
int pmu_set_format(const char *pmu, struct event_spec *spec, const char *key, uint64_t value,
		   struct error *err)
{
	char format[128];
	struct cpu_set bits = { 0 };

	if (!pmu_read(pmu, "format", key, format, sizeof(format)))
		return 0;

	char *ranges = format;
	uint64_t *word = event_config_word(spec, strsep(&ranges, ":"));

	if (!word || !ranges || cpu_set_parse(&bits, ranges, err))
		return fail(err, "the format of %s/%s/ in sysfs is not understood", pmu, key);

	uint64_t mask = bits.words[0];

	*word &= ~mask;
	for (uint64_t left = mask; left; left &= left - 1, value >>= 1)
		if (value & 1)
			*word |= left & -left;
	if (value)
		return fail_usage(err, "the value of %s is too large: %s gives it %u bits", key,
				  pmu, count_bits(mask));
	return 1;
}
