#include "host/input/segments/dump_changes.h"

#include "base/heap.h"

#define LEAST_DUMP 1024 /* a smaller one is as quickly copied */

struct changed_line {
	uint64_t offset; /* in the dump */
	uint8_t bytes[56];
};

struct dump_image {
	size_t users;
	_Alignas(8) uint8_t bytes[];
};

/* Leaves room for the stack to grow and shrink, so that its words keep their places. */
static void centre_image(struct sent_image *image, uint64_t address, size_t size)
{
	image->address = address - align_up((image->size - size) / 2, 8);
}

/* Compares the bytes of a dump from `at` to `end`. Returns false if the changes do not fit. */
static bool put_changes(const struct change_finder *finder, uint8_t *old, struct bytes dump,
			size_t at, size_t end, struct builder *out)
{
	const size_t line_size = sizeof(((struct changed_line *)0)->bytes);

	for (; at < end; at += line_size) {
		at += finder->count_equal(old + at, dump.data + at, end - at);
		if (at == end)
			break;

		struct changed_line *line = builder_reserve(out, sizeof(*line));

		if (!line)
			return false;
		line->offset = at = min_size(at & ~(size_t)7, dump.size - line_size);
		memcpy(line->bytes, dump.data + at, line_size);
		memcpy(old + at, dump.data + at, line_size);
	}
	return true;
}

/* Returns false if the changes do not fit, or the image is of no use. */
static bool change_image(const struct change_finder *finder, struct sent_image *image,
			 uint64_t address, const struct sample *sample,
			 const struct stack_image *holder, struct builder *out)
{
	const struct bytes dump = sample->stack;

	if (image->size < dump.size + dump.size / 8 || sample->time < image->time)
		return false;
	if (address - image->address > image->size - dump.size)
		centre_image(image, address, dump.size);

	size_t start = (size_t)(address - image->address);
	uint8_t *old = image->bytes + start;

	if (!holder || holder != image->holder || holder->serial != image->holder_serial + 1 ||
	    dump.data - image->held_at != (ptrdiff_t)(start - image->start))
		return put_changes(finder, old, dump, 0, dump.size, out);

	/* The decoder has left a part of the last dump alone, so the image has that. */
	ptrdiff_t changed = holder->bytes + holder->changed_end - dump.data;
	size_t same_from = max_size(changed > 0 ? (size_t)changed : 0,
				    image->start - min_size(image->start, start));
	size_t same_to = image->end - min_size(image->end, start);

	same_from = min_size(same_from, dump.size);
	return put_changes(finder, old, dump, 0, same_from, out) &&
	       put_changes(finder, old, dump, max_size(same_from, same_to), dump.size, out);
}

static void renew_image(struct sent_image *image, uint64_t address, struct bytes dump)
{
	free(image->bytes);
	image->size = 2 * dump.size + 8 * KIB;
	image->bytes = heap_zeroed(image->size, 1);
	centre_image(image, address, dump.size);
	memcpy(image->bytes + (address - image->address), dump.data, dump.size);
}

/* NULL for a sample that is to go whole. One without a time is never put in order. */
static const struct perf_event_header *build_without_dump(struct change_finder *finder,
							  const struct sample_layout *layout,
							  const struct sample *sample)
{
	if (sample->stack.size < LEAST_DUMP || !sample->time || sample->time == UINT64_MAX)
		return NULL;

	struct sample bare = *sample;

	bare.stack_room = 0;

	const struct perf_event_header *record = sample_build(layout, &bare, &finder->bare);

	return record && sample->stack_room <= RECORD_MAX_SIZE &&
			       record->size + sample->stack_room <=
				       RECORD_MAX_SIZE - sizeof(struct changed_sample)
		       ? record
		       : NULL;
}

static const struct perf_event_header *
build(struct sample_builder *builder, const struct coded_event *event, const struct sample *sample,
      const struct stack_image *holder, struct record_buffer *buffer)
{
	struct change_finder *finder = CONTAINER_OF(builder, struct change_finder, builder);
	uint64_t address;
	const struct perf_event_header *record =
		sample_register(&sample->user, event->sp, &address)
			? build_without_dump(finder, &event->layout, sample)
			: NULL;

	if (!record)
		return sample_build(&event->layout, sample, buffer);

	struct sent_image *image = &finder->slots[sample->tid % DUMP_SLOTS];
	struct builder out = record_begin(buffer, RECORD_CHANGED_SAMPLE, 0);
	struct changed_sample *head = (void *)buffer->bytes;

	builder_reserve(&out, sizeof(*head) - sizeof(head->header));
	builder_put(&out, record, record->size);

	struct builder changes = out;
	bool changed = change_image(finder, image, address, sample, holder, &changes);

	if (changed) {
		out = changes;
	} else {
		renew_image(image, address, sample->stack);
		builder_put(&out, sample->stack.data, sample->stack.size);
	}
	image->time = sample->time;
	image->start = (size_t)(address - image->address);
	image->end = image->start + sample->stack.size;
	image->holder = holder;
	image->holder_serial = holder ? holder->serial : 0;
	image->held_at = sample->stack.data;
	head->time = sample->time;
	head->new_image = changed ? 0 : (uint32_t)image->size;
	head->offset = (uint32_t)image->start;
	head->size = (uint16_t)sample->stack.size;
	head->room = (uint16_t)sample->stack_room;
	head->slot = (uint32_t)(image - finder->slots);
	return finder->last_built = record_finish(&out);
}

void change_finder_start(struct change_finder *finder)
{
	finder->builder.build = build;
	finder->count_equal = compare_choose();
}

void change_finder_clear(struct change_finder *finder)
{
	for (size_t i = 0; i < DUMP_SLOTS; i++) {
		free(finder->slots[i].bytes);
		finder->slots[i] = (struct sent_image){ 0 };
	}
}

struct dump_image *dump_images_claim(struct dump_images *images,
				     const struct changed_sample *sample)
{
	struct dump_image **slot = &images->slots[sample->slot];

	if (sample->new_image) {
		dump_image_release(*slot);
		*slot = heap_zeroed(1, sizeof(**slot) + sample->new_image);
		(*slot)->users = 1;
	}
	(*slot)->users++;
	return *slot;
}

void dump_images_free(struct dump_images *images)
{
	for (size_t i = 0; i < DUMP_SLOTS; i++)
		dump_image_release(images->slots[i]);
}

struct bytes dump_image_change(struct dump_image *image, const struct changed_sample *sample)
{
	const struct perf_event_header *record = changed_sample_record(sample);
	const struct changed_line *line = (const void *)((const uint8_t *)record + record->size);
	const struct changed_line *end =
		(const void *)((const uint8_t *)sample + sample->header.size);
	uint8_t *dump = image->bytes + sample->offset;

	if (sample->new_image) {
		memcpy(dump, line, sample->size);
	} else {
		for (; line < end; line++)
			memcpy(dump + line->offset, line->bytes, sizeof(line->bytes));
	}
	return (struct bytes){ dump, sample->size };
}

void dump_image_release(struct dump_image *image)
{
	if (image && !--image->users)
		free(image);
}
