/*
 * A column is stored as its name with a NUL, the letter of its kind, its size and its bytes.
 * Numbers are unsigned LEB128, and each text ends with a NUL.
 */
#include "host/output/html/columns.h"

#include <zlib.h>

#include "base/builder.h"
#include "format/container/armor.h"
#include "host/output/common/safe_text.h"

#define LARGEST_NUMBER 10   /* bytes */
#define COMPRESSION_LEVEL 2 /* the default takes several times as long to save a tenth */

static void append(struct data_column *column, const void *data, size_t size)
{
	VECTOR_RESERVE(&column->bytes, column->bytes.count + size);
	memcpy(column->bytes.items + column->bytes.count, data, size);
	column->bytes.count += size;
}

void column_add_number(struct data_column *column, uint64_t number)
{
	VECTOR_RESERVE(&column->bytes, column->bytes.count + LARGEST_NUMBER);

	struct builder room =
		builder_over(column->bytes.items + column->bytes.count, LARGEST_NUMBER);

	builder_varint(&room, number);
	column->bytes.count += room.size;
	column->kind = 'n';
}

void column_add_step(struct data_column *column, uint64_t number)
{
	uint64_t step = number - column->last;

	/* The sign moves to the lowest bit, so that a small step back is a small number too. */
	column_add_number(column, (step << 1) ^ -(step >> 63));
	column->last = number;
	column->kind = 's';
}

void column_add_text(struct data_column *column, const char *text)
{
	char *safe = safe_text(text ? text : "");

	append(column, safe, strlen(safe) + 1);
	column->kind = 't';
	free(safe);
}

void column_add_source(struct data_column *column, const char *text)
{
	char *copy = heap_text(text ? text : ""), *rest = copy;

	while (rest) {
		column_add_text(column, strsep(&rest, "\t"));
		if (rest)
			column->bytes.items[column->bytes.count - 1] = '\t';
	}
	free(copy);
}

void page_data_take(struct page_data *data, const char *table, const char *name,
		    struct data_column *column)
{
	if (!column->bytes.count)
		return;
	append(&data->all, table, strlen(table));
	append(&data->all, ".", 1);
	append(&data->all, name, strlen(name) + 1);
	append(&data->all, &column->kind, 1);
	column_add_number(&data->all, column->bytes.count);
	append(&data->all, column->bytes.items, column->bytes.count);
	free(column->bytes.items);
	*column = (struct data_column){ 0 };
}

/* Without padding, which browsers do not need. Two zeros must follow the data. */
static void print_base64(struct printer *out, const uint8_t *data, size_t size)
{
	for (size_t at = 0; at < size; at += 3) {
		uint32_t bits =
			(uint32_t)data[at] << 16 | (uint32_t)data[at + 1] << 8 | data[at + 2];

		for (size_t digit = 0; digit <= min_size(size - at, 3); digit++)
			print_char(out, armor_digits[bits >> (18 - 6 * digit) & 63]);
	}
}

int page_data_finish(struct page_data *data, struct printer *out, struct error *err)
{
	uLongf size = compressBound(data->all.bytes.count);
	uint8_t *compressed = heap_zeroed(size + 2, 1);
	int status = compress2(compressed, &size, data->all.bytes.items, data->all.bytes.count,
			       COMPRESSION_LEVEL);

	if (status == Z_OK)
		print_base64(out, compressed, size);
	free(compressed);
	free(data->all.bytes.items);
	return status == Z_OK ? 0 : fail(err, "out of memory");
}
