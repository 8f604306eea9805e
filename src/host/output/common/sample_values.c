#include "host/output/common/sample_values.h"

#define FIELD_PREFIX "field."
#define FETCH_PREFIX "fetch."
#define LIST_ROOM 600 /* of a message */

bool is_value_key(const char *text)
{
	const char *name = text_after(text, FIELD_PREFIX);

	if (!name)
		name = text_after(text, FETCH_PREFIX);
	return name && name[0];
}

const struct value *sample_value(const struct resolved *sample, const char *key)
{
	const char *field = text_after(key, FIELD_PREFIX);
	const char *name = field ? field : key + strlen(FETCH_PREFIX);
	const struct values *values = field ? &sample->fields : &sample->fetched;

	for (size_t i = 0; i < values->count; i++) {
		if (text_equal(values->items[i].name, name))
			return &values->items[i];
	}
	return NULL;
}

static void note_values(struct value_keys *known, const char *prefix, const struct values *values)
{
	char key[128];

	for (size_t i = 0; i < values->count; i++) {
		text_format(key, sizeof(key), "%s%s", prefix, values->items[i].name);
		key[strcspn(key, "\n")] = '\0'; /* a name must not add lines to a message */
		string_pool_add(&known->keys, key);
	}
}

void value_keys_note(struct value_keys *known, const struct resolved *sample)
{
	if (!sample->fields.count && !sample->fetched.count)
		return;

	union map_value *noted = map_slot(&known->noted, (uintptr_t)sample->event,
					  sample->fields.count + sample->fetched.count);

	if (noted->number)
		return;
	noted->number = 1;
	note_values(known, FIELD_PREFIX, &sample->fields);
	note_values(known, FETCH_PREFIX, &sample->fetched);
}

bool value_keys_has(const struct value_keys *known, const char *key)
{
	for (size_t i = 0; i < known->keys.strings.count; i++) {
		if (text_equal(known->keys.strings.items[i], key))
			return true;
	}
	return false;
}

void value_keys_advise(const struct value_keys *known, const char *wanted, struct error *message)
{
	size_t count = known->keys.strings.count, listed = 0;

	if (!count) {
		error_append(
			message,
			text_after(wanted, FIELD_PREFIX)
				? "\nno sample has fields: record a tracepoint or a probe with -e"
				: "\nnothing was fetched: record with --fetch NAME=EXPR");
		return;
	}
	for (; listed < count && strlen(message->text) < LIST_ROOM; listed++)
		error_append(message, "%s%s", listed ? ", " : "\nthe samples have ",
			     known->keys.strings.items[listed]);
	if (listed < count)
		error_append(message, " and %zu more; --event narrows them down", count - listed);
}

void value_keys_free(struct value_keys *known)
{
	string_pool_free(&known->keys);
	map_free(&known->noted);
}
