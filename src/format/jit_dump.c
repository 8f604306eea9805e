#include "format/jit_dump.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

#define MAGIC 0x4a695444
#define FLAG_ARCH_TIMESTAMP 1

enum {
	CODE_LOAD,
	CODE_MOVE
};

struct dump_header {
	uint32_t magic;
	uint32_t version;
	uint32_t size;
	uint32_t machine;
	uint32_t padding;
	uint32_t pid;
	uint64_t time;
	uint64_t flags;
};

/* Any record starts with the first three members. */
struct dump_record {
	uint32_t kind;
	uint32_t size;
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
	uint64_t virtual_address;
	uint64_t address; /* in a move, the old one */
	union {
		struct {
			uint64_t size;
			uint64_t index;
		} load; /* the name and the code follow */
		struct {
			uint64_t address;
			uint64_t size;
		} move;
	};
};

uint32_t jit_dump_pid(const char *path)
{
	const char *number = text_after(text_base_name(path), "jit-");

	return number && strstr(number, ".dump") ? (uint32_t)strtoull(number, NULL, 10) : 0;
}

bool jit_dump_open(struct jit_dump *dump, int fd, uint64_t from)
{
	struct dump_header header;

	if (file_read_at(fd, &header, sizeof(header), 0) != sizeof(header) || header.magic != MAGIC)
		return false;
	dump->fd = fd;
	dump->pid = header.pid;
	dump->counts_cycles = header.flags & FLAG_ARCH_TIMESTAMP;
	dump->offset = max_u64(from, header.size);
	return true;
}

/* No byte of the code is read, even if the name before it has no end. */
static bool read_name(struct jit_dump *dump, const struct dump_record *record)
{
	uint64_t rest = record->size - sizeof(*record);
	size_t size = min_u64(rest - min_u64(rest, record->load.size), sizeof(dump->text) - 1);

	dump->text[size] = '\0';
	return file_read_at(dump->fd, dump->text, size, dump->place + sizeof(*record)) ==
		       (ssize_t)size &&
	       dump->text[0];
}

bool jit_dump_next(struct jit_dump *dump, uint64_t end, struct name_record *name)
{
	const ssize_t least = offsetof(struct dump_record, pid);
	struct dump_record record;
	ssize_t got;

	while ((got = file_read_at(dump->fd, &record, sizeof(record), dump->offset)) >= least &&
	       record.size >= least && dump->offset + record.size <= end) {
		dump->place = dump->offset;
		dump->offset += record.size;
		/* A forked child may write to its parent's dump, of code that the parent lacks. */
		if (got != sizeof(record) || record.size < sizeof(record) ||
		    (record.pid && record.pid != dump->pid))
			continue;
		*name = (struct name_record){ .time = record.time,
					      .kind = NAME_JIT_SYMBOL,
					      .key = record.address,
					      .size = record.load.size,
					      .text = dump->text };
		if (record.kind == CODE_LOAD && name->size && read_name(dump, &record))
			return true;
		if (record.kind == CODE_MOVE) {
			name->kind = NAME_JIT_MOVE;
			name->key = record.move.address;
			name->size = record.move.size;
			return text_format(dump->text, sizeof(dump->text), "%" PRIx64,
					   record.address);
		}
	}
	return false;
}
