#include "format/codec/dense/model.h"

#include "arch/compare.h"

const bool has_dense_coder = true;

bool model_size_is_valid(struct model_size size)
{
	return size.sites > MODEL_SITE_ROW && size.sites <= MODEL_MAX_SITES && size.history >= 64 &&
	       size.history <= MODEL_MAX_HISTORY && !(size.history & (size.history - 1)) &&
	       size.shadow_sets && size.shadow_sets <= MODEL_MAX_SHADOW_SETS;
}

/* All but the shadow's blocks, which are cleared one by one as they are taken. */
static size_t tables_size(struct model_size size)
{
	return size.shadow_sets * sizeof(struct shadow_set) +
	       size.sites * sizeof(struct value_site) +
	       (size_t)size.history * 2 * (sizeof(uint64_t) + 2 * sizeof(uint16_t));
}

size_t model_memory(struct model_size size)
{
	return align_up(sizeof(struct model), 64) + align_up(tables_size(size), 64) +
	       (size_t)size.shadow_sets * SHADOW_WAYS * SHADOW_BLOCK_SIZE;
}

struct model *model_place(void *memory, struct model_size size)
{
	struct builder room = builder_over(memory, model_memory(size));
	struct model *model = builder_reserve(&room, align_up(sizeof(*model), 64));

	model->size = size;
	model->count_equal = compare_choose();
	model->shadow.set_count = size.shadow_sets;
	model->shadow.blocks =
		builder_reserve(&room, (size_t)size.shadow_sets * SHADOW_WAYS * SHADOW_BLOCK_SIZE);
	model->shadow.sets = builder_reserve(&room, size.shadow_sets * sizeof(struct shadow_set));
	model->sites = builder_reserve(&room, size.sites * sizeof(struct value_site));
	for (size_t i = 0; i < COUNT_OF(model->histories); i++) {
		model->histories[i].values =
			builder_reserve(&room, size.history * sizeof(uint64_t));
		model->histories[i].equal =
			builder_reserve(&room, size.history * sizeof(uint16_t) * 2);
	}
	return model;
}

void model_reset(struct model *model)
{
	memset(&model->known, 0, sizeof(model->known));
	memset(model->shadow.sets, 0, tables_size(model->size));
	model->shadow.clock = 0;
	for (size_t i = 0; i < COUNT_OF(model->histories); i++) {
		model->histories[i].next = 0;
		memset(model->histories[i].near, 0, sizeof(model->histories[i].near));
	}
}

enum item code_item(struct model *model, enum item item)
{
	struct knowledge *known = &model->known;

	known->last_item =
		code_symbol(&model->coder, &known->item[known->last_item], NULL, item) % 4;
	return known->last_item;
}
