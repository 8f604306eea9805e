/* Stands in for this folder in a build without it. A coded part then has an empty dense stream. */
#include "format/codec/dense/sample_coder.h"

const bool has_dense_coder = false;

bool model_size_is_valid(struct model_size size)
{
	(void)size;
	return true;
}

size_t model_memory(struct model_size size)
{
	(void)size;
	return offsetof(struct model, sites);
}

struct model *model_place(void *memory, struct model_size size)
{
	memcpy((char *)memory + offsetof(struct model, size), &size, sizeof(size));
	return memory;
}

void model_reset(struct model *model)
{
	(void)model;
}

enum item code_item(struct model *model, enum item item)
{
	(void)model;
	return item;
}

void code_sample(struct model *model, struct coded_event *event, struct sample *sample,
		 uint64_t left_out)
{
	(void)model, (void)event, (void)sample, (void)left_out;
}
