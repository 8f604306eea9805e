/*
 * Messages and tables are a fifth of a device build, so its file holds them as gzip wrote them: see
 * scripts/mk/packed-constants.ld. They are unpacked before main(), perhaps over that form.
 */
#include "base/compact/constants.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/compact/inflate.h"

#define GZIP_HEADER_SIZE 10 /* without a file name */

struct bytes packed_code(void)
{
	char *code;
	size_t size = (size_t)strtol(packed_start, &code, 10);

	return (struct bytes){ (const uint8_t *)code, size };
}

/* From what gzip wrote, which is shorter than `size`. So many bytes are read at `from`. */
static bool unpack(const uint8_t *from, void *to, size_t size)
{
	struct inflate_state *work = malloc(sizeof(*work) + size);

	if (!work)
		return false;

	struct bytes packed = { .size = size - GZIP_HEADER_SIZE };

	packed.data = memcpy(work + 1, from + GZIP_HEADER_SIZE, packed.size);

	bool is_whole = inflate_exactly(work, packed, to, size);

	free(work);
	return is_whole;
}

__attribute__((constructor)) static void unpack_constants(void)
{
	static const char complaint[] = "perflet: its file is damaged, or there is no memory\n"
					"  copy it again, as binary\n";
	size_t size = (size_t)(constants_end - constants_start);
	size_t page = (size_t)getpagesize();
	size_t to_page = -(uintptr_t)constants_start % page;
	struct bytes code = packed_code();

	if (packed_start[0] && !unpack(code.data + code.size, constants_start, size)) {
		write(STDERR_FILENO, complaint, sizeof(complaint) - 1);
		_exit(1);
	}
	/* The first and the last page are shared with variables. */
	if (size > to_page)
		mprotect(constants_start + to_page, (size - to_page) / page * page, PROT_READ);
}
