#include "device/features/embed/store.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device/kernel/mapped_file.h"
#include "elf/embedded.h"

#define DONE_PROBES 16

static bool was_touched(const struct embed_store *embed, const struct mmap_record *mapping)
{
	uint16_t slot = unsampled_slot_of(mapping);

	return embed->touched[slot / 64] & bit(slot % 64);
}

/* The slot that holds `key`, or else the one for it. */
static uint64_t *done_slot(struct embed_store *embed, uint64_t key)
{
	uint64_t *slot = NULL;

	for (size_t i = 0; i < DONE_PROBES && (!slot || (*slot && *slot != key)); i++)
		slot = &embed->done[((size_t)(key >> 8) + i) % DONE_COUNT];
	return slot;
}

static void leave_out(struct embed_store *embed, const char *why)
{
	if (!embed->has_warned)
		notify(embed->notifier, "--embed left a file out: %s\nthe host will need --sysroot",
		       why);
	embed->has_warned = true;
}

static void store(struct embed_store *embed, const struct mmap_record *mapping,
		  struct writer_turn *turn)
{
	struct elf_file file;
	struct embedding embedding = { .file = &file,
				       .code = embed->all_code ? EMBED_ALL_CODE : EMBED_NEEDED_CODE,
				       .blob = { .kind = BLOB_EMBEDDED, .name = mapping->path },
				       .sink = turn_sink(turn),
				       .buffer = turn_buffer(turn) };
	uint64_t hash = mapped_file_version(mapping), *slot = done_slot(embed, hash);
	struct build_id id;
	struct stat status;
	struct error ignored;

	if (*slot == hash)
		return;

	int fd = mapped_file_open(mapping);

	if (fd < 0) {
		leave_out(embed, "it was gone or unreadable");
		return;
	}
	*slot = hash;
	if (mapped_file_open_elf(mapping, fd, &file) && fstat(fd, &status) == 0) {
		uint64_t fingerprint =
			elf_file_build_id(&file, &id) ? 0 : elf_file_fingerprint(&file);

		embedding.file_size = (uint64_t)status.st_size;
		embedding.blob.key = embedded_key(&id, fingerprint);
		slot = done_slot(embed, embedding.blob.key);
		if (*slot != embedding.blob.key && embedding_plan(&embedding)) {
			*slot = embedding.blob.key;
			/*
			 * Tables shrink to less than half, which leaves room for samples and names.
			 */
			if (embedding.blob.total_size < turn_facts(turn).room)
				embedding_put(&embedding, &ignored);
			else
				leave_out(embed, "--max-size or --size left no room");
		}
	}
	close(fd);
}

/* Stores the waiting files that samples have touched, and drops the one with this hash. */
static void review_waiting(struct embed_store *embed, uint64_t hash, struct writer_turn *turn)
{
	struct mmap_record mapping;
	size_t kept = 0;

	for (size_t at = 0, size; at < embed->waiting_size; at += size) {
		const struct perf_event_header *record = (const void *)(embed->waiting + at);

		size = record->size;
		mmap_record_parse(record, &mapping);
		if (was_touched(embed, &mapping)) {
			store(embed, &mapping, turn);
			continue;
		}
		/* A newer mapping takes its place: that process is more likely to live. */
		if (mapped_file_hash(&mapping) == hash)
			continue;
		memmove(embed->waiting + kept, record, size);
		kept += size;
	}
	embed->waiting_size = kept;
}

void embed_store_receive(void *state, struct writer_turn *turn, const void *message)
{
	uint16_t slot = *(const uint16_t *)message;

	(void)turn;
	((struct embed_store *)state)->touched[slot / 64] |= bit(slot % 64);
}

/* The files that were touched last are stored first, and from then on only those touched anew. */
void embed_store_forget(void *state, struct writer_turn *turn)
{
	struct embed_store *embed = state;

	review_waiting(embed, 0, turn);
	memset(embed->touched, 0, sizeof(embed->touched));
	memset(embed->done, 0, sizeof(embed->done));
}

void embed_store_supplement(void *state, struct writer_turn *turn)
{
	struct embed_store *embed = state;
	const struct perf_event_header *record;
	struct mmap_record mapping;

	for (size_t at = 0; (record = turn_next_metadata(turn, &at));) {
		if (!mapped_file_parse(record, &mapping))
			continue;

		/* Data is recorded only of a module whose code may have moved out of its file. */
		bool touched = embed->all_code || !(mapping.protection & PROT_EXEC) ||
			       was_touched(embed, &mapping);

		if (!touched)
			review_waiting(embed, mapped_file_hash(&mapping), turn);
		if (touched || record->size > WAITING_SIZE - embed->waiting_size) {
			store(embed, &mapping, turn);
			continue;
		}
		memcpy(embed->waiting + embed->waiting_size, record, record->size);
		embed->waiting_size += record->size;
	}
	review_waiting(embed, 0, turn);
}
