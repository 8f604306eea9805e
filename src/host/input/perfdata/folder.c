#include "host/input/perfdata/folder.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sort.h"
#include "base/text.h"
#include "host/input/perfdata/layout.h"
#include "host/input/perfdata/perf_data.h"
#include "host/input/perfdata/stored_records.h"

#define MOST_RINGS 65536
/* A ring is in order but for records that interrupt each other, so a short round will do. */
#define ROUND_SIZE MIB

struct ring_file {
	uint32_t number;
	uint64_t time; /* of `next` */
	const struct perf_event_header *next;
	struct stored_records records;
};

struct folder {
	char *path;			  /* of the header's file */
	VECTOR(struct ring_file *) files; /* by number */
	uint32_t ring_count;		  /* as far as it is known */
	bool started;
	bool has_rounds;
	/* The files that have records left, as a heap. The first one's `next` was given out. */
	VECTOR(struct ring_file *) heap;
	uint64_t since_round;
	uint64_t position;
	uint64_t damaged_bytes;
};

/* False if `path` is not a folder's `data`, so that the files beside it are not its own. */
static bool path_beside(char out[PATH_SIZE], const char *path, const char *name)
{
	const char *base = text_base_name(path);

	return text_equal(base, "data") &&
	       text_format(out, PATH_SIZE, "%.*s%s", (int)(base - path), path, name);
}

static bool is_regular_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Gives `inner` for a folder of perf's, and `path` for anything else. */
static const char *header_path(char inner[PATH_SIZE], const char *path)
{
	const char *slash = text_ends_with(path, "/") ? "" : "/";
	bool is_folder = path[0] && !text_equal(path, "-") &&
			 text_format(inner, PATH_SIZE, "%s%sdata", path, slash) &&
			 is_regular_file(inner);

	return is_folder ? inner : path;
}

struct input *perf_data_open_input(const char *path, struct error *err)
{
	char inner[PATH_SIZE];

	return input_open(header_path(inner, path), err);
}

/* The N of a ring's file `data.N`, or MOST_RINGS for any other name. */
static uint32_t ring_number(const char *name)
{
	const char *digits = text_after(name, "data.");
	char *end = NULL;
	unsigned long number = digits ? strtoul(digits, &end, 10) : MOST_RINGS;

	return number >= MOST_RINGS || end == digits || *end ? MOST_RINGS : (uint32_t)number;
}

/* Whether the header's file at `path` says that the rings have files of their own. */
static bool has_ring_files(const char *path)
{
	struct perf_file_header header = { 0 };
	int fd = file_open_regular(AT_FDCWD, path);

	if (fd < 0)
		return false;
	file_read_at(fd, &header, sizeof(header), 0);
	close(fd);

	bool big_endian = !memcmp(header.magic, PERF_MAGIC_BIG_ENDIAN, PERF_MAGIC_SIZE);

	if (big_endian)
		file_order_read_header(&header);
	return (big_endian || !memcmp(header.magic, PERF_MAGIC, PERF_MAGIC_SIZE)) &&
	       header.size >= sizeof(header) && perf_has_feature(&header, FEATURE_DIR_FORMAT);
}

static bool is_at(int directory, const char *path, const struct stat *file)
{
	struct stat status;

	return fstatat(directory, path, &status, 0) == 0 && file_is_same(&status, file);
}

bool perf_data_reads_file(const char *path, const struct stat *file)
{
	char inner[PATH_SIZE], here[PATH_SIZE];
	const char *header = header_path(inner, path);
	struct folder_reader listing;
	bool found = header != path && is_at(AT_FDCWD, header, file);

	if (!path_beside(here, header, ".") || !has_ring_files(header) ||
	    !folder_reader_open(&listing, AT_FDCWD, here))
		return found;
	for (const char *name; !found && (name = folder_reader_next(&listing));)
		found = ring_number(name) < MOST_RINGS && is_at(listing.fd, name, file);
	folder_reader_close(&listing);
	return found;
}

void folder_put_kallsyms(const char *path, struct perf_data_header *header)
{
	char list[PATH_SIZE], absolute[PATH_SIZE];

	if (path_beside(list, path, KALLSYMS_IN_FOLDER) && is_regular_file(list) &&
	    realpath(list, absolute))
		header_put_property(header, PROPERTY_KALLSYMS, absolute);
}

static int add_file(struct folder *folder, const char *name, uint64_t *size, struct error *err)
{
	uint32_t number = ring_number(name);
	char path[PATH_SIZE];

	if (number == MOST_RINGS || !path_beside(path, folder->path, name) ||
	    !is_regular_file(path))
		return 0;

	struct input *input = input_open(path, err);

	if (!input)
		return -1;

	struct ring_file *file = *VECTOR_ADD(&folder->files) = HEAP_NEW(struct ring_file);

	file->number = number;
	window_open_unmapped(&file->records.window, input);
	folder->ring_count = (uint32_t)max_u64(folder->ring_count, number + 1);
	*size += input->size;
	return 0;
}

static int compare_numbers(const void *a, const void *b)
{
	return compare_u64((*(struct ring_file *const *)a)->number,
			   (*(struct ring_file *const *)b)->number);
}

