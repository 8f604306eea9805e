/* Reads the build id, or else a fingerprint, of each mapped file that the kernel gave none for. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/kernel/mapped_file.h"
#include "device/recorder/recorder.h"
#include "elf/elf_file.h"

#define KNOWN_COUNT 1024

/* Both tables hold hashes of files, and a collision evicts. */
struct module_ids {
	uint32_t seen[KNOWN_COUNT];  /* the drain thread's */
	uint32_t known[KNOWN_COUNT]; /* the writer thread's: versions that were read */
	uint64_t began;		     /* on CLOCK_REALTIME, as files' times are */
};

static int start(struct recorder *recorder, void *state, struct error *err)
{
	struct module_ids *ids = state;

	(void)recorder;
	(void)err;
	ids->began = clock_read(CLOCK_REALTIME);
	return 0;
}

/* The writer must look before the file, or the only process that sees it, is gone. */
static bool see_record(struct recorder *recorder, void *state,
		       const struct perf_event_header *record)
{
	struct module_ids *ids = state;
	struct mmap_record mapping;

	if (!mapped_file_parse(record, &mapping) || mapping.build_id.size)
		return true;

	uint64_t hash = mapped_file_hash(&mapping);
	uint32_t *slot = &ids->seen[hash % KNOWN_COUNT];

	if (*slot != hash >> 32)
		recorder->schedule.flush = 0;
	*slot = (uint32_t)(hash >> 32);
	return true;
}

/* On the clock of the samples, if that was during the recording; or else 0. */
static uint64_t time_written(const struct recorder *recorder, const struct module_ids *ids, int fd)
{
	struct stat status;

	if (recorder->clock == KERNEL_CLOCK || fstat(fd, &status) < 0)
		return 0;

	uint64_t time = clock_read(recorder->clock), now = clock_read(CLOCK_REALTIME);
	uint64_t written = clock_of(status.st_mtim);

	return written > ids->began && now - written < time ? time - (now - written) : 0;
}

/* Returns false when the file could not be opened, which a later process may allow. */
static bool identify(const struct recorder *recorder, const struct module_ids *ids,
		     const struct mmap_record *mapping, const struct writer_turn *turn)
{
	struct module_record module = { .file = mapping->file, .path = mapping->path };
	int fd = mapped_file_open(mapping);
	struct elf_file file;
	struct error ignored;

	if (fd < 0)
		return false;
	if (elf_file_open(&file, fd)) {
		if (!elf_file_build_id(&file, &module.build_id))
			module.fingerprint = elf_file_fingerprint(&file);
		module.since = time_written(recorder, ids, fd);
		sink_put(turn->sink, module_record_build(turn->buffer, &module), &ignored);
	}
	close(fd);
	return true;
}

static void supplement(struct recorder *recorder, void *state, const struct writer_turn *turn)
{
	struct module_ids *ids = state;
	const struct perf_event_header *record;
	struct mmap_record mapping;

	if (turn->checkpoint)
		memset(ids->known, 0, sizeof(ids->known));
	for (size_t at = 0; turn->batch.size && (record = batch_next_metadata(turn->batch, &at));) {
		if (!mapped_file_parse(record, &mapping) || mapping.build_id.size)
			continue;

		uint64_t hash = mapped_file_version(&mapping);
		uint32_t *slot = &ids->known[hash % KNOWN_COUNT];

		if (*slot != hash >> 32 && identify(recorder, ids, &mapping, turn))
			*slot = (uint32_t)(hash >> 32);
	}
}

const struct feature module_ids_feature = {
	.state_size = sizeof(struct module_ids),
	.start = start,
	.see_record = see_record,
	.supplement = supplement,
};
