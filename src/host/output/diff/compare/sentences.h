/* Remarks that every output shows in its own way. They may hold untrusted names. */
#ifndef HOST_OUTPUT_DIFF_COMPARE_SENTENCES_H
#define HOST_OUTPUT_DIFF_COMPARE_SENTENCES_H

#include "base/string_pool.h"

/* All zeros is an empty list. Read `pool.strings`, and free `pool`. */
struct sentences {
	struct string_pool pool;
};

/* Formats as printf() does. A sentence that is there already is not added again. */
#define sentences_add(sentences, ...) string_pool_format(&(sentences)->pool, __VA_ARGS__)

#endif
