#include "format/codec/lean/lean_model.h"

#include <string.h>

#define LEAST_WAYS 4
#define BLOCK_COST (sizeof(struct lean_block) + sizeof(struct lean_tag))
/* An address, and with it two sites, four chances and two places of the index. */
#define TABLE_COST                                                                                 \
	(sizeof(uint64_t) + 2 * sizeof(struct lean_site) + 4 * sizeof(chance) +                    \
	 2 * sizeof(uint16_t))
#define FIXED_COST ((sizeof(struct lean_model) + 63) & ~(size_t)63)

bool lean_size_is_valid(struct lean_size size)
{
	return size.table_bits >= LEAN_LEAST_TABLE_BITS &&
	       size.table_bits <= LEAN_MOST_TABLE_BITS && size.set_bits <= LEAN_MOST_SET_BITS &&
	       size.ways && size.ways <= LEAN_MOST_WAYS;
}

static size_t block_count(struct lean_size size)
{
	return (size_t)size.ways << size.set_bits;
}

size_t lean_memory(struct lean_size size)
{
	return FIXED_COST + TREE_SIZE * sizeof(chance) + (TABLE_COST << size.table_bits) +
	       block_count(size) * BLOCK_COST;
}

struct lean_size lean_choose_size(size_t memory, size_t dump_size)
{
	struct lean_size size = { LEAN_LEAST_TABLE_BITS, 0, 0 };
	/* With less than a whole dump, each block would be forgotten just before its use. */
	size_t least = dump_size / LEAN_BLOCK_SIZE + LEAST_WAYS;
	size_t blocks = least;

	while (size.table_bits < LEAN_MOST_TABLE_BITS &&
	       lean_memory(size) + (TABLE_COST << size.table_bits) * 2 + least * BLOCK_COST <=
		       memory)
		size.table_bits++;
	if (memory > lean_memory(size) + least * BLOCK_COST)
		blocks = (memory - lean_memory(size)) / BLOCK_COST;
	while (size.set_bits < LEAN_MOST_SET_BITS && blocks >> size.set_bits >= 2 * LEAST_WAYS)
		size.set_bits++;
	blocks >>= size.set_bits;
	size.ways = (uint16_t)(blocks < LEAN_MOST_WAYS ? blocks : LEAN_MOST_WAYS);
	return size;
}

struct lean_model *lean_place(void *memory, struct lean_size size)
{
	struct lean_model *model = memory;
	size_t count = (size_t)1 << size.table_bits;

	model->size = size;
	model->count_equal = compare_choose();
	model->blocks = (void *)((char *)memory + FIXED_COST);
	model->tags = (void *)(model->blocks + block_count(size));
	model->addresses = (void *)(model->tags + block_count(size));
	model->sites = (void *)(model->addresses + count);
	model->places = (void *)(model->sites + 2 * count);
	model->site_mask = (uint32_t)(2 * count - 1);
	model->coder.shared = (void *)(model->places + 2 * count);
	model->coder.shared_mask = (uint32_t)(4 * count - 1);
	return model;
}

/* The blocks themselves are cleared one by one as they are taken. */
void lean_reset(struct lean_model *model)
{
	memset(&model->known, 0, sizeof(model->known));
	memset(model->tags, 0,
	       (size_t)((char *)model + lean_memory(model->size) - (char *)model->tags));
}

struct lean_tag *lean_find_block(struct lean_model *model, uint32_t key)
{
	size_t ways = model->size.ways;
	struct lean_tag *set = model->tags + (key & ((1U << model->size.set_bits) - 1)) * ways;
	struct lean_tag *tag = set;

	while (tag < set + ways && tag->key != key)
		tag++;
	if (tag == set + ways) {
		for (tag = set; --ways;) {
			if (set[ways].last_use <= tag->last_use)
				tag = set + ways;
		}
		*tag = (struct lean_tag){ 0 };
	}
	tag->use_before = tag->last_use;
	tag->last_use = ++model->known.clock;
	return tag;
}