/* A machine may have more CPUs than a process has descriptors by default. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

struct folder *folder_open(const char *path, uint64_t *size, struct error *err)
{
	struct folder *folder = HEAP_NEW(struct folder);
	struct folder_reader listing;
	char here[PATH_SIZE];
	int status = 0;

	folder->path = heap_text(path);
	if (!path_beside(here, path, ".") || !folder_reader_open(&listing, AT_FDCWD, here))
		return folder;
	allow_many_files();
	for (const char *name; !status && (name = folder_reader_next(&listing));)
		status = add_file(folder, name, size, err);
	folder_reader_close(&listing);
	if (status) {
		folder_close(folder);
		return NULL;
	}
	if (folder->files.count)
		qsort(folder->files.items, folder->files.count, sizeof(void *), compare_numbers);
	return folder;
}

void folder_close(struct folder *folder)
{
	if (!folder)
		return;
	for (size_t i = 0; i < folder->files.count; i++) {
		stored_records_close(&folder->files.items[i]->records);
		free(folder->files.items[i]);
	}
	free(folder->files.items);
	free(folder->heap.items);
	free(folder->path);
	free(folder);
}

void folder_see_id_index(struct folder *folder, struct cursor *in)
{
	for (uint64_t left = cursor_u64(in); left && in->left; left--) {
		cursor_u64(in); /* the id */
		uint64_t ring = cursor_u64(in);

		cursor_array(in, 2, sizeof(uint64_t)); /* its CPU and thread */
		if (ring < MOST_RINGS)
			folder->ring_count = (uint32_t)max_u64(folder->ring_count, ring + 1);
	}
}

static bool read_next(struct folder *folder, struct ring_file *file, const struct catalog *catalog)
{
	struct stored_records *records = &file->records;
	uint64_t position = records->window.position, damaged_bytes = records->damaged_bytes;

	file->next = stored_records_next(records);
	folder->position += records->window.position - position;
	folder->damaged_bytes += records->damaged_bytes - damaged_bytes;
	if (!file->next)
		return false;
	stored_records_swap_last(records, catalog);
	file->time = catalog_origin(catalog, file->next).time;
	return true;
}

static void sift_down(struct folder *folder, size_t at)
{
	struct ring_file **heap = folder->heap.items;
	struct ring_file *file = heap[at];

	for (size_t child; (child = 2 * at + 1) < folder->heap.count; at = child) {
		if (child + 1 < folder->heap.count && heap[child + 1]->time < heap[child]->time)
			child++;
		if (heap[child]->time >= file->time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = file;
}

static void start(struct folder *folder, const struct catalog *catalog)
{
	folder->started = folder->has_rounds = true;
	/* perf copies a ring that is written backward from its newest record on. */
	for (size_t i = 0; i < catalog->events.count; i++)
		folder->has_rounds &= !catalog->events.items[i]->attr.write_backward;
	for (size_t i = 0; i < folder->files.count; i++) {
		folder->files.items[i]->records.big_endian = catalog->big_endian;
		if (read_next(folder, folder->files.items[i], catalog))
			*VECTOR_ADD(&folder->heap) = folder->files.items[i];
	}
	for (size_t at = folder->heap.count / 2; at-- > 0;)
		sift_down(folder, at);
}

const struct perf_event_header *folder_next(struct folder *folder, const struct catalog *catalog)
{
	static const _Alignas(8) struct perf_event_header round = { RECORD_ROUND, 0,
								    sizeof(round) };

	if (folder->has_rounds && folder->since_round > ROUND_SIZE) {
		folder->since_round = 0;
		return &round;
	}
	if (!folder->started) {
		start(folder, catalog);
	} else if (folder->heap.count) {
		if (!read_next(folder, folder->heap.items[0], catalog))
			folder->heap.items[0] = folder->heap.items[--folder->heap.count];
		sift_down(folder, 0);
	}
	if (!folder->heap.count)
		return NULL;
	folder->since_round += folder->heap.items[0]->next->size;
	return folder->heap.items[0]->next;
}

void folder_add_progress(const struct folder *folder, struct source *source)
{
	source->position += folder->position;
	source->damaged_bytes += folder->damaged_bytes;
}

bool folder_check_whole(const struct folder *folder, bool has_samples,
			const struct notifier *notifier)
{
	size_t count = folder->files.count, first_missing = 0;
	bool whole = true;

	if (!count && !has_samples)
		notify(notifier,
		       "warning: %s is from `perf record --threads`, and lacks its files data.N\n"
		       "they hold the samples: name the folder that perf wrote, as it was",
		       folder->path);
	if (!count)
		return has_samples;
	for (size_t i = 0; i < count; i++) {
		const struct ring_file *file = folder->files.items[i];
		int number = file->records.window.error_number;

		first_missing += file->number == first_missing;
		whole &= !file->records.is_cut && !number;
		if (file->records.is_cut || number)
			notify(notifier, "warning: %s cannot be read to its end: %s",
			       file->records.window.input->name,
			       number ? strerror(number) : "it is cut");
	}
	if (count < folder->ring_count)
		notify(notifier,
		       "warning: %s.%zu is missing, and with it the samples of a CPU "
		       "(%zu of %u such files are there)\ncopy the whole folder again",
		       folder->path, first_missing, count, folder->ring_count);
	return whole && count >= folder->ring_count;
}
