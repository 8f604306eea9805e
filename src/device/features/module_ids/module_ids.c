#include "device/features/module_ids/module_ids.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/kernel/mapped_file.h"
#include "elf/member.h"

#define KNOWN_COUNT 1024

/* A JIT maps code all the time, so a process's maps are read in a burst, and then once a second. */
#define PID_GROUPS 32
#define LOOKS_AT_ONCE 12

/* Both tables of files hold hashes, and a collision evicts. */

/* The writer thread's. */
struct module_ids {
	atomic_bool files_change; /* a file was mapped that was written during the recording */
	uint64_t began;		  /* on CLOCK_REALTIME, as files' times are */
	const struct event_clock *clock;
	struct sample_layout layout; /* of mapping records */
	uint32_t known[KNOWN_COUNT]; /* by file: the version that was read; inverted, if none was */
};

struct seen_files {
	const struct module_ids *writer;
	uint32_t looks_paid_until[PID_GROUPS]; /* in units of 2^30 ns, about a second */
	uint32_t hashes[KNOWN_COUNT];
};

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct module_ids *ids = use->writer_state;

	(void)drain, (void)err;
	((struct seen_files *)use->state)->writer = ids;
	ids->began = clock_read(CLOCK_REALTIME);
	ids->clock = &plan->clock;
	ids->layout = sample_layout_of(&plan->events.events[plan->tracking].attr);
	return 0;
}

static bool put_if_data(void *time, struct drain *drain, const struct mmap_record *mapping)
{
	if (!(mapping->protection & PROT_EXEC))
		drain_try_put(drain, drain_build_mapping(drain, mapping, *(uint64_t *)time));
	return true;
}

/*
 * Code without a file may be a module's own, moved onto huge pages, or a JIT's where a module once
 * was. The kernel reports no munmap(), so this records whether a module's data is still beside it.
 */
static void look_beside(struct seen_files *seen, struct drain *drain,
			const struct perf_event_header *record)
{
	struct record_origin origin;

	drain_record_origin(drain, record, &origin);

	uint32_t *paid_until = &seen->looks_paid_until[origin.pid % PID_GROUPS];
	uint32_t now = (uint32_t)(++origin.time >> 30);

	if (*paid_until >= now + LOOKS_AT_ONCE)
		return;
	*paid_until = (*paid_until > now ? *paid_until : now) + 1;
	drain_visit_mappings(drain, (int)origin.pid, (int)origin.tid, put_if_data, &origin.time);
}

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	struct seen_files *seen = state;
	struct mmap_record mapping = { 0 };
	bool is_file = mapped_file_parse(record, &mapping);

	/* A record in the drain's buffer was made from /proc, which gave the data beside it too. */
	if (mapped_file_may_be_copied_code(&mapping) && mapping.path[0] == '/' &&
	    record != &drain_buffer(drain)->header)
		look_beside(seen, drain, record);
	if (!is_file || mapping.build_id.size)
		return true;

	uint64_t hash = mapped_file_hash(&mapping);
	uint32_t *slot = &seen->hashes[hash % KNOWN_COUNT];

	/* The writer must look before the file, or the only process that sees it, is gone. */
	if (*slot != hash >> 32 || (seen->writer->files_change && !(mapping.flags & MAP_SHARED)))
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
	/* `cp -p` sets the time of modification back. The time of change moves on deletion too. */
	uint64_t written = clock_of(*(status.st_nlink ? &status.st_ctim : &status.st_mtim));

	return written > ids->began && now - written < time ? time - (now - written) : 0;
}

static void identify(struct module_ids *ids, const struct perf_event_header *record,
		     const struct mmap_record *mapping, struct writer_turn *turn)
{
	uint32_t *known = &ids->known[mapped_file_hash(mapping) % KNOWN_COUNT];
	uint32_t version = (uint32_t)(mapped_file_version(mapping) >> 32);

	if (*known == version)
		return;

	struct module_record module = { .file = mapping->file,
					.path = mapping->path,
					.offset = mapping->offset };
	int fd = mapped_file_open(mapping);
	struct record_origin origin;
	struct elf_file file;
	char path[PATH_SIZE];

	record_origin_parse(&ids->layout, record, &origin);
	module.since = origin.time;
	if (fd < 0) {
		/* A later process may let it be opened, so it is tried again but told only once. */
		if (*known == ~version)
			return;
		version = ~version;
	} else {
		if (mapped_file_open_elf(mapping, fd, &file) &&
		    !elf_file_build_id(&file, &module.build_id)) {
			module.fingerprint = elf_file_fingerprint(&file);
			module.names_fingerprint = elf_file_names_fingerprint(&file);
		}

		uint64_t written = time_written(ids, fd);

		if (written > origin.time) {
			module.build_id.size = version = 0;
			module.fingerprint = LOST_FINGERPRINT;
		} else {
			module.since = written;
			if (file.start && file.word_size) {
				elf_member_path(path, &file, mapping->path, turn_buffer(turn));
				module.path = path;
				module.member_start = file.start;
				module.container_length = (uint32_t)strlen(mapping->path);
			}
		}
		if (written)
			ids->files_change = true;
		close(fd);
	}
	*known = version;
	turn_put(turn, module_record_build(turn_buffer(turn), &module));
}

static void forget(void *state, struct writer_turn *turn)
{
	struct module_ids *ids = state;

	(void)turn;
	memset(ids->known, 0, sizeof(ids->known));
}

static void supplement(void *state, struct writer_turn *turn)
{
	const struct perf_event_header *record;
	struct mmap_record mapping;

	for (size_t at = 0; (record = turn_next_metadata(turn, &at));) {
		if (mapped_file_parse(record, &mapping) && !mapping.build_id.size)
			identify(state, record, &mapping, turn);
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
