#include "host/output/annotate/source_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/string_pool.h"
#include "base/text.h"
#include "host/module/find/places.h"

#define LARGEST_SOURCE (256 * MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct source_files {
	const struct source_options *options;
	const struct resolver_options *resolver_options;
	struct string_pool paths;
	VECTOR(struct source_file *) by_path; /* by number in `paths`; NULL if it was not found */
};

static int check_folder(const char *path, struct error *err)
{
	struct stat status;

	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return 0;
	return fail_usage(
		err, "'%s' is not a folder\ngive the one that has the sources on this host", path);
}

int option_source_folder(void *field, const char *text, struct error *err)
{
	return check_folder(text, err) < 0 ? -1 : option_text_list(field, text, err);
}

int option_prefix_map(void *field, const char *text, struct error *err)
{
	const char *equals = strchr(text, '=');

	if (!equals || equals == text || !equals[1])
		return fail_usage(
			err,
			"'%s' is not OLD=NEW\n"
			"give the folder of the build and the one here, as in /build/app=.",
			text);
	return check_folder(equals + 1, err) < 0 ? -1 : option_text_list(field, text, err);
}

struct source_files *source_files_create(const struct source_options *options,
					 const struct resolver_options *resolver_options)
{
	struct source_files *files = HEAP_NEW(struct source_files);

	files->options = options;
	files->resolver_options = resolver_options;
	return files;
}

void source_files_destroy(struct source_files *files)
{
	if (!files)
		return;
	for (size_t i = 0; i < files->by_path.count; i++) {
		struct source_file *file = files->by_path.items[i];

		if (!file)
			continue;
		free(file->path);
		free(file->lines.items);
		free(file->text);
		free(file);
	}
	free(files->by_path.items);
	string_pool_free(&files->paths);
	free(files);
}

/* Compilers count LF, CRLF and a lone CR as one line end each. */
static void split_lines(struct source_file *file)
{
	char *at = file->text, *end = file->text + file->size;

	if (text_after(at, BYTE_ORDER_MARK))
		at += strlen(BYTE_ORDER_MARK);
	while (at < end) {
		*VECTOR_ADD(&file->lines) = at;
		while (at < end && *at != '\n' && *at != '\r')
			at++;

		size_t ending = at[0] == '\r' && at[1] == '\n' ? 2 : 1;

		*at = '\0';
		at += ending;
	}
}

static struct source_file *read_source(const char *path)
{
	int fd = file_open_regular(AT_FDCWD, path);
	struct source_file *file = NULL;
	struct stat status;

	if (fd < 0)
		return NULL;
	if (fstat(fd, &status) == 0 && status.st_size &&
	    (uint64_t)status.st_size <= LARGEST_SOURCE) {
		file = HEAP_NEW(struct source_file);
		file->path = heap_text(path);
		file->modified = status.st_mtime;
		file->text = heap_zeroed((size_t)status.st_size + 1, 1);

		ssize_t size = file_read_at(fd, file->text, (size_t)status.st_size, 0);

		file->size = size < 0 ? 0 : (size_t)size;
		split_lines(file);
	}
	close(fd);
	return file;
}

static struct source_file *read_below(const char *folder, const char *rest)
{
	char path[PATH_SIZE];

	return text_format(path, sizeof(path), "%s%s%s", folder,
			   text_ends_with(folder, "/") ? "" : "/", rest + strspn(rest, "/"))
		       ? read_source(path)
		       : NULL;
}

/*
 * Takes "." and "NAME/.." out of a path, since the build's folders need not be here. A build on
 * Windows has backslashes.
 */
static void simplify(char out[PATH_SIZE], const char *path, size_t size)
{
	char copy[PATH_SIZE], *rest;
	size_t used, kept; /* no ".." takes away the first `kept` bytes */

	text_copy_part(copy, sizeof(copy), path, size);
	if (copy[0] == '/')
		out[0] = '/';
	used = kept = copy[0] == '/';
	for (char *part = strtok_r(copy, "/\\", &rest); part; part = strtok_r(NULL, "/\\", &rest)) {
		if (text_equal(part, "..") && used > kept) {
			for (used--; used > kept && out[used - 1] != '/';)
				used--;
		} else if (!text_equal(part, ".")) {
			memcpy(out + used, part, strlen(part));
			used += strlen(part);
			out[used++] = '/';
			kept = text_equal(part, "..") ? used : kept;
		}
	}
	out[used - (used > 0)] = '\0';
}

static struct source_file *find_by_maps(const struct text_list *maps, const char *path)
{
	struct source_file *file = NULL;
	char old[PATH_SIZE];

	for (size_t i = 0; i < maps->count && !file; i++) {
		const char *new = strchr(maps->items[i], '=') + 1;

		simplify(old, maps->items[i], (size_t)(new - 1 - maps->items[i]));

		const char *rest = text_after(path, old);

		/* Both "/" and "." have become empty. */
		if (rest &&
		    (old[0] ? rest[0] == '/' : (path[0] == '/') == (maps->items[i][0] == '/')))
			file = read_below(new, rest);
	}
	return file;
}

/* The longest end of the path wins. A project's own string.h is not the system's. */
static struct source_file *find_in_folders(const struct text_list *folders, const char *path)
{
	bool is_system = strstr(path, "/usr/include/") || strstr(path, "/lib/gcc");
	struct source_file *file = NULL;

	for (const char *end = path; end && !file; end = strchr(end + 1, '/')) {
		if (text_after(end + (*end == '/'), "../") || (is_system && !strchr(end + 1, '/')))
			continue;
		for (size_t i = 0; i < folders->count && !file; i++)
			file = read_below(folders->items[i], end);
		if (file)
			file->is_guess = end != path;
	}
	return file;
}

static struct source_file *find_under_roots(const struct text_list *roots, const char *path)
{
	struct source_file *file = NULL;
	char rooted[PATH_SIZE];

	for (size_t i = 0; i < roots->count && !file; i++) {
		if (rooted_path(rooted, roots->items[i], path))
			file = read_source(rooted);
	}
	return file;
}

/* Whether the very file that was compiled is still in its place. */
static bool is_in_place(const char *path, time_t built)
{
	struct stat status;

	return path[0] == '/' && stat(path, &status) == 0 && status.st_mtime <= built;
}

static struct source_file *search(const struct source_files *files, const char *as_compiled,
				  time_t built)
{
	struct source_file *file;
	char path[PATH_SIZE];

	simplify(path, as_compiled, strlen(as_compiled));
	if (!path[0] || files->options->reads_none)
		return NULL;
	if ((file = find_by_maps(&files->options->prefix_maps, path)) ||
	    (!is_in_place(as_compiled, built) &&
	     (file = find_in_folders(&files->options->folders, path))) ||
	    (file = find_under_roots(&files->resolver_options->sysroots, path)) ||
	    (file = find_under_roots(&files->resolver_options->debug_folders, path)) ||
	    (file = read_source(as_compiled)))
		return file;
	return read_source(path);
}

const struct source_file *source_files_find(struct source_files *files, const char *path,
					    time_t built)
{
	uint32_t number = string_pool_number(&files->paths, path);

	if (number == files->by_path.count) {
		struct source_file *file = search(files, path, built);

		*VECTOR_ADD(&files->by_path) = file;
	}
	return files->by_path.items[number];
}

bool source_files_are_wanted(const struct source_files *files)
{
	return !files->options->reads_none;
}
