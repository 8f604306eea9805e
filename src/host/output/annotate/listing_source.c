#include "host/output/annotate/listing_source.h"

#include "base/file.h"
#include "base/sort.h"

/* So many lines without code between two with it are shown too. */
#define LONGEST_GAP 12
#define LONGEST_LINE 2000 /* bytes; generated code has longer ones */

struct ordered_line {
	uint64_t key; /* the rank of its file, and its number */
	uint32_t index;
};

/* Files that have one kind of trouble. */
struct troubled {
	size_t count;
	const char *first;
};

struct source_job {
	struct listing *listing;
	struct source_files *sources;
	time_t built; /* 0 if that is not known */
	struct troubled missing;
	struct troubled too_short;
	struct troubled newer;
	struct troubled strange;
	const struct listing_line *met; /* the lines as the places number them */
};

/* Files rank by when they were met, so the function's own is first. */
static struct ordered_line *order_lines(const struct listing *listing)
{
	struct ordered_line *order = heap_zeroed(listing->lines.count + 1, sizeof(*order));
	struct map ranks = { 0 };
	uint64_t files = 0;

	for (uint32_t i = 0; i < listing->lines.count; i++) {
		const struct listing_line *line = &listing->lines.items[i];
		union map_value *rank = map_slot(&ranks, (uintptr_t)line->file, 0);

		if (!rank->number)
			rank->number = ++files;
		order[i] = (struct ordered_line){ rank->number << 32 | line->number, i };
	}
	map_free(&ranks);
	qsort(order, listing->lines.count, sizeof(*order), compare_leading_u64);
	return order;
}

static void count_trouble(struct troubled *troubled, const char *path)
{
	if (!troubled->count++)
		troubled->first = path;
}

/* Whether a file has any word of a function's name, such as "parse" of "json::parse.isra.0". */
static bool has_word_of(const struct source_file *file, const char *name)
{
	for (size_t length; *name; name += length ? length : 1) {
		length = identifier_length(name);
		if (length && memmem(file->text, file->size, name, length))
			return true;
	}
	return false;
}

/* Many projects have a util.c. The right one names some function that DWARF says is in it. */
static bool seems_right(const struct source_job *job, const char *path,
			const struct source_file *file)
{
	const char *tried = NULL;

	for (size_t i = 0; i < job->listing->places.count; i++) {
		const struct listing_place *place = &job->listing->places.items[i];

		if (place->line == LISTING_NONE || job->met[place->line].file != path ||
		    !place->function || place->function == tried)
			continue;
		if (has_word_of(file, place->function))
			return true;
		tried = place->function;
	}
	return !tried;
}

/* `last` is the highest line that is needed of it. */
static const struct source_file *open_source(struct source_job *job, const char *path,
					     uint32_t last)
{
	const struct source_file *file = source_files_find(job->sources, path, job->built);

	if (!file) {
		count_trouble(&job->missing, path);
		return NULL;
	}
	if (file->lines.count < last) {
		count_trouble(&job->too_short, file->path);
		return NULL;
	}
	if (file->is_guess && !seems_right(job, path, file))
		count_trouble(&job->strange, file->path);
	if (job->built && file->modified > job->built)
		count_trouble(&job->newer, file->path);
	return file;
}

static void add_line(struct listing *listing, struct listing_line line,
		     const struct source_file *file)
{
	char text[LONGEST_LINE];

	if (file) {
		text_copy(text, sizeof(text), file->lines.items[line.number - 1]);
		line.text = string_pool_add(&listing->strings, text);
		line.read_from = string_pool_add(&listing->strings, file->path);
	}
	*VECTOR_ADD(&listing->lines) = line;
}

static void tell_trouble(struct listing *listing, const struct troubled *troubled, const char *what,
			 const char *remedy)
{
	if (troubled->count == 1)
		listing_note(listing, "%s %s; %s", troubled->first, what, remedy);
	else if (troubled->count)
		listing_note(listing, "%s %s, and %zu more like it; %s", troubled->first, what,
			     troubled->count - 1, remedy);
}

static time_t time_of_build(const struct elf_image *built)
{
	struct stat status;

	return built && elf_image_is_on_disk(built) && stat(elf_image_path(built), &status) == 0
		       ? status.st_mtime
		       : 0;
}

void listing_add_source(struct listing *listing, struct source_files *sources,
			const struct elf_image *built)
{
	struct source_job job = { listing, sources, .built = time_of_build(built),
				  .met = listing->lines.items };
	struct ordered_line *order = order_lines(listing);
	struct listing_line *met = listing->lines.items;
	size_t count = listing->lines.count;
	uint32_t *moved_to = heap_zeroed(count + 1, sizeof(*moved_to));

	memset(&listing->lines, 0, sizeof(listing->lines));
	for (size_t first = 0, end; first < count; first = end) {
		const char *path = met[order[first].index].file;

		for (end = first; end < count && met[order[end].index].file == path;)
			end++;

		const struct source_file *file =
			open_source(&job, path, (uint32_t)order[end - 1].key);

		for (size_t i = first; i < end; i++) {
			uint32_t number = (uint32_t)order[i].key;
			uint32_t gap =
				i > first && file ? number - (uint32_t)order[i - 1].key - 1 : 0;

			for (; gap && gap <= LONGEST_GAP; gap--)
				add_line(listing,
					 (struct listing_line){ path, .number = number - gap },
					 file);
			moved_to[order[i].index] = (uint32_t)listing->lines.count;
			add_line(listing, met[order[i].index], file);
		}
	}
	for (size_t i = 0; i < listing->places.count; i++) {
		if (listing->places.items[i].line != LISTING_NONE)
			listing->places.items[i].line = moved_to[listing->places.items[i].line];
	}
	if (source_files_are_wanted(sources))
		tell_trouble(listing, &job.missing, "is not on this host",
			     "give --source-dir or --prefix-map");
	tell_trouble(listing, &job.too_short, "is shorter than what was compiled",
		     "give --source-dir with that version");
	tell_trouble(listing, &job.strange,
		     "does not name the function, and may be another file of that name",
		     "give --prefix-map");
	tell_trouble(listing, &job.newer, "is newer than the program", "its lines may have moved");
	free(moved_to);
	free(order);
	free(met);
}
