/*
 * A sample's values by the keys that users type: field.NAME for a field of a tracepoint or a probe,
 * and fetch.NAME for what --fetch read. An output that uses them has NEEDS_FIELDS.
 */
#ifndef HOST_OUTPUT_COMMON_SAMPLE_VALUES_H
#define HOST_OUTPUT_COMMON_SAMPLE_VALUES_H

#include "base/string_pool.h"
#include "host/resolve/model/resolved.h"

bool is_value_key(const char *text);

/* NULL if the sample has no such value. `key` has passed is_value_key(). */
const struct value *sample_value(const struct resolved *sample, const char *key);

/* The keys that samples had, for the message about one that none had. All zeros is the start. */
struct value_keys {
	struct string_pool keys;
	struct map noted; /* by event and number of values: such samples all have the same keys */
};

void value_keys_note(struct value_keys *known, const struct resolved *sample);

bool value_keys_has(const struct value_keys *known, const char *key);

/* Appends lines to a message: the keys that there are in place of `wanted`, or how to get some. */
void value_keys_advise(const struct value_keys *known, const char *wanted, struct error *message);

void value_keys_free(struct value_keys *known);

#endif
