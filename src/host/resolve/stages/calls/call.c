#include "host/resolve/stages/calls/call.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"

#define CLOSE_RANGE_AT_EXEC 4 /* CLOSE_RANGE_CLOEXEC */
#define MAP_WITHOUT_FILE 0x20 /* MAP_ANONYMOUS */

static uint32_t argument(const struct system_call *call, unsigned position)
{
	return position ? (uint32_t)call->arguments[position - 1] : 0;
}

static char *copy_path(const struct system_call *call, const struct open_files *files, uint32_t fd)
{
	const struct open_file *file = open_files_find(files, call->pid, fd);

	return file ? heap_text(file->path) : NULL;
}

static void look_up_descriptor(struct system_call *call, const struct open_files *files)
{
	unsigned position = call->kind->facts.descriptor;
	/* mmap() ignores its descriptor when it maps no file. */
	bool ignored = position == 5 && (argument(call, 4) & MAP_WITHOUT_FILE);

	if (position && !ignored && !call->path && (int)argument(call, position) >= 0)
		call->path = copy_path(call, files, argument(call, position));
}

/* Symbolic links are not known here, so ".." has to stay. */
static char *absolute_path(const struct system_call *call, const struct open_files *files)
{
	unsigned position = call->kind->facts.folder;
	const struct open_file *folder = open_files_find(
		files, call->pid, position ? argument(call, position) : WORKING_FOLDER);
	const char *given = call->given_path;
	char path[2 * PATH_SIZE];

	if (given[0] == '/' || !folder)
		return given[0] ? heap_text(given) : NULL;
	while (text_after(given, "./") || text_equal(given, "."))
		given += 1 + strspn(given + 1, "/");
	text_format(path, sizeof(path), "%s%s%s", folder->path,
		    !given[0] || text_ends_with(folder->path, "/") ? "" : "/", given);
	return heap_text(path);
}

/*
 * A close takes effect at its entry, since another thread may be given the descriptor's number
 * before the close returns.
 */
void call_enter(struct system_call *call, struct open_files *files)
{
	enum call_effect effect = call->kind->facts.effect;

	look_up_descriptor(call, files);
	if (effect == EFFECT_CLOSE)
		open_files_set(files, call->pid, argument(call, 1), NULL, false);
	if (effect == EFFECT_CLOSE_RANGE)
		open_files_close_range(files, call->pid, argument(call, 1), argument(call, 2),
				       argument(call, 3) & CLOSE_RANGE_AT_EXEC);
}

static void follow_control(const struct system_call *call, struct open_files *files,
			   uint32_t result)
{
	uint32_t command = argument(call, 2);

	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		open_files_set(files, call->pid, result, call->path, command == F_DUPFD_CLOEXEC);
	if (command == F_SETFD)
		open_files_set(files, call->pid, argument(call, 1), call->path,
			       argument(call, 3) & FD_CLOEXEC);
}

void call_exit(struct system_call *call, struct open_files *files, int64_t result)
{
	const struct call_facts *facts = &call->kind->facts;
	bool closes_on_exec = argument(call, facts->flags) & O_CLOEXEC;

	/*
	 * A path that the recorder read from /proc comes just after the descriptor's first use, so
	 * the descriptor is looked up again at the exit.
	 */
	if (facts->effect != EFFECT_CLOSE)
		look_up_descriptor(call, files);
	if (facts->takes_path && call->given_path)
		call->path = absolute_path(call, files);
	if (result < 0)
		return;
	/*
	 * openat2() has its flags in memory, unseen, so close-on-exec is assumed. If that drops a
	 * path wrongly, the recorder reads it from /proc again.
	 */
	if (facts->effect == EFFECT_OPEN)
		closes_on_exec |= facts->folder && !facts->flags;
	if (facts->effect == EFFECT_OPEN || facts->effect == EFFECT_DUPLICATE)
		open_files_set(files, call->pid, (uint32_t)result, call->path, closes_on_exec);
	if (facts->effect == EFFECT_CONTROL)
		follow_control(call, files, (uint32_t)result);
	if (facts->effect == EFFECT_CHANGE_FOLDER)
		open_files_set(files, call->pid, WORKING_FOLDER, call->path, false);
}

void call_clear(struct system_call *call)
{
	free(call->given_path);
	free(call->path);
	*call = (struct system_call){ 0 };
}
