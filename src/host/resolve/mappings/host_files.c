#include "host/resolve/mappings/host_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "host/module/find/places.h"
#include "host/resolve/mappings/this_machine.h"

/* In place of a time of change, for a file that is missing or has another inode. */
#define ANOTHER_FILE UINT64_MAX

void host_files_free(struct host_files *files)
{
	map_free(&files->seen);
}

bool host_files_are_foreign(struct host_files *files)
{
	if (files->properties_seen != files->catalog->properties.count)
		files->foreign = !this_machine_recorded(files->catalog);
	files->properties_seen = files->catalog->properties.count;
	return files->foreign;
}

/* Devices are not compared: overlayfs and btrfs show another one than they map. */
static uint64_t time_of_change(const struct module_identity *module)
{
	const struct file_identity *mapped = &module->file;
	uint64_t time = ANOTHER_FILE;
	char path[PATH_SIZE];
	struct stat status;

	device_path(path, module);

	int fd = file_open_regular(AT_FDCWD, path);

	if (fd < 0)
		return time;
	/* No program can set the time of change, as `cp -p` does that of modification. */
	if (!fstat(fd, &status) && (!mapped->inode || status.st_ino == mapped->inode) &&
	    file_has_generation(fd, mapped->generation))
		time = max_u64(clock_of(status.st_ctim), 1);
	close(fd);
	return time;
}

enum host_file host_files_judge(struct host_files *files, const struct module_identity *module,
				uint64_t time)
{
	if (!module->file.inode && (module->foreign || text_ends_with(module->path, " (deleted)")))
		return HOST_FILE_ANOTHER;
	/* A stream with no inodes and no host name was made by a program, for the files as they
	 * are. */
	if (!module->file.inode && !catalog_property(files->catalog, PROPERTY_HOST))
		return HOST_FILE_MAPPED;

	union map_value *changed = map_slot(&files->seen, (uintptr_t)module->path,
					    hash_bytes(&module->file, sizeof(module->file)));

	if (!changed->number)
		changed->number = time_of_change(module);
	if (changed->number == ANOTHER_FILE)
		return HOST_FILE_ANOTHER;
	return wall_clock_is_unchanged_since(&files->clock, files->catalog, changed->number, time)
		       ? HOST_FILE_MAPPED
		       : HOST_FILE_CHANGED;
}
