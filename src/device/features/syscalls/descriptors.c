#include "device/features/syscalls/descriptors.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"

#define MOST_DESCRIBED 1024 /* of one process; the others are named when they are used */
#define HIGHEST_DESCRIPTOR (1 << 20)

static bool read_name(struct name_record *name, char *text)
{
	int fd = (int)name->key;
	char path[64];

	text_format(path, sizeof(path), "%u/fdinfo/%d", name->pid, fd);
	text[0] = '\0';
	file_read_text(procfs(), path, text, 64);

	const char *flags = strstr(text, "flags:");

	name->kind = NAME_DESCRIPTOR;
	name->size = flags && (strtoul(flags + strlen("flags:"), NULL, 8) & O_CLOEXEC);
	name->text = text;
	text_format(path, sizeof(path), fd == AT_FDCWD ? "%u/cwd" : "%u/fd/%d", name->pid, fd);

	ssize_t length = readlinkat(procfs(), path, text, PATH_SIZE - 1);

	text[length > 0 ? length : 0] = '\0';
	return length > 0;
}

/* Returns false once no more of them are wanted. */
static bool describe(struct drain *drain, int pid, int fd)
{
	struct name_record name = { .time = drain_now(drain),
				    .pid = (uint32_t)pid,
				    .key = (uint32_t)fd };
	char text[PATH_SIZE];

	return !read_name(&name, text) ||
	       drain_put_description(drain, name_record_build(drain_buffer(drain), &name));
}

void descriptors_describe(struct drain *drain, int pid)
{
	struct folder_reader reader;
	const char *entry;

	if (!folder_reader_open(&reader, procfs(), proc_path(pid, "fd").text))
		return;
	bool more = describe(drain, pid, AT_FDCWD);

	for (int i = 0; more && i < MOST_DESCRIBED && (entry = folder_reader_next(&reader)); i++)
		more = describe(drain, pid, (int)strtoul(entry, NULL, 10));
	folder_reader_close(&reader);
}

static uint64_t *slot_of(struct descriptors *descriptors, uint64_t key)
{
	return &descriptors->known[hash_u64(key) % KNOWN_DESCRIPTORS];
}

void descriptors_use(struct descriptors *descriptors, const struct sample *sample, uint64_t number)
{
	uint64_t key = (uint64_t)sample->pid << 32 | (uint32_t)number;
	uint64_t *slot = slot_of(descriptors, key);

	if ((number > HIGHEST_DESCRIPTOR && (int)number != AT_FDCWD) || *slot == key ||
	    descriptors->ask_count == MOST_ASKED_DESCRIPTORS)
		return;
	*slot = key;
	descriptors->asks[descriptors->ask_count++] = (struct descriptor_ask){ key, sample->time };
}

/* Drops the asks whose keys are `key` once their lowest `shift` bits are gone. */
static void cancel(struct descriptors *descriptors, uint64_t key, unsigned shift)
{
	if (descriptors->asking >> shift == key)
		descriptors->asking = 0;
	for (size_t i = descriptors->ask_count; i-- > 0;) {
		if (descriptors->asks[i].key >> shift == key)
			descriptors->asks[i] = descriptors->asks[--descriptors->ask_count];
	}
}

void descriptors_close(struct descriptors *descriptors, uint32_t pid, uint32_t fd)
{
	uint64_t key = (uint64_t)pid << 32 | fd;

	*slot_of(descriptors, key) = 0;
	cancel(descriptors, key, 0);
}

void descriptors_close_all(struct descriptors *descriptors, uint32_t pid)
{
	for (size_t i = 0; i < KNOWN_DESCRIPTORS; i++) {
		if (descriptors->known[i] >> 32 == pid)
			descriptors->known[i] = 0;
	}
	cancel(descriptors, pid, 32);
}

void descriptors_answer(struct descriptors *descriptors, struct drain *drain)
{
	char text[PATH_SIZE];

	for (int i = 0; i < 2 * MOST_ASKED_DESCRIPTORS && descriptors->ask_count; i++) {
		struct descriptor_ask ask = descriptors->asks[--descriptors->ask_count];
		struct name_record name = { .time = ask.time,
					    .pid = (uint32_t)(ask.key >> 32),
					    .key = (uint32_t)ask.key };

		descriptors->asking = ask.key;
		if (drain_progress(drain).untold_losses || !read_name(&name, text)) {
			*slot_of(descriptors, ask.key) = 0;
			continue;
		}
		/* A close that came before the reading is in a ring by now. */
		drain_take_records(drain);
		if (descriptors->asking)
			drain_put(drain, name_record_build(drain_buffer(drain), &name));
	}
}
