#include "device/kernel/cpu_set.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

extern inline bool cpu_set_has(const struct cpu_set *set, unsigned cpu);
extern inline void cpu_set_add(struct cpu_set *set, unsigned cpu);

unsigned cpu_set_count(const struct cpu_set *set)
{
	unsigned count = 0;

	for (size_t i = 0; i < COUNT_OF(set->words); i++)
		count += count_bits(set->words[i]);
	return count;
}

unsigned cpu_set_end(const struct cpu_set *set)
{
	unsigned end = MAX_CPUS;

	while (end && !cpu_set_has(set, end - 1))
		end--;
	return end;
}

static bool take_cpu(const char **text, unsigned long *cpu)
{
	char *end;

	*text += strspn(*text, " ");
	if (!isdigit((unsigned char)**text))
		return false;
	*cpu = strtoul(*text, &end, 10);
	*text = end + strspn(end, " \n");
	return *cpu < MAX_CPUS;
}

int cpu_set_parse(struct cpu_set *set, const char *text, struct error *err)
{
	unsigned long first;

	*set = (struct cpu_set){ 0 };
	for (const char *next = text; take_cpu(&next, &first); next++) {
		unsigned long last = first;

		if (*next == '-' && (next++, !take_cpu(&next, &last) || last < first))
			break;
		while (first <= last)
			cpu_set_add(set, (unsigned)first++);
		if (!*next)
			return 0;
		if (*next != ',')
			break;
	}
	return fail_usage(err,
			  "'%s' is not a list of CPUs\nwrite it like 0-3,6, with numbers below %d",
			  text, MAX_CPUS);
}

static bool read_sysfs(struct cpu_set *set, const char *path)
{
	char text[1024];
	struct error ignored;

	return file_read_text(AT_FDCWD, path, text, sizeof(text)) &&
	       cpu_set_parse(set, text, &ignored) == 0;
}

static void read_proc_stat(struct cpu_set *set)
{
	struct line_reader reader;
	const char *line;
	unsigned long cpu;

	if (!line_reader_open(&reader, AT_FDCWD, "/proc/stat"))
		return;
	while ((line = line_reader_next(&reader)) && (line = text_after(line, "cpu"))) {
		if (*line != ' ' && take_cpu(&line, &cpu))
			cpu_set_add(set, (unsigned)cpu);
	}
	line_reader_close(&reader);
}

void cpu_set_online(struct cpu_set *set)
{
	if (read_sysfs(set, "/sys/devices/system/cpu/online"))
		return;
	*set = (struct cpu_set){ 0 };
	syscall(SYS_sched_getaffinity, 0, sizeof(set->words), set->words);
	read_proc_stat(set);
}

void cpu_set_present(struct cpu_set *set)
{
	if (!read_sysfs(set, "/sys/devices/system/cpu/present"))
		cpu_set_online(set);
}
