#include "device/features/sched/quota.h"

#include <fcntl.h>

#include "base/map.h"
#include "base/text.h"
#include "device/kernel/procfs.h"

#define CGROUP_PATH_SIZE 512

static uint32_t read_throttles(const char *hierarchy, const char *cgroup)
{
	char path[CGROUP_PATH_SIZE + 32], text[512];

	text_format(path, sizeof(path), "/sys/fs/cgroup%s%s/cpu.stat", hierarchy, cgroup);
	return file_read_text(AT_FDCWD, path, text, sizeof(text))
		       ? (uint32_t)text_number_after(text, "nr_throttled ")
		       : 0;
}

void quota_check(struct quota_counts *counts, struct drain *drain, uint32_t tid, uint64_t time)
{
	char text[4 * CGROUP_PATH_SIZE];

	if (!file_read_text(procfs(), proc_path((int)tid, "cgroup").text, text, sizeof(text)))
		return;

	/* Lines are "4:cpu,cpuacct:/PATH" in the first version, and "0::/PATH" in the second. */
	char *joined = strstr(text, ":cpu,");
	char *first = joined ? joined : strstr(text, ":cpu:");
	char *line = first ? first : strstr(text, "0::");
	char *cgroup = line ? strchr(line, '/') : NULL;

	if (!cgroup)
		return;
	for (char *end = cgroup + strcspn(cgroup, "\n"); end; end = strrchr(cgroup, '/')) {
		*end = '\0';

		size_t hash = (size_t)hash_bytes(cgroup, (size_t)(end - cgroup));
		uint32_t throttles = read_throttles(first ? "/cpu" : "", cgroup);
		uint32_t *known = &counts->throttles[hash % QUOTA_SLOTS];
		const struct name_record name = {
			.time = time, .kind = NAME_THROTTLED, .pid = tid, .text = cgroup
		};

		if (throttles && throttles != *known) {
			*known = throttles;
			drain_put(drain, name_record_build(drain_buffer(drain), &name));
			return;
		}
	}
}
