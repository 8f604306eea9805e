/*
 * Moves the code of a module to other memory at the same addresses, as the users of huge pages do,
 * and then runs it. It is a library, so that it can move all of its caller.
 */
#define _GNU_SOURCE
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096UL

struct pages {
	char *start;
	size_t size;
};

/* Widens an address to the pages of its segment. */
static int find_segment(struct dl_phdr_info *module, size_t size, void *argument)
{
	struct pages *pages = argument;

	for (int i = 0; size && i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		uintptr_t start = module->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD ||
		    (uintptr_t)pages->start - start >= segment->p_memsz)
			continue;
		pages->start -= (uintptr_t)pages->start - (start & -PAGE);
		pages->size = (start % PAGE + segment->p_memsz + PAGE - 1) & -PAGE;
		return 1;
	}
	return 0;
}

/* `how` is "anonymous", "writable", "memfd", "mremap", or "part" for the page at `address` alone.
 */
void move_code(char *address, const char *how)
{
	struct pages code = { address - (uintptr_t)address % PAGE, PAGE };
	const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS, runnable = PROT_READ | PROT_EXEC;

	if (strcmp(how, "part") != 0) {
		code.start = address;
		dl_iterate_phdr(find_segment, &code);
	}

	char *copy = mmap(NULL, code.size, PROT_READ | PROT_WRITE, anonymous, -1, 0);

	memcpy(copy, code.start, code.size);
	if (strcmp(how, "mremap") == 0) {
		mprotect(copy, code.size, runnable);
		mremap(copy, code.size, code.size, MREMAP_MAYMOVE | MREMAP_FIXED, code.start);
	} else if (strcmp(how, "memfd") == 0) {
		int fd = memfd_create("text", 0);

		if (write(fd, copy, code.size) < 0)
			abort();
		(void)mmap(code.start, code.size, runnable, MAP_PRIVATE | MAP_FIXED, fd, 0);
	} else {
		int writable = strcmp(how, "writable") == 0;

		(void)mmap(code.start, code.size, PROT_WRITE | (writable ? runnable : PROT_READ),
			   anonymous | MAP_FIXED, -1, 0);
		memcpy(code.start, copy, code.size);
		if (!writable)
			mprotect(code.start, code.size, runnable);
	}
}
