#include "device/kernel/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"

#define AT(member) offsetof(struct target_options, member)

const struct option_spec target_option_specs[] = {
	{ "pid", 'p', "PID,...", option_text_list, AT(pids),
	  "running processes, with their threads and future children" },
	{ "tid", 't', "TID,...", option_text_list, AT(tids), "running threads" },
	{ "all-cpus", 'a', NULL, option_flag, AT(all_cpus), "the whole system" },
	{ "cpu", 'C', "LIST", option_text, AT(cpus), "these CPUs, such as 0-3,6" },
	{ "cgroup", 'G', "NAME", option_text, AT(cgroup), "a cgroup, by name or path" },
	{ "no-inherit", 'i', NULL, option_flag, AT(no_inherit),
	  "leave out new threads and children" },
	{ 0 },
};

bool task_exists(int id)
{
	return kill(id, 0) == 0 || errno == EPERM;
}

bool target_has_id(const struct target *target, int id)
{
	for (size_t i = 0; i < target->id_count; i++) {
		if (target->ids[i] == id)
			return true;
	}
	return false;
}

bool target_add_id(struct target *target, int id)
{
	if (target_has_id(target, id))
		return true;
	if (target->id_count == MAX_TARGETS)
		return false;
	target->ids[target->id_count++] = id;
	return true;
}

bool target_add_descendants(struct target *target)
{
	struct folder_reader processes;
	struct proc_task task;
	bool fits = true;

	if (target->kind != TARGET_PROCESSES || target->no_inherit)
		return true;
	/* A child may be listed before its parent. */
	for (size_t before = 0; before < target->id_count;) {
		before = target->id_count;
		if (!folder_reader_open(&processes, procfs(), "."))
			break;
		for (int pid; (pid = proc_next_id(&processes));) {
			if (pid != getpid() && proc_task_read(pid, &task) &&
			    target_has_id(target, task.parent_pid))
				fits &= target_add_id(target, pid);
		}
		folder_reader_close(&processes);
	}
	return fits;
}

static int add_id(struct target *target, int id, struct error *err)
{
	bool process = target->kind == TARGET_PROCESSES;
	int leader = process ? proc_status_number(id, "Tgid:") : -1;

	if (!task_exists(id))
		return fail(err, "there is no %s %d\nfind its number with ps or pidof",
			    process ? "process" : "thread", id);
	if (!target_add_id(target, leader > 0 ? leader : id))
		return fail_usage(err, "more than %d ids\nuse -a, or -G for a cgroup", MAX_TARGETS);
	target->named_count = target->id_count;
	return 0;
}

/* Spaces separate ids as well as commas do, so that -p "$(pidof NAME)" works. */
static int add_ids(struct target *target, const struct text_list *list, struct error *err)
{
	static const char separators[] = ", \t\r\n";

	for (size_t i = 0; i < list->count; i++) {
		const char *next = list->items[i];

		do {
			char *end;
			long id = strtol(next, &end, 10);

			if (id <= 0 || id >= INT_MAX || (*end && !strchr(separators, *end)))
				return fail_usage(
					err, "'%s' is not a list of ids\nwrite it like 410,412",
					list->items[i]);
			if (add_id(target, (int)id, err) < 0)
				return -1;
			next = end + strspn(end, separators);
		} while (*next);
	}
	return 0;
}

static int open_cgroup(struct target *target, const char *name, struct error *err)
{
	/* The first version's hierarchy, the second's beside it, and the second's alone. */
	static const char *const roots[] = { "/sys/fs/cgroup/perf_event/",
					     "/sys/fs/cgroup/unified/", "/sys/fs/cgroup/", "" };
	char path[PATH_SIZE];

	for (size_t i = 0; i < COUNT_OF(roots) && target->cgroup_fd < 0; i++) {
		text_format(path, sizeof(path), "%s%s", roots[i], name);
		target->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
	if (target->cgroup_fd >= 0)
		return 0;
	return fail(err, "there is no cgroup '%s'\nname a folder under /sys/fs/cgroup", name);
}

static int choose_cpus(struct target *target, const char *list, struct error *err)
{
	struct cpu_set *present = &target->present_cpus;

	cpu_set_present(present);
	target->cpus = *present;
	if (list && cpu_set_parse(&target->cpus, list, err) < 0)
		return -1;
	for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (cpu_set_has(&target->cpus, cpu) && !cpu_set_has(present, cpu))
			return fail_usage(err,
					  "this machine has no CPU %u\nits CPUs go from 0 to %u",
					  cpu, cpu_set_end(present) - 1);
	}
	return 0;
}

int target_resolve(struct target *target, const struct target_options *options, struct error *err)
{
	bool by_id = options->pids.count || options->tids.count;

	*target = (struct target){ .cgroup_fd = -1, .no_inherit = options->no_inherit };
	if ((options->pids.count && options->tids.count) ||
	    (by_id && (options->all_cpus || options->cgroup)))
		return fail_usage(err,
				  "-p, -t and -a or -G exclude each other\nchoose one of them");
	if (by_id)
		target->kind = options->pids.count ? TARGET_PROCESSES : TARGET_THREADS;
	else if (options->all_cpus || options->cpus || options->cgroup)
		target->kind = TARGET_SYSTEM;
	if (choose_cpus(target, options->cpus, err) < 0 ||
	    add_ids(target, &options->pids, err) < 0 || add_ids(target, &options->tids, err) < 0)
		return -1;
	return options->cgroup ? open_cgroup(target, options->cgroup, err) : 0;
}

int target_each_thread(const struct target *target, int (*visit)(void *context, int tid),
		       void *context)
{
	int status = target->kind == TARGET_SYSTEM ? visit(context, -1) : 0;

	for (size_t i = 0; i < target->id_count && status == 0; i++) {
		struct folder_reader threads;

		if (target->kind != TARGET_PROCESSES ||
		    !folder_reader_open(&threads, procfs(),
					proc_path(target->ids[i], "task").text)) {
			status = visit(context, target->ids[i]);
			continue;
		}
		for (int tid; status == 0 && (tid = proc_next_id(&threads));)
			status = visit(context, tid);
		folder_reader_close(&threads);
	}
	return status;
}

bool target_is_alive(const struct target *target)
{
	for (size_t i = 0; i < (target->named_count ? target->named_count : target->id_count);
	     i++) {
		struct proc_task task;

		if (!proc_task_read(target->ids[i], &task)) {
			if (task_exists(target->ids[i]))
				return true;
			continue;
		}
		/* A main thread that has exited is a zombie while the other threads go on. */
		if (!proc_task_has_ended(&task) ||
		    (target->kind != TARGET_THREADS && task.thread_count > 1))
			return true;
	}
	return target->kind == TARGET_SYSTEM;
}
