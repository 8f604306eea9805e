/* Codes a stack dump, or any other array of words, against its shadow. */
#ifndef FORMAT_CODEC_DENSE_WORDS_H
#define FORMAT_CODEC_DENSE_WORDS_H

#include "format/codec/dense/values.h"

struct word_array {
	unsigned word_size; /* 4 or 8 */
	uint64_t owner;	    /* a hash; with `address` it chooses the shadow */
	uint64_t address;   /* a multiple of the word size */
	uint64_t anchor;    /* the context of the words before the first code address */
	const struct relative *relative; /* or NULL */
};

/* `data.size` is known to both sides. When decoding, the result is in the model's scratch. */
struct bytes code_words(struct model *model, const struct word_array *array, struct bytes data);

#endif
