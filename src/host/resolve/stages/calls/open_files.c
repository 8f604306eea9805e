#include "host/resolve/stages/calls/open_files.h"

#include <string.h>

#include "base/heap.h"

/* A child shares its parent's table until either changes it, which most never do. */
struct descriptor_table {
	size_t users;
	struct map files;
};

static void drop_table(void *value)
{
	struct descriptor_table *table = value;

	if (!table || --table->users)
		return;
	map_free_values(&table->files, free);
	free(table);
}

static struct descriptor_table *table_of(const struct open_files *files, uint32_t pid)
{
	return map_get(&files->processes, pid, 0).pointer;
}

static struct open_file *make_file(const char *path, bool closes_on_exec)
{
	size_t size = strlen(path) + 1;
	struct open_file *file = heap_zeroed(1, sizeof(*file) + size);

	file->closes_on_exec = closes_on_exec;
	memcpy(file->path, path, size);
	return file;
}

/* Which descriptors a changed copy of a table drops or marks. */
struct table_change {
	bool exec;
	bool closes;
	bool marks; /* to be closed at exec */
	uint32_t first;
	uint32_t last;
};

static struct descriptor_table *rebuild(struct open_files *files, uint32_t pid,
					struct table_change change)
{
	struct descriptor_table *old = table_of(files, pid);
	struct descriptor_table *table = HEAP_NEW(struct descriptor_table);

	table->users = 1;
	for (size_t i = 0; old && i < old->files.capacity; i++) {
		const struct open_file *file = old->files.entries[i].value.pointer;
		uint64_t fd = old->files.entries[i].key[0];
		bool in_range = fd >= change.first && fd <= change.last && fd != WORKING_FOLDER;

		if (file && !(change.exec && file->closes_on_exec) && !(change.closes && in_range))
			map_slot(&table->files, fd, 0)->pointer = make_file(
				file->path, file->closes_on_exec || (change.marks && in_range));
	}
	drop_table(old);
	map_slot(&files->processes, pid, 0)->pointer = table;
	return table;
}

const struct open_file *open_files_find(const struct open_files *files, uint32_t pid, uint32_t fd)
{
	const struct descriptor_table *table = table_of(files, pid);

	return table ? map_get(&table->files, fd, 0).pointer : NULL;
}

void open_files_set(struct open_files *files, uint32_t pid, uint32_t fd, const char *path,
		    bool closes_on_exec)
{
	/* The new entry is made first, since `path` may belong to the entry that it replaces. */
	struct open_file *file = path ? make_file(path, closes_on_exec) : NULL;
	struct descriptor_table *table = table_of(files, pid);

	if (!table || table->users > 1)
		table = rebuild(files, pid, (struct table_change){ 0 });
	free(map_remove(&table->files, fd, 0).pointer);
	if (file)
		map_slot(&table->files, fd, 0)->pointer = file;
}

void open_files_close_range(struct open_files *files, uint32_t pid, uint32_t first, uint32_t last,
			    bool at_exec)
{
	rebuild(files, pid,
		(struct table_change){
			.closes = !at_exec, .marks = at_exec, .first = first, .last = last });
}

void open_files_fork(struct open_files *files, uint32_t parent, uint32_t child)
{
	struct descriptor_table *table = table_of(files, parent);

	if (table)
		table->users++;
	open_files_exit(files, child);
	if (table)
		map_slot(&files->processes, child, 0)->pointer = table;
}

void open_files_exec(struct open_files *files, uint32_t pid)
{
	if (table_of(files, pid))
		rebuild(files, pid, (struct table_change){ .exec = true });
}

void open_files_exit(struct open_files *files, uint32_t pid)
{
	drop_table(map_remove(&files->processes, pid, 0).pointer);
}

void open_files_free(struct open_files *files)
{
	map_free_values(&files->processes, drop_table);
}
