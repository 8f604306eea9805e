#include "format/codec/dense/words.h"

/* After this many unchanged words, the length of the rest of the run is coded instead. */
#define RUN_THRESHOLD 4

#define LOOK_AHEAD 32 /* bytes */

/* A shorter run is its own symbol. */
enum {
	RUN_LONG = SYMBOLS - 2,
	RUN_TO_END
};

enum {
	ANCHOR_CODE = 64,
	ANCHOR_ADDRESS,
	ANCHOR_LAST_BYTES
};

/* An array and its shadow, which is in blocks. Offsets are in bytes from the array's start. */
struct word_walk {
	struct model *model;
	const struct word_array *array;
	const uint8_t *data;
	uint8_t *out; /* the same as `data` when decoding, else NULL */
	size_t size;  /* of the whole words */

	uint8_t *block;
	size_t block_end; /* the offset at which `block` ends */
};

/* Threads of one program have much the same outer frames, but for where their stacks lie. */
static void borrow_block(struct word_walk *walk, uint64_t address)
{
	const struct word_array *array = walk->array;
	const struct relative *relative = array->relative;
	uint64_t shift = align_up(array->address + walk->size, SHADOW_BLOCK_SIZE) -
			 align_up(relative->stack_end, SHADOW_BLOCK_SIZE);
	const uint8_t *from = shadow_peek(&walk->model->shadow, relative->owner, address - shift,
					  array->word_size);

	for (size_t at = 0; from && at < SHADOW_BLOCK_SIZE; at += array->word_size) {
		uint64_t word = load_word(from + at, array->word_size);

		if (relative->stack_end - word < 64 * KIB)
			word += shift;
		store_word(walk->block + at, array->word_size, word);
	}
}

static void enter_block(struct word_walk *walk, size_t offset)
{
	uint64_t address = walk->array->address + offset;
	bool is_new;

	walk->block = shadow_block(&walk->model->shadow, walk->array->owner, address,
				   walk->array->word_size, &is_new);
	walk->block_end = offset + SHADOW_BLOCK_SIZE - address % SHADOW_BLOCK_SIZE;
	if (is_new && walk->array->relative)
		borrow_block(walk, address);
}

/* Offsets only rise, so both sides touch the same blocks in the same order. */
static inline uint8_t *shadow_at(struct word_walk *walk, size_t offset)
{
	if (offset >= walk->block_end)
		enter_block(walk, offset);
	return walk->block + (SHADOW_BLOCK_SIZE - (walk->block_end - offset));
}

static size_t find_change(struct word_walk *walk, size_t offset)
{
	while (offset < walk->size) {
		const uint8_t *old = shadow_at(walk, offset);
		size_t size = min_u64(walk->block_end, walk->size) - offset;
		size_t equal = walk->model->count_equal(old, walk->data + offset, size);

		offset += equal;
		if (equal < size)
			break;
	}
	return offset & ~(size_t)(walk->array->word_size - 1);
}

static void copy_unchanged(struct word_walk *walk, size_t offset, size_t end)
{
	while (offset < end) {
		const uint8_t *old = shadow_at(walk, offset);
		size_t size = min_u64(walk->block_end, end) - offset;

		memcpy(walk->out + offset, old, size);
		offset += size;
	}
}

/* Returns the offset of the next word that has changed, or the size. */
static size_t code_run(struct word_walk *walk, size_t offset)
{
	struct range_coder *coder = &walk->model->coder;
	struct knowledge *known = &walk->model->known;
	unsigned shift = walk->array->word_size == 8 ? 3 : 2;
	size_t end = walk->out ? offset : find_change(walk, offset);
	uint64_t words = (end - offset) >> shift;
	unsigned run = end == walk->size ? RUN_TO_END : (unsigned)min_u64(words, RUN_LONG);

	run = known->last_run = code_symbol(coder, &known->run[known->last_run], NULL, run);
	if (run == RUN_LONG)
		words = code_number(coder, &known->run_length, NULL, words);
	else
		words = run == RUN_TO_END ? UINT64_MAX : run;
	end = offset + (min_u64(words, (walk->size - offset) >> shift) << shift);
	if (walk->out)
		copy_unchanged(walk, offset, end);
	return end;
}

/* The encoder knows the words to come, and so which parts of the model they will need. */
static inline void look_ahead(struct word_walk *walk, size_t offset)
{
	struct model *model = walk->model;
	uint64_t value = load_word(walk->data + offset, walk->array->word_size);
	bool is_code = looks_like_code(model, value);

	__builtin_prefetch(equal_place(model, &model->histories[is_code], value), 1);
	prefetch_sites(model, context_of(ANCHOR_CODE, value) & -(uint64_t)is_code,
		       2 * SITES_PER_LINE);
}

/*
 * A word's context is the nearest code address below it and its distance from there. A return
 * address decides the layout of the frame above it, so that is one slot of one function.
 */
static void code_whole_words(struct word_walk *walk)
{
	const struct word_array *array = walk->array;
	unsigned word_size = array->word_size;
	struct value_slot slot = { .kind = VALUE_WORD,
				   .width = word_size,
				   .context = context_of(ANCHOR_CODE, array->anchor) };
	unsigned unchanged = 0;

	prefetch_sites(walk->model, slot.context, 2 * SITES_PER_LINE);
	for (size_t offset = 0; offset < walk->size; offset += word_size) {
		uint8_t *old;
		uint64_t value;

		if (unchanged == RUN_THRESHOLD) {
			size_t end = code_run(walk, offset);

			if (end == walk->size)
				break;
			slot.context = context_of(ANCHOR_ADDRESS, array->address + end);
			slot.place = 0;
			offset = end;
			unchanged = 0;
		}
		if (!walk->out && offset + LOOK_AHEAD < walk->size)
			look_ahead(walk, offset + LOOK_AHEAD);
		old = shadow_at(walk, offset);
		slot.old = load_word(old, word_size);
		slot.address = array->address + offset;
		value = code_value(walk->model, &slot,
				   walk->out ? 0 : load_word(walk->data + offset, word_size));
		store_word(old, word_size, value);
		if (walk->out)
			store_word(walk->out + offset, word_size, value);
		unchanged = (unchanged + 1) & -(unsigned)(value == slot.old);
		slot.place++;
		if (looks_like_code(walk->model, value)) {
			slot.context = context_of(ANCHOR_CODE, value);
			slot.place = 0;
		}
	}
}

static void code_last_bytes(struct word_walk *walk, size_t count)
{
	const struct value_slot slot = { .kind = VALUE_WORD,
					 .width = 8,
					 .context = context_of(ANCHOR_LAST_BYTES,
							       walk->array->owner) };
	uint64_t value = 0;

	if (!walk->out)
		value = number_load(walk->data + walk->size, count, false);
	value = code_value(walk->model, &slot, value);
	if (walk->out)
		number_store(walk->out + walk->size, count, value, false);
}

struct bytes code_words(struct model *model, const struct word_array *array, struct bytes data)
{
	struct word_walk walk = { .model = model,
				  .array = array,
				  .data = data.data,
				  .size = data.size & ~(size_t)(array->word_size - 1) };

	if (model->coder.decoding) {
		walk.data = walk.out = builder_reserve(&model->scratch, align_up(data.size, 8));
		if (!walk.out)
			return (struct bytes){ 0 };
	}
	code_whole_words(&walk);
	if (walk.size < data.size)
		code_last_bytes(&walk, data.size - walk.size);
	return (struct bytes){ walk.data, data.size };
}
