/*
 * Finds a function again in the other builds of its module, where names cannot: it has none, or one
 * of those builds is stripped. It goes by the function's instructions.
 */
#ifndef HOST_OUTPUT_DIFF_COMPARE_COUNTERPARTS_H
#define HOST_OUTPUT_DIFF_COMPARE_COUNTERPARTS_H

#include "host/output/diff/compare/families.h"

/*
 * Gives, by place, the label that the place's function has in all builds: by preference a name, and
 * otherwise its address in the first build. It is NULL for a function that some build cannot be
 * shown to have, and for code of no known function. The caller frees the array.
 */
const char **counterparts_label(const struct run_set *runs, const struct families *families);

#endif
