#include "base/heap.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"

static void *checked(void *memory)
{
	static const char message[] = "perflet: out of memory\n"
				      "  raise the limit, or read less with --time or --pid\n";

	if (!memory) {
		if (heap_before_exit)
			heap_before_exit();
		file_write_all(STDERR_FILENO, message, sizeof(message) - 1);
		_exit(1);
	}
	return memory;
}

void *heap_zeroed(size_t count, size_t item_size)
{
	return checked(calloc(count ? count : 1, item_size ? item_size : 1));
}

void *heap_resize(void *memory, size_t count, size_t item_size)
{
	size_t size;

	if (__builtin_mul_overflow(count, item_size, &size))
		return checked(NULL);
	return checked(realloc(memory, size ? size : 1));
}

void *heap_copy(const void *data, size_t size)
{
	void *copy = heap_resize(NULL, size, 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *heap_text(const char *text)
{
	return heap_copy(text, strlen(text) + 1);
}

void *heap_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = max_size(wanted, max_size(*capacity + *capacity / 2, 8));
	return heap_resize(items, *capacity, item_size);
}
