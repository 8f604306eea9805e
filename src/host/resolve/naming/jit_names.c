/* The names of JIT code: from the stream or from the JIT's own files, and passed on by forks. */
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sort.h"
#include "base/text.h"
#include "format/jit_dump.h"
#include "format/jit_line.h"
#include "host/module/find/places.h"
#include "host/resolve/mappings/this_machine.h"
#include "host/resolve/naming/runtime_names.h"

#define MAX_GENERATIONS 256 /* of forks with no exec between them */
#define MOST_REPEATS 16	    /* of one name at one address that are seen to agree */

/* The recorder has left names out. */
struct jit_gap {
	uint64_t from;
	uint64_t since; /* from here on, names older than this may have been replaced unseen */
};

struct announced_dump {
	const char *path;
	uint64_t inode;
};

/* What is known of the code of the processes with one pid. */
struct jit_code {
	struct name_table table;
	VECTOR(struct jit_gap) gaps; /* sorted */
	VECTOR(struct announced_dump) dumps;
	size_t dumps_sought;
	bool is_in_stream;
	bool is_undated; /* its dump's times do not tell which name held for a sample */
};

/* One process, from its fork or an exec until the next. */
struct jit_life {
	struct jit_pid *owner;
	uint64_t since;		 /* 0 for one that began before the recording */
	uint64_t until;		 /* 0 while it lasts */
	struct jit_life *parent; /* whose code it got by a fork, or NULL */
	struct jit_life *earlier;
	uint64_t forked_by; /* with a parent and no `since`: a time that is after the fork */
};

struct jit_pid {
	uint32_t pid;
	bool map_sought;
	struct jit_code *code; /* NULL for most */
	struct jit_life *life;
	struct jit_life first_life;
};

static void free_pid(void *memory)
{
	struct jit_pid *jit = memory;

	for (struct jit_life *life = jit->life, *earlier; (earlier = life->earlier); life = earlier)
		free(life);
	if (jit->code) {
		name_table_free(&jit->code->table);
		free(jit->code->gaps.items);
		free(jit->code->dumps.items);
		free(jit->code);
	}
	free(jit);
}

void jit_names_free(struct map *jits)
{
	map_free_values(jits, free_pid);
}

static struct jit_pid *jit_of(struct runtime_names *names, uint32_t pid)
{
	union map_value *slot = map_slot(&names->jits, pid, 0);
	struct jit_pid *jit = slot->pointer;

	if (!jit) {
		jit = slot->pointer = HEAP_NEW(struct jit_pid);
		*jit = (struct jit_pid){ pid, .life = &jit->first_life, .first_life.owner = jit };
	}
	return jit;
}

static struct jit_code *code_of(struct jit_pid *jit)
{
	if (!jit->code)
		jit->code = HEAP_NEW(struct jit_code);
	return jit->code;
}

void runtime_names_begin_program(struct runtime_names *names, uint32_t pid, uint32_t parent_pid,
				 uint64_t time)
{
	struct jit_life *parent = parent_pid == pid ? NULL : jit_of(names, parent_pid)->life;
	struct jit_pid *jit = jit_of(names, pid);
	const struct jit_life life = { jit, time, .parent = parent, .earlier = jit->life };

	jit->life->until = time;
	jit->life = heap_copy(&life, sizeof(life));
}

/* The last gap that began by this time, or zeros. */
static struct jit_gap gap_before(const struct jit_code *code, uint64_t time)
{
	size_t count =
		count_up_to(code->gaps.items, code->gaps.count, sizeof(struct jit_gap), time);

	return count ? code->gaps.items[count - 1] : (struct jit_gap){ 0 };
}

static void add_gap(struct jit_code *code, const struct name_record *name)
{
	const struct jit_gap last = gap_before(code, UINT64_MAX);
	uint64_t since = name->key ? max_u64(name->time, last.since) : last.since;

	if (!code->gaps.count || since > last.since)
		*VECTOR_ADD(&code->gaps) =
			(struct jit_gap){ max_u64(name->time, last.from), since };
}

/* Code that has moved takes the name of its old place. Without one, it still ends what was here. */
static void add_code(struct runtime_names *names, struct jit_code *code, struct name_record name)
{
	if (name.kind == NAME_JIT_MOVE) {
		uint64_t from = strtoull(name.text, NULL, 16);
		const struct named_range old = name_table_at(&code->table, from, name.time);

		name.text = old.name && old.start == from ? old.name : "";
	}
	name_table_add(&code->table, runtime_range_of(names, &name));
}

void jit_names_see_name(struct runtime_names *names, const struct name_record *name)
{
	struct jit_pid *jit = jit_of(names, name->pid);

	if (name->kind == NAME_JIT_GAP) {
		add_gap(code_of(jit), name);
	} else if (name->kind != NAME_JIT_PARENT) {
		code_of(jit)->is_in_stream = true;
		add_code(names, jit->code, *name);
	} else if (!jit->first_life.parent) {
		/* For a process whose fork is in the recording, no sample is of that life. */
		jit->first_life.parent = &jit_of(names, (uint32_t)name->key)->first_life;
		jit->first_life.forked_by = max_u64(name->time, 1);
	}
}

void jit_names_see_mapping(struct runtime_names *names, const struct mmap_record *mapping)
{
	if (!jit_dump_pid(mapping->path))
		return;

	const struct announced_dump dump = { string_pool_add(&names->strings, mapping->path),
					     mapping->file.inode };
	struct jit_code *code = code_of(jit_of(names, mapping->pid));

	if (!code->dumps.count ||
	    memcmp(&code->dumps.items[code->dumps.count - 1], &dump, sizeof(dump)) != 0)
		*VECTOR_ADD(&code->dumps) = dump;
}

