/*
 * Most of a dump is as it was in the thread's last sample. So on its way from the decoder to the
 * resolver, a sample carries only the changes. Each side keeps an image of the stack, and makes the
 * same changes to it in the same order.
 */
#ifndef HOST_INPUT_SEGMENTS_DUMP_CHANGES_H
#define HOST_INPUT_SEGMENTS_DUMP_CHANGES_H

#include "arch/compare.h"
#include "format/codec/decoder.h"

#define DUMP_SLOTS 128 /* threads share them by their ids */

/* No file has this type of record, and it means nothing unless the source `gives_changes`. */
#define RECORD_CHANGED_SAMPLE UINT32_MAX

/* The sample's record follows, without a dump, and then the changes. */
struct changed_sample {
	struct perf_event_header header;
	uint64_t time; /* never earlier than that of the image's last sample */
	/* If not 0, the slot gets a new image of this size, and the changes are the whole dump. */
	uint32_t new_image;
	uint32_t offset; /* of the dump in the image */
	uint16_t size;	 /* of the dump */
	uint16_t room;	 /* that the dump had in its record */
	uint32_t slot;
};

static inline const struct perf_event_header *
changed_sample_record(const struct changed_sample *sample)
{
	return (const struct perf_event_header *)(sample + 1);
}

/* The decoder's side. */
struct change_finder {
	struct sample_builder builder;
	compare_function *count_equal;
	const struct perf_event_header *last_built;
	struct sent_image {
		uint8_t *bytes;
		size_t size;	  /* 0 if the other side has no such image */
		uint64_t address; /* of its first byte */
		uint64_t time;	  /* of its last sample */
		/* That sample's dump: its place in the image, and where the decoder had it. */
		size_t start, end;
		const struct stack_image *holder;
		uint32_t holder_serial;
		const uint8_t *held_at;
	} slots[DUMP_SLOTS];
	struct record_buffer bare;
};

void change_finder_start(struct change_finder *finder);

/* Whether a record has the type of the finder's own, although it came out of a file. */
static inline bool change_finder_disowns(const struct change_finder *finder,
					 const struct perf_event_header *record)
{
	return record->type == RECORD_CHANGED_SAMPLE && record != finder->last_built;
}

/* Frees its images. It can then go on, as if it were new. */
void change_finder_clear(struct change_finder *finder);

/* The resolver's side. All zeros is the start. */
struct dump_images {
	struct dump_image *slots[DUMP_SLOTS];
};

/* Call it for each sample as it arrives. Gives the image that is to have its changes. */
struct dump_image *dump_images_claim(struct dump_images *images,
				     const struct changed_sample *sample);
void dump_images_free(struct dump_images *images);

/* Call it for each in time order. The dump lasts until the next one or dump_image_release(). */
struct bytes dump_image_change(struct dump_image *image, const struct changed_sample *sample);

/* Call it once for each claim. */
void dump_image_release(struct dump_image *image);

#endif
