#include "base/string_pool.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

uint32_t string_pool_number(struct string_pool *pool, const char *text)
{
	uint64_t hash = hash_bytes(text, strlen(text));

	for (uint64_t collision = 0;; collision++) {
		union map_value *slot = map_slot(&pool->by_hash, hash, collision);

		if (!slot->number) {
			*VECTOR_ADD(&pool->strings) = heap_text(text);
			slot->number = pool->strings.count;
		}
		if (text_equal(pool->strings.items[slot->number - 1], text))
			return (uint32_t)(slot->number - 1);
	}
}

const char *string_pool_add(struct string_pool *pool, const char *text)
{
	uint32_t number = string_pool_number(pool, text);

	return pool->strings.items[number];
}

const char *string_pool_format(struct string_pool *pool, const char *format, ...)
{
	char text[2 * PATH_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return string_pool_add(pool, text);
}

void string_pool_free(struct string_pool *pool)
{
	for (size_t i = 0; i < pool->strings.count; i++)
		free(pool->strings.items[i]);
	free(pool->strings.items);
	map_free(&pool->by_hash);
	*pool = (struct string_pool){ 0 };
}
