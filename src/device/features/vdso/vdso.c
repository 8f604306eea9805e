#include "device/features/vdso/vdso.h"

#include <elf.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"
#include "elf/elf_file.h"

#define VDSO_NAME "[vdso]"
#define MOST_VDSO_SIZE (256 * KIB)
#define PIECE_SIZE 8192

/* The writer thread's. The drain thread's state is a pointer to it, for reading. */
struct vdso_store {
	atomic_bool has_other; /* the image of the other word size has been stored */
};

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	(void)plan, (void)drain, (void)err;
	*(const struct vdso_store **)use->state = use->writer_state;
	return 0;
}

/* An image ends with its section headers. */
static size_t image_size(struct bytes start, unsigned *word_size)
{
	struct elf_file file;

	if (!elf_file_open_image(&file, start))
		return 0;
	*word_size = file.word_size;
	return min_u64(file.sections_offset + file.section_count * (file.word_size == 8
									    ? sizeof(Elf64_Shdr)
									    : sizeof(Elf32_Shdr)),
		       MOST_VDSO_SIZE);
}

static void describe(void *state, struct drain *drain)
{
	struct bytes image = { (const uint8_t *)getauxval(AT_SYSINFO_EHDR), sizeof(Elf64_Ehdr) };
	unsigned word_size = 0;
	struct error ignored;

	(void)state;
	if (image.data && (image.size = image_size(image, &word_size)))
		sink_put_blob(drain_sink(drain), drain_buffer(drain), BLOB_VDSO, word_size,
			      VDSO_NAME, image, &ignored);
}

static bool copy_from_process(int memory, uint64_t start, struct writer_turn *turn)
{
	uint8_t piece[PIECE_SIZE];
	struct blob_record blob = { .kind = BLOB_VDSO, .name = VDSO_NAME };
	unsigned word_size = 0;

	blob.data = (struct bytes){ piece, sizeof(Elf64_Ehdr) };
	if (file_read_at(memory, piece, blob.data.size, start) <= 0)
		return false;
	blob.total_size = image_size(blob.data, &word_size);
	blob.key = word_size;
	for (; word_size != sizeof(long) && blob.offset < blob.total_size;
	     blob.offset += blob.data.size) {
		blob.data.size = min_u64(blob.total_size - blob.offset, sizeof(piece));
		if (file_read_at(memory, piece, blob.data.size, start + blob.offset) !=
		    (ssize_t)blob.data.size)
			return false;
		turn_put(turn, blob_record_build(turn_buffer(turn), &blob));
	}
	return blob.offset != 0;
}

static bool is_other_vdso(const struct mmap_record *mapping)
{
	return (mapping->start > UINT32_MAX) != (sizeof(long) == 8) &&
	       text_equal(mapping->path, VDSO_NAME);
}

static void forget(void *state, struct writer_turn *turn)
{
	(void)turn;
	((struct vdso_store *)state)->has_other = false;
}

static void supplement(void *state, struct writer_turn *turn)
{
	struct vdso_store *vdso = state;
	const struct perf_event_header *record;
	struct mmap_record mapping;

	for (size_t at = 0; !vdso->has_other && (record = turn_next_metadata(turn, &at));) {
		if (record->type != PERF_RECORD_MMAP2 || !mmap_record_parse(record, &mapping) ||
		    !is_other_vdso(&mapping))
			continue;

		int memory = proc_open_memory((int)mapping.pid);

		if (memory < 0)
			continue;
		vdso->has_other = copy_from_process(memory, mapping.start, turn);
		close(memory);
	}
}

/* The process must still be there when the writer looks. */
static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	const struct vdso_store *vdso = *(const struct vdso_store **)state;
	struct mmap_record mapping;

	if (!vdso->has_other && record->type == PERF_RECORD_MMAP2 &&
	    mmap_record_parse(record, &mapping) && is_other_vdso(&mapping))
		drain_flush_by(drain, 0);
	return true;
}

const struct feature vdso_feature = {
	.stage = STAGE_STORE,
	.memory = { sizeof(struct vdso_store *), sizeof(struct vdso_store) },
	.start = start,
	.describe = describe,
	.see_record = see_record,
	.forget = forget,
	.supplement = supplement,
};
