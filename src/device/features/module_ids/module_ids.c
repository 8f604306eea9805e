#include "device/features/module_ids/module_ids.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/kernel/mapped_file.h"
#include "elf/elf_file.h"

#define KNOWN_COUNT 1024

/* Both tables hold hashes of files, and a collision evicts. */
struct seen_files {
	uint32_t hashes[KNOWN_COUNT];
};

struct module_ids {
	uint32_t known[KNOWN_COUNT]; /* versions that were read */
	uint64_t began;		     /* on CLOCK_REALTIME, as files' times are */
	const struct event_clock *clock;
};

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct module_ids *ids = use->writer_state;

	(void)drain, (void)err;
	ids->began = clock_read(CLOCK_REALTIME);
	ids->clock = &plan->clock;
	return 0;
}

/* The writer must look before the file, or the only process that sees it, is gone. */
static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	struct seen_files *seen = state;
	struct mmap_record mapping;

	if (!mapped_file_parse(record, &mapping) || mapping.build_id.size)
		return true;

	uint64_t hash = mapped_file_hash(&mapping);
	uint32_t *slot = &seen->hashes[hash % KNOWN_COUNT];

	if (*slot != hash >> 32)
		drain_flush_by(drain, 0);
	*slot = (uint32_t)(hash >> 32);
	return true;
}

/* When the file was last written, on the events' clock; 0 unless that was during the recording. */
static uint64_t time_written(const struct module_ids *ids, int fd)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return 0;

	uint64_t time = event_clock_now(ids->clock, 0), now = clock_read(CLOCK_REALTIME);
	uint64_t written = clock_of(status.st_mtim);

	return written > ids->began && now - written < time ? time - (now - written) : 0;
}

/* Returns false when the file could not be opened, which a later process may allow. */
static bool identify(const struct module_ids *ids, const struct mmap_record *mapping,
		     struct writer_turn *turn)
{
	struct module_record module = { .file = mapping->file, .path = mapping->path };
	int fd = mapped_file_open(mapping);
	struct elf_file file;

	if (fd < 0)
		return false;
	if (elf_file_open(&file, fd)) {
		if (!elf_file_build_id(&file, &module.build_id))
			module.fingerprint = elf_file_fingerprint(&file);
		module.since = time_written(ids, fd);
		turn_put(turn, module_record_build(turn_buffer(turn), &module));
	}
	close(fd);
	return true;
}

static void forget(void *state, struct writer_turn *turn)
{
	struct module_ids *ids = state;

	(void)turn;
	memset(ids->known, 0, sizeof(ids->known));
}

static void supplement(void *state, struct writer_turn *turn)
{
	struct module_ids *ids = state;
	const struct perf_event_header *record;
	struct mmap_record mapping;

	for (size_t at = 0; (record = turn_next_metadata(turn, &at));) {
		if (!mapped_file_parse(record, &mapping) || mapping.build_id.size)
			continue;

		uint64_t hash = mapped_file_version(&mapping);
		uint32_t *slot = &ids->known[hash % KNOWN_COUNT];

		if (*slot != hash >> 32 && identify(ids, &mapping, turn))
			*slot = (uint32_t)(hash >> 32);
	}
}

const struct feature module_ids_feature = {
	.stage = STAGE_STORE,
	.memory = { sizeof(struct seen_files), sizeof(struct module_ids) },
	.start = start,
	.see_record = see_record,
	.forget = forget,
	.supplement = supplement,
};
