/* What outputs call things, also those that have no name. The text is still untrusted. */
#ifndef HOST_OUTPUT_COMMON_LABELS_H
#define HOST_OUTPUT_COMMON_LABELS_H

#include "host/resolve/model/resolved.h"

#define UNKNOWN_LABEL "[unknown]"

/* Room for a label that has to be put together. A result may point into it. */
struct label_buffer {
	char text[600];
};

/* Its name; or "libc.so.6+0x27180" if it has none; or "[libc.so.6]" for unknown code. */
const char *function_label(const struct function *function, struct label_buffer *buffer);

/* The parts of "MODULE+0xADDRESS", which point into that text. */
struct address_label {
	const char *module; /* without its folder, and not terminated */
	size_t module_length;
	uint64_t address;
	const char *rest; /* what follows the digits */
};

/* Returns false if the text has another form. */
bool address_label_parse(const char *text, struct address_label *parts);

/* The last part of its path. `module` may be NULL. */
const char *module_label(const struct module *module);

/* Its name, or ":TID" as in perf. `thread` may be NULL. */
const char *thread_label(const struct thread *thread, struct label_buffer *buffer);

struct priority_text {
	char text[24];
};

/* "priority 80", "nice 0" or "deadline". */
struct priority_text priority_label(int priority);

/* "hog (107, priority 50)". */
const char *party_label(const char *name, const struct thread *thread, int priority,
			struct label_buffer *buffer);

/* The event's name for a sample, and otherwise that of its type. */
const char *event_label(const struct resolved *resolved);

/* The same, but one name for an event on every kind of core. Profiles add samples up by it. */
const char *profile_label(const struct resolved *resolved);

/* The `type` of `script --json`. */
const char *resolved_type_name(enum resolved_type type);

/* Long text and bytes are cut to fit. */
const char *value_label(const struct value *value, struct label_buffer *buffer);

#endif
