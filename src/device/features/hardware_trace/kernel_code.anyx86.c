#include "device/features/hardware_trace/kernel_code.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "device/kernel/procfs.h"
#include "elf/elf_file.h"

/* kallsyms has no sizes. It has the kernel's functions in order, and a module's in any. */
#define LONGEST_FUNCTION (64 * KIB)
#define PIECE_SIZE (8 * KIB)

struct stretch {
	uint64_t start;
	uint64_t end;
};

static int open_core(void)
{
	return openat(procfs(), "kcore", O_RDONLY | O_CLOEXEC);
}

int kernel_code_check(struct error *err)
{
	int fd = open_core();

	if (fd < 0)
		return fail_errno(err, errno,
				  "--kcore cannot read /proc/kcore\n"
				  "it needs root, CONFIG_PROC_KCORE and no lockdown");
	close(fd);
	return 0;
}

static void put_stretch(struct drain *drain, const struct elf_file *core, struct stretch stretch)
{
	uint8_t piece[PIECE_SIZE];
	struct elf_segment segment;

	for (unsigned i = 0; stretch.end && elf_file_segment(core, i, &segment); i++) {
		uint64_t inside = stretch.start - segment.address;

		if (segment.type != PT_LOAD || inside >= segment.file_size)
			continue;

		struct blob_record blob = {
			.kind = BLOB_KERNEL_CODE,
			.key = stretch.start,
			.total_size =
				min_u64(stretch.end - stretch.start, segment.file_size - inside),
			.data.data = piece,
			.name = "",
		};

		for (; (blob.data.size = min_u64(blob.total_size - blob.offset, sizeof(piece))) &&
		       elf_file_read(core, segment.offset + inside + blob.offset, piece,
				     blob.data.size);
		     blob.offset += blob.data.size)
			drain_put(drain, blob_record_build(drain_buffer(drain), &blob));
		return;
	}
}

void kernel_code_put(struct drain *drain)
{
	struct name_record symbol = { .kind = NAME_KERNEL_SYMBOL, .size = NAME_UNKNOWN_SIZE };
	struct stretch stretch = { 0 };
	struct line_reader reader;
	struct kallsyms_entry entry;
	struct elf_file core;
	int fd = open_core();

	if (elf_file_open(&core, fd) && line_reader_open(&reader, procfs(), "kallsyms")) {
		for (char *line; (line = line_reader_next(&reader));) {
			if (!kallsyms_parse(line, &entry) || !entry.address ||
			    !strchr("tTwW", entry.type))
				continue;
			symbol.key = entry.address;
			symbol.text = entry.name;
			drain_put(drain, name_record_build(drain_buffer(drain), &symbol));
			if (entry.address > stretch.end ||
			    entry.address + LONGEST_FUNCTION < stretch.start) {
				put_stretch(drain, &core, stretch);
				stretch = (struct stretch){ entry.address, 0 };
			}
			stretch.start = min_u64(stretch.start, entry.address);
			stretch.end = max_u64(stretch.end, entry.address + LONGEST_FUNCTION);
		}
		put_stretch(drain, &core, stretch);
		line_reader_close(&reader);
	}
	close(fd);
	/* The trace should find the queue to the writer empty. */
	drain_wait_for_writer(drain, UINT64_MAX);
}