/* Finds a file of the device in a sysroot, or here if this machine recorded. Gives -1 for none. */
static int open_recorded_file(const struct runtime_names *names, const char *file, uint64_t inode,
			      char path[PATH_SIZE])
{
	struct stat status;
	int fd;

	for (size_t i = 0; i < names->sysroots->count; i++) {
		if (rooted_path(path, names->sysroots->items[i], file) &&
		    (fd = file_open_regular(AT_FDCWD, path)) >= 0)
			return fd;
	}
	if (!text_copy(path, PATH_SIZE, file) || (fd = file_open_regular(AT_FDCWD, path)) < 0)
		return -1;
	if (this_machine_recorded(names->mappings->catalog) &&
	    (!inode || (fstat(fd, &status) == 0 && status.st_ino == inode)))
		return fd;
	close(fd);
	return -1;
}

/* A later line replaces an earlier one. */
static void read_map(struct runtime_names *names, struct jit_pid *jit)
{
	struct line_reader reader;
	char file[32], path[PATH_SIZE];

	text_format(file, sizeof(file), "/tmp/perf-%u.map", jit->pid);

	int fd = open_recorded_file(names, file, 0, path);

	if (fd < 0 || close(fd) || !line_reader_open(&reader, AT_FDCWD, path))
		return;
	for (char *line; (line = line_reader_next(&reader));) {
		struct name_record name = { 0 };

		if (jit_line_parse(line, &name))
			add_code(names, code_of(jit), name);
	}
	line_reader_close(&reader);
}

static bool is_on_clock_of(const struct runtime_names *names, const struct jit_dump *dump)
{
	const struct stream_event *event = names->mappings->catalog->first;

	if (!event)
		return false;
	if (dump->counts_cycles)
		return !event->attr.use_clockid && names->counter.valid;
	return event->attr.use_clockid && event->attr.clockid == CLOCK_MONOTONIC;
}

/* An ancestor's dump may go on after the fork. A container, too, makes the pids differ. */
static bool may_be_inherited(const struct jit_pid *jit, const char *path)
{
	return jit_dump_pid(path) != jit->pid && (!jit->life->since || jit->life->parent);
}

static void read_dump(struct runtime_names *names, struct jit_pid *jit,
		      struct announced_dump announced)
{
	struct jit_code *code = jit->code;
	struct name_record name;
	struct jit_dump dump;
	struct stat status;
	char path[PATH_SIZE];
	int fd = open_recorded_file(names, announced.path, announced.inode, path);

	if (fd < 0)
		return;
	if (fstat(fd, &status) == 0 && jit_dump_open(&dump, fd, 0)) {
		code->is_undated |=
			!is_on_clock_of(names, &dump) || may_be_inherited(jit, announced.path);
		while (jit_dump_next(&dump, (uint64_t)status.st_size, &name)) {
			if (code->is_undated)
				name.time = 0;
			else if (dump.counts_cycles)
				name.time = time_from_counter(&names->counter, name.time);
			add_code(names, code, name);
		}
	}
	close(fd);
}

bool jit_has_names(const struct runtime_names *names, uint32_t pid)
{
	const struct jit_pid *jit = map_get(&names->jits, pid, 0).pointer;

	return jit && jit->code && jit->code->table.ranges.count;
}

static void read_files(struct runtime_names *names, struct jit_pid *jit)
{
	struct jit_code *code = jit->code;

	while (code && !code->is_in_stream && code->dumps_sought < code->dumps.count)
		read_dump(names, jit, code->dumps.items[code->dumps_sought++]);
	if (!jit->map_sought && !(code && (code->is_in_stream || code->is_undated)))
		read_map(names, jit);
	jit->map_sought = true;
}

/* Whether every older name of the address is the same as this one. */
static bool is_undisputed(struct jit_code *code, uint64_t address, struct named_range range)
{
	const char *name = range.name;

	for (unsigned i = 0; i < MOST_REPEATS && range.name == name; i++) {
		range = name_table_before(&code->table, address, &range);
		if (!range.serial)
			return true;
	}
	return false;
}

/* The newest name up to `time` that is not older than `since`. One without a time holds always. */
static struct named_range name_until(struct jit_code *code, uint64_t address, uint64_t since,
				     uint64_t time)
{
	const struct named_range found = name_table_at(&code->table, address, time);

	return found.time && found.time < since ? name_table_at(&code->table, address, 0) : found;
}

struct runtime_name jit_name(struct runtime_names *names, uint32_t pid, uint64_t address,
			     uint64_t time)
{
	const struct jit_life *life = jit_of(names, pid)->life;
	struct named_range coming = { 0 };
	bool is_vague = false; /* the moment that counts may be long before `time` */

	/* A name that the parent had at the fork is better than one that is still to come. */
	for (unsigned i = 0; life && i < MAX_GENERATIONS; i++, life = life->parent) {
		read_files(names, life->owner);

		struct jit_code *code = life->owner->code;

		if (code) {
			const struct jit_gap gap = gap_before(code, time);
			struct named_range found =
				name_until(code, address, max_u64(life->since, gap.since), time);
			bool has_held = found.serial;

			/* A later name, or the parent's, may not be the one that is missing. */
			if (!has_held && gap.from)
				return (struct runtime_name){ 0 };
			if (!has_held && !coming.serial)
				found = name_table_after(&code->table, address, time);
			if (found.serial && (is_vague || code->is_undated) &&
			    !is_undisputed(code, address, found))
				found.name = NULL;
			if (has_held)
				return runtime_name_of(found);
			if (found.serial && (!life->until || found.time < life->until))
				coming = found;
		}
		is_vague |= life->forked_by;
		time = max_u64(life->since, life->forked_by);
	}
	return runtime_name_of(coming);
}
