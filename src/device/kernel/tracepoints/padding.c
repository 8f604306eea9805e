#include "device/kernel/tracepoints/padding.h"

#include "base/file.h"
#include "base/text.h"

void padding_find(struct padding *padding, int tracefs, const char *tracepoint)
{
	struct line_reader lines;
	char path[256];

	*padding = (struct padding){ .end = UINT16_MAX };
	text_format(path, sizeof(path), "events/%s/format", tracepoint);
	if (!line_reader_open(&lines, tracefs, path))
		return;
	padding->end = 0;
	for (const char *line; (line = line_reader_next(&lines));) {
		uint16_t offset = (uint16_t)text_number_after(line, "offset:");
		uint16_t size = (uint16_t)text_number_after(line, "size:");

		if (!text_after(line, "\tfield:") || offset < padding->end)
			continue;
		if (offset > padding->end && padding->gap_count < MOST_GAPS) {
			padding->gaps[padding->gap_count][0] = padding->end;
			padding->gaps[padding->gap_count++][1] = (uint16_t)(offset - padding->end);
		}
		/* An array without a size takes the rest. */
		padding->end = size ? (uint16_t)(offset + size) : UINT16_MAX;
		if (strstr(line, "__data_loc ") || strstr(line, "__rel_loc ")) {
			padding->last_locator = offset;
			padding->relative_to = strstr(line, "__rel_loc ") ? padding->end : 0;
		}
	}
	line_reader_close(&lines);
}

struct bytes padding_clear(const struct padding *padding, struct bytes data, uint8_t *out,
			   size_t room)
{
	size_t padded = min_size(align_up(data.size + 4, 8), room) - 4, used = padding->end;
	uint32_t locator; /* the size, above the offset */

	if (padding->last_locator && padding->last_locator + sizeof(locator) <= data.size) {
		memcpy(&locator, data.data + padding->last_locator, sizeof(locator));
		used = max_size(used,
				padding->relative_to + (locator & UINT16_MAX) + (locator >> 16));
	}
	used = min_size(used, min_size(data.size, padded));
	memcpy(out, data.data, used);
	memset(out + used, 0, padded - used);
	for (size_t i = 0; i < padding->gap_count; i++) {
		if ((size_t)padding->gaps[i][0] + padding->gaps[i][1] <= used)
			memset(out + padding->gaps[i][0], 0, padding->gaps[i][1]);
	}
	return (struct bytes){ out, padded };
}
