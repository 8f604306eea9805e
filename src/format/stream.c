#include "format/stream.h"

#include "format/own_records.h"

int sink_put(struct sink *sink, const struct perf_event_header *record, struct error *err)
{
	if (!record)
		return fail(err, "a record is larger than the limit of %d bytes", RECORD_MAX_SIZE);
	return sink->put(sink, record, err);
}

int sink_put_blob(struct sink *sink, struct record_buffer *buffer, uint32_t kind, uint64_t key,
		  const char *name, struct bytes data, struct error *err)
{
	struct blob_record blob = {
		.kind = kind, .key = key, .total_size = data.size, .name = name
	};
	struct cursor in = cursor_over(data.data, data.size);

	do {
		blob.data = cursor_bytes(&in, min_size(in.left, BLOB_PIECE_SIZE));
		if (sink_put(sink, blob_record_build(buffer, &blob), err) < 0)
			return -1;
		blob.offset += blob.data.size;
	} while (in.left);
	return 0;
}
