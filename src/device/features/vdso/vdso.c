/* Stores the vDSO, which no host has as a file: our own, and that of the other word size. */
#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"
#include "device/recorder/recorder.h"
#include "elf/elf_file.h"

#define VDSO_NAME "[vdso]"
#define MOST_VDSO_SIZE (256 * KIB)
#define PIECE_SIZE 8192

struct vdso {
	atomic_bool has_other;
};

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

static void describe(struct recorder *recorder, void *state)
{
	struct bytes image = { (const uint8_t *)getauxval(AT_SYSINFO_EHDR), sizeof(Elf64_Ehdr) };
	unsigned word_size = 0;
	struct error ignored;

	(void)state;
	if (image.data && (image.size = image_size(image, &word_size)))
		sink_put_blob(&recorder->feed.sink, recorder->buffer, BLOB_VDSO, word_size,
			      VDSO_NAME, image, &ignored);
}

static bool copy_from_process(int memory, uint64_t start, const struct writer_turn *turn)
{
	uint8_t piece[PIECE_SIZE];
	struct blob_record blob = { .kind = BLOB_VDSO, .name = VDSO_NAME };
	unsigned word_size = 0;
	struct error ignored;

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
		sink_put(turn->sink, blob_record_build(turn->buffer, &blob), &ignored);
	}
	return blob.offset != 0;
}

static bool is_other_vdso(const struct mmap_record *mapping)
{
	return (mapping->start > UINT32_MAX) != (sizeof(long) == 8) &&
	       text_equal(mapping->path, VDSO_NAME);
}

static void supplement(struct recorder *recorder, void *state, const struct writer_turn *turn)
{
	struct vdso *vdso = state;
	const struct perf_event_header *record;
	struct mmap_record mapping;

	(void)recorder;
	if (turn->checkpoint)
		vdso->has_other = false;
	for (size_t at = 0; !vdso->has_other && turn->batch.size &&
			    (record = batch_next_metadata(turn->batch, &at));) {
		if (record->type != PERF_RECORD_MMAP2 || !mmap_record_parse(record, &mapping) ||
		    !is_other_vdso(&mapping))
			continue;

		int memory = openat(procfs(), proc_path((int)mapping.pid, "mem").text,
				    O_RDONLY | O_CLOEXEC);

		if (memory < 0)
			continue;
		vdso->has_other = copy_from_process(memory, mapping.start, turn);
		close(memory);
	}
}

/* The process must still be there when the writer looks. */
static bool see_record(struct recorder *recorder, void *state,
		       const struct perf_event_header *record)
{
	struct vdso *vdso = state;
	struct mmap_record mapping;

	if (!vdso->has_other && record->type == PERF_RECORD_MMAP2 &&
	    mmap_record_parse(record, &mapping) && is_other_vdso(&mapping))
		recorder->schedule.flush = 0;
	return true;
}

const struct feature vdso_feature = {
	.state_size = sizeof(struct vdso),
	.describe = describe,
	.see_record = see_record,
	.supplement = supplement,
};
