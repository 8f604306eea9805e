/* Undoes what a terminal does to binary data: a carriage return before every line feed. */
#include "host/input/transfer/transfer.h"

static long read_restored(struct input *input, void *to, size_t size)
{
	struct bytes data = input_peek(input->inner, 1);
	uint8_t *out = to;
	size_t count = 0;
	size_t used = 0;

	if (data.size == 1 && data.data[0] == '\r')
		data = input_peek(input->inner, 2);
	/* Whether the terminal added a carriage return shows only from the byte after it. */
	data.size -= data.size > 1 && data.data[data.size - 1] == '\r';
	for (; used < data.size && count < size; used++) {
		if (data.data[used] != '\r' || used + 1 == data.size || data.data[used + 1] != '\n')
			out[count++] = data.data[used];
	}
	input_skip(input->inner, used);
	return (long)count;
}

struct input *line_ends_open(struct input *input)
{
	return input_filter(input, read_restored, NULL, 0);
}
