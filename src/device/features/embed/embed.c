/* record --embed: the drain thread finds the files that samples touch, and the writer stores them.
 */
#include <sys/stat.h>
#include <unistd.h>

#include "device/features/embed/unsampled.h"
#include "device/kernel/mapped_file.h"
#include "device/recorder/recorder.h"
#include "elf/embedded.h"

#define WAITING_SIZE (64 * KIB)
#define DONE_COUNT 1024
#define DONE_PROBES 16

struct embed {
	struct unsampled unsampled;
	bool traces; /* a hardware trace may pass through any file, and decoding it takes the code
		      */

	/* The writer thread's. A mapping of each file that no sample has touched yet, as records.
	 */
	_Alignas(8) uint8_t waiting[WAITING_SIZE];
	size_t waiting_size;
	uint64_t done[DONE_COUNT]; /* files and their keys; one that is evicted may be stored again
				    */
	const char *left_out;	   /* why a file was, or NULL */
};

static bool wanted(const struct recorder *recorder)
{
	return recorder->options->embed;
}

static int start(struct recorder *recorder, void *state, struct error *err)
{
	struct embed *embed = state;

	(void)err;
	for (size_t i = 0; i < recorder->events.count; i++)
		embed->traces |= (recorder->events.events[i].roles & ROLE_AUX) != 0;
	return 0;
}

static bool see_record(struct recorder *recorder, void *state,
		       const struct perf_event_header *record)
{
	struct embed *embed = state;

	(void)recorder;
	unsampled_see_record(&embed->unsampled, record);
	return true;
}

static bool see_sample(struct recorder *recorder, void *state, uint32_t event,
		       struct sample *sample)
{
	struct embed *embed = state;

	(void)event;
	unsampled_see_sample(&embed->unsampled, sample);
	/* The file may soon be gone. */
	if (embed->unsampled.changed) {
		embed->unsampled.changed = false;
		recorder->schedule.flush = 0;
	}
	return true;
}

/* The slot that holds `key`, or else the one for it. */
static uint64_t *done_slot(struct embed *embed, uint64_t key)
{
	uint64_t *slot = NULL;

	for (size_t i = 0; i < DONE_PROBES && (!slot || (*slot && *slot != key)); i++)
		slot = &embed->done[((size_t)(key >> 8) + i) % DONE_COUNT];
	return slot;
}

static void store(struct recorder *recorder, struct embed *embed, const struct mmap_record *mapping,
		  const struct writer_turn *turn)
{
	struct elf_file file;
	struct embedding embedding = { .file = &file,
				       .code = embed->traces ? EMBED_ALL_CODE : EMBED_NEEDED_CODE,
				       .blob = { .kind = BLOB_EMBEDDED, .name = mapping->path },
				       .sink = turn->sink,
				       .buffer = turn->buffer };
	uint64_t hash = mapped_file_version(mapping), *slot = done_slot(embed, hash);
	struct build_id id;
	struct stat status;
	struct error ignored;

	if (*slot == hash)
		return;

	int fd = mapped_file_open(mapping);

	if (fd < 0) {
		embed->left_out = "it was gone or unreadable";
		return;
	}
	*slot = hash;
	if (elf_file_open(&file, fd) && fstat(fd, &status) == 0) {
		uint64_t fingerprint =
			elf_file_build_id(&file, &id) ? 0 : elf_file_fingerprint(&file);

		embedding.file_size = (uint64_t)status.st_size;
		embedding.blob.key = embedded_key(&id, fingerprint);
		slot = done_slot(embed, embedding.blob.key);
		if (*slot != embedding.blob.key && embedding_plan(&embedding)) {
			*slot = embedding.blob.key;
			/* Tables shrink to less than half, and the samples must have room too. */
			if (embedding.blob.total_size < recorder->writer.room)
				embedding_put(&embedding, &ignored);
			else
				embed->left_out = "the size limit left no room";
		}
	}
	close(fd);
}

/* Stores the waiting files that samples have touched, and drops the one with this hash. */
static void review_waiting(struct recorder *recorder, struct embed *embed, uint64_t hash,
			   const struct writer_turn *turn)
{
	struct mmap_record mapping;
	size_t kept = 0;

	for (size_t at = 0, size; at < embed->waiting_size; at += size) {
		const struct perf_event_header *record = (const void *)(embed->waiting + at);

		size = record->size;
		mmap_record_parse(record, &mapping);
		if (unsampled_was_touched(&embed->unsampled, &mapping)) {
			store(recorder, embed, &mapping, turn);
			continue;
		}
		/* A newer mapping of it takes its place, since that process is more likely to live.
		 */
		if (mapped_file_hash(&mapping) == hash)
			continue;
		memmove(embed->waiting + kept, record, size);
		kept += size;
	}
	embed->waiting_size = kept;
}

static void supplement(struct recorder *recorder, void *state, const struct writer_turn *turn)
{
	struct embed *embed = state;
	const struct perf_event_header *record;
	struct mmap_record mapping;

	if (turn->checkpoint)
		memset(embed->done, 0, sizeof(embed->done));
	for (size_t at = 0; turn->batch.size && (record = batch_next_metadata(turn->batch, &at));) {
		if (!mapped_file_parse(record, &mapping))
			continue;

		bool touched = embed->traces || unsampled_was_touched(&embed->unsampled, &mapping);

		if (!touched)
			review_waiting(recorder, embed, mapped_file_hash(&mapping), turn);
		if (touched || record->size > WAITING_SIZE - embed->waiting_size) {
			store(recorder, embed, &mapping, turn);
			continue;
		}
		memcpy(embed->waiting + embed->waiting_size, record, record->size);
		embed->waiting_size += record->size;
	}
	review_waiting(recorder, embed, 0, turn);
}

static void release(struct recorder *recorder, void *state)
{
	const struct embed *embed = state;

	if (embed && embed->left_out)
		notify(recorder->notifier,
		       "--embed left a file out: %s\nthe host will need --sysroot",
		       embed->left_out);
}

const struct feature embed_feature = {
	.wanted = wanted,
	.state_size = sizeof(struct embed),
	.start = start,
	.see_record = see_record,
	.see_sample = see_sample,
	.supplement = supplement,
	.release = release,
};
