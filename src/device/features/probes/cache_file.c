#include "device/features/probes/cache_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/printer.h"
#include "base/text.h"

#define FIRST_LINE "perflet probe cache "
#define VERSION "1"
#define BINARY_LINE "binary "
#define EXTENSION ".probes"
#define DRAFT ".draft" /* only the holder of the lock writes it */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void folder_path(char *path)
{
	static const char *const places[][2] = { { "PERFLET_CACHE_DIR", "" },
						 { "XDG_CACHE_HOME", "/perflet/probes" },
						 { "HOME", "/.cache/perflet/probes" } };

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		const char *folder = getenv(places[i][0]);

		text_format(path, PATH_SIZE, "%s%s", folder ? folder : "", places[i][1]);
		if (folder && *folder)
			return;
	}
}

int cache_open(bool to_edit, struct error *err)
{
	char path[PATH_SIZE];

	folder_path(path);

	int cache = !to_edit || file_make_folders(path, 0755)
			    ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
			    : -1;

	if (cache >= 0 && (!to_edit || !flock(cache, LOCK_EX)))
		return cache;
	fail_errno(err, errno, "cannot open the probe cache %s\nset PERFLET_CACHE_DIR", path);
	if (cache >= 0)
		close(cache);
	return -1;
}

static char *next_word(char **line)
{
	char *word = *line + strspn(*line, " \t");

	*line = word + strcspn(word, " \t");
	if (**line)
		*(*line)++ = '\0';
	return word;
}

static bool next_address(char **line, uint64_t *address)
{
	const char *word = next_word(line);
	char *end;

	*address = strtoull(word, &end, 16);
	return text_after(word, "0x") && !*end;
}

/* KIND NAME=LABEL ADDRESS SEMAPHORE BASE [FETCH]... */
static bool parse_site(char *line, struct site_list *list)
{
	char kind = *line++;
	struct probe_site site = { .is_sdt = kind == '%', .name = next_word(&line) };

	site.label = strchr(site.name, '=');
	if (!site.label || (kind != '%' && kind != '#') || !next_address(&line, &site.address) ||
	    !next_address(&line, &site.semaphore) || !next_address(&line, &site.base))
		return false;
	*site.label++ = '\0';
	site.copy = site.is_sdt ? COPY_SAME : copy_kind_of_label(site.label);
	site.fetches = text_trim(line);
	site_list_add(list, &site);
	return true;
}

/* Returns what is wrong, or NULL. */
static const char *parse_lines(struct line_reader *reader, struct cache_file *file,
			       unsigned *number)
{
	bool versioned = false;

	for (char *line; (line = line_reader_next(reader));) {
		const char *rest;

		++*number;
		line = text_trim(line + (text_after(line, BYTE_ORDER_MARK) ? 3 : 0));
		if (!*line)
			continue;
		if ((rest = text_after(line, FIRST_LINE))) {
			versioned = text_equal(rest, VERSION);
			if (!versioned)
				return "is of a newer format\nupdate perflet";
		} else if ((rest = text_after(line, BINARY_LINE))) {
			text_copy(file->path, sizeof(file->path), rest);
		} else if (!versioned || !parse_site(line, &file->list)) {
			return "is malformed\nmend it, or delete the file and scan again";
		}
	}
	return NULL;
}

int cache_file_read(int cache, const char *key, struct cache_file *file, struct error *err)
{
	struct line_reader reader;
	char name[PATH_SIZE], folder[PATH_SIZE];
	unsigned number = 0;

	*file = (struct cache_file){ 0 };
	text_copy(file->key.text, sizeof(file->key.text), key);
	text_format(name, sizeof(name), "%s" EXTENSION, key);
	folder_path(folder);
	reader = (struct line_reader){ .fd = file_open_regular(cache, name) };
	if (reader.fd < 0)
		return cache < 0 || errno == ENOENT
			       ? 0
			       : fail_errno(err, errno, "cannot read %s/%s", folder, name);

	const char *problem = parse_lines(&reader, file, &number);

	line_reader_close(&reader);
	return problem ? fail(err, "%s/%s: line %u %s", folder, name, number, problem) : 0;
}

static int write_draft(int fd, const struct cache_file *file, struct error *err)
{
	struct printer out;

	printer_start(&out, fd);
	print_format(&out, FIRST_LINE VERSION "\n" BINARY_LINE "%.*s\n",
		     (int)strcspn(file->path, "\r\n"), file->path);
	FOR_EACH_SITE(site, &file->list)
		print_format(&out, "%c%s=%s 0x%llx 0x%llx 0x%llx%s%s\n", site->is_sdt ? '%' : '#',
			     site->name, site->label, (unsigned long long)site->address,
			     (unsigned long long)site->semaphore, (unsigned long long)site->base,
			     *site->fetches ? " " : "", site->fetches);
	return printer_finish(&out, err);
}

int cache_file_write(int cache, const struct cache_file *file, struct error *err)
{
	char name[PATH_SIZE];
	int fd = -1;

	text_format(name, sizeof(name), "%s" EXTENSION, file->key.text);
	unlinkat(cache, DRAFT, 0);

	bool done = file->list.sites.count
			    ? (fd = openat(cache, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
					   0644)) >= 0 &&
				      !write_draft(fd, file, err) && !fsync(fd) &&
				      !renameat(cache, DRAFT, cache, name)
			    : !unlinkat(cache, name, 0) || errno == ENOENT;

	if (!done) {
		fail_errno(err, errno, "cannot write the probe cache\nit is as it was");
		unlinkat(cache, DRAFT, 0);
	}
	if (fd >= 0)
		close(fd);
	return done ? 0 : -1;
}

bool cache_walk_next(struct cache_walk *walk, int cache, const struct notifier *notifier)
{
	if (!walk->started && (cache < 0 || !folder_reader_open(&walk->folder, cache, ".")))
		return false;
	walk->started = true;
	for (const char *name;
	     site_list_free(&walk->file.list), (name = folder_reader_next(&walk->folder));) {
		struct build_id_text key;
		struct error err;

		if (!text_ends_with(name, EXTENSION))
			continue;
		text_copy_part(key.text, sizeof(key.text), name, strcspn(name, "."));
		if (cache_file_read(cache, key.text, &walk->file, &err))
			notify(notifier, "%s", err.text);
		else if (walk->file.list.sites.count)
			return true;
	}
	folder_reader_close(&walk->folder);
	return false;
}
