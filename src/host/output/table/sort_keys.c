#include "host/output/table/sort_keys.h"

#include <inttypes.h>

#include "base/text.h"

#define NEEDS_FRAMES (NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES)

static const char *number_label(uint32_t number, struct label_buffer *buffer)
{
	text_format(buffer->text, sizeof(buffer->text), "%d", (int)number);
	return buffer->text;
}

static const char *comm_of(const struct sort_key *key, const struct resolved *resolved,
			   struct label_buffer *buffer)
{
	(void)key;
	return thread_label(resolved->thread, buffer);
}

static const char *pid_of(const struct sort_key *key, const struct resolved *resolved,
			  struct label_buffer *buffer)
{
	(void)key;
	return number_label(resolved->thread->pid, buffer);
}

static const char *tid_of(const struct sort_key *key, const struct resolved *resolved,
			  struct label_buffer *buffer)
{
	(void)key;
	return number_label(resolved->thread->tid, buffer);
}

static const char *cpu_of(const struct sort_key *key, const struct resolved *resolved,
			  struct label_buffer *buffer)
{
	(void)key;
	return resolved->cpu == UNKNOWN_CPU ? NULL : number_label(resolved->cpu, buffer);
}

static const char *value_of(const struct sort_key *key, const struct resolved *resolved,
			    struct label_buffer *buffer)
{
	const struct value *value = sample_value(resolved, key->name);

	return value ? value_label(value, buffer) : NULL;
}

static const char *module_of(const struct frame *frame, struct label_buffer *buffer)
{
	(void)buffer;
	return module_label(frame->function->module);
}

static const char *symbol_of(const struct frame *frame, struct label_buffer *buffer)
{
	return function_label(frame->function, buffer);
}

static const char *address_of(const struct frame *frame, struct label_buffer *buffer)
{
	text_format(buffer->text, sizeof(buffer->text), "0x%" PRIx64, frame->module_address);
	return frame->cut ? NULL : buffer->text;
}

/* Code without lines gets a row for each module, since the remedy is that module's. */
static const char *lack_of_lines(const struct frame *frame, struct label_buffer *buffer)
{
	text_format(buffer->text, sizeof(buffer->text), NO_LINES_PREFIX "%.500s]",
		    module_label(frame->function->module));
	return frame->cut ? NULL : buffer->text;
}

static const char *whole_file_of(const struct frame *frame, struct label_buffer *buffer)
{
	return frame->file ? frame->file : lack_of_lines(frame, buffer);
}

static const char *file_of(const struct frame *frame, struct label_buffer *buffer)
{
	return frame->file ? text_base_name(frame->file) : lack_of_lines(frame, buffer);
}

static const char *with_line(const char *file, const struct frame *frame,
			     struct label_buffer *buffer)
{
	if (!frame->file)
		return file;
	text_format(buffer->text, sizeof(buffer->text), "%s:%u", file, frame->line);
	return buffer->text;
}

static const char *whole_line_of(const struct frame *frame, struct label_buffer *buffer)
{
	return with_line(whole_file_of(frame, buffer), frame, buffer);
}

static const char *line_of(const struct frame *frame, struct label_buffer *buffer)
{
	return with_line(file_of(frame, buffer), frame, buffer);
}

static const struct sort_key_kind kinds[] = {
	{ "comm", NULL, "Thread", COLUMN_TEXT, 0, comm_of, NULL },
	{ "pid", "tgid", "PID", COLUMN_NUMERAL, 0, pid_of, NULL },
	{ "tid", NULL, "TID", COLUMN_NUMERAL, 0, tid_of, NULL },
	{ "cpu", NULL, "CPU", COLUMN_NUMERAL, 0, cpu_of, NULL },
	{ "module", "dso", "Module", COLUMN_TEXT, NEEDS_STACKS, NULL, module_of },
	{ "symbol", "sym", "Symbol", COLUMN_TEXT, NEEDS_FRAMES, NULL, symbol_of },
	{ "line", "srcline", "Line", COLUMN_SOURCE, NEEDS_FRAMES | NEEDS_LINES, NULL, line_of },
	{ "file", "srcfile", "File", COLUMN_SOURCE, NEEDS_FRAMES | NEEDS_LINES, NULL, file_of },
	{ "address", NULL, "Address", COLUMN_TEXT, NEEDS_FRAMES, NULL, address_of },
};

/* With --full-source-path, each stands in for the kind of its name. */
static const struct sort_key_kind whole_path_kinds[] = {
	{ "line", NULL, "Line", COLUMN_SOURCE, 0, NULL, whole_line_of },
	{ "file", NULL, "File", COLUMN_SOURCE, 0, NULL, whole_file_of },
};

static const struct sort_key_kind value_kind = {
	.type = COLUMN_TEXT,
	.needs = NEEDS_FIELDS,
	.of_sample = value_of,
};

/* Sets the key's kind, and gives it its usual name. */
static int identify(struct sort_key *key, struct error *err)
{
	struct suggestion suggestion = { .typed = key->name };

	key->kind = &value_kind;
	if (is_value_key(key->name))
		return 0;
	for (key->kind = kinds; key->kind < kinds + COUNT_OF(kinds); key->kind++) {
		if (text_equal(key->name, key->kind->name) ||
		    (key->kind->alias && text_equal(key->name, key->kind->alias))) {
			text_copy(key->name, sizeof(key->name), key->kind->name);
			return 0;
		}
		suggestion_offer(&suggestion, key->kind->name);
	}
	fail_usage(err, "unknown key '%s'", key->name);
	if (suggestion.best[0])
		error_append(err, "\ndid you mean '%s'?", suggestion.best);
	error_append(err, "\nuse " SORT_KEYS_HELP);
	return -1;
}

/* perf's --sort also names figures. Rows have those anyway, and are ranked by their weight. */
static bool is_figure(const char *name)
{
	return text_equal(name, "overhead") || text_equal(name, "overhead_children") ||
	       text_equal(name, "period") || text_equal(name, "sample");
}

static int add_key(struct sort_keys *keys, const char *name, size_t length, struct error *err)
{
	struct sort_key key = { 0 };

	if (!text_format(key.name, sizeof(key.name), "%.*s", (int)length, name))
		return fail_usage(err, "a key has at most %zu letters", sizeof(key.name) - 1);
	if (is_figure(key.name))
		return 0;
	if (identify(&key, err) < 0)
		return -1;
	if (sort_keys_find(keys, key.name))
		return 0;
	if (keys->count == MAX_SORT_KEYS)
		return fail_usage(err, "takes at most %d keys", MAX_SORT_KEYS);
	keys->items[keys->count++] = key;
	return 0;
}

static int add_keys(struct sort_keys *keys, const char *text, struct error *err)
{
	for (;; text++) {
		size_t length = strcspn(text, ",");

		if (add_key(keys, text, length, err) < 0)
			return -1;
		text += length;
		if (!*text)
			return 0;
	}
}

int option_sort_keys(void *field, const char *text, struct error *err)
{
	struct sort_keys *keys = field;
	struct sort_keys typed = *keys;

	if (add_keys(&typed, text, err) < 0)
		return -1;
	for (size_t i = keys->count; i < typed.count; i++) {
		const char *name = typed.items[i].name;

		/* An address means nothing without its module, and little without its function. */
		if (add_keys(keys, text_equal(name, "address") ? "module,address,symbol" : name,
			     err) < 0)
			return -1;
	}
	return 0;
}

unsigned sort_keys_complete(struct sort_keys *keys, const char *usual)
{
	struct error unused;
	unsigned needs = 0;

	if (!keys->count)
		option_sort_keys(keys, usual, &unused);
	for (size_t i = 0; i < keys->count; i++)
		needs |= keys->items[i].kind->needs;
	return needs;
}

void sort_keys_use_whole_paths(struct sort_keys *keys)
{
	for (size_t i = 0; i < keys->count; i++) {
		for (size_t kind = 0; kind < COUNT_OF(whole_path_kinds); kind++) {
			if (text_equal(keys->items[i].name, whole_path_kinds[kind].name))
				keys->items[i].kind = &whole_path_kinds[kind];
		}
	}
}

const struct sort_key *sort_keys_find(const struct sort_keys *keys, const char *name)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (text_equal(keys->items[i].name, name))
			return &keys->items[i];
	}
	return NULL;
}

static bool label_matches(const char *label, const char *text)
{
	struct address_label wanted, found;

	if (!address_label_parse(text, &wanted) || !address_label_parse(label, &found))
		return strstr(label, text);
	return wanted.address == found.address && text_after(found.rest, wanted.rest) &&
	       wanted.module_length <= found.module_length &&
	       memcmp(found.module + found.module_length - wanted.module_length, wanted.module,
		      wanted.module_length) == 0;
}

bool label_matches_any(const char *label, const struct text_list *texts)
{
	for (size_t i = 0; label && i < texts->count; i++) {
		if (label_matches(label, texts->items[i]))
			return true;
	}
	return false;
}

bool sort_keys_use_frames(const struct sort_keys *keys)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (keys->items[i].kind->of_frame)
			return true;
	}
	return false;
}

bool sort_keys_use_source(const struct sort_keys *keys)
{
	return sort_keys_find(keys, "line") || sort_keys_find(keys, "file");
}

void sort_keys_warn_of_unknown_values(const struct sort_keys *keys, const struct value_keys *known,
				      const struct notifier *notifier)
{
	struct error message;

	for (size_t i = 0; i < keys->count; i++) {
		const char *name = keys->items[i].name;

		if (!is_value_key(name) || value_keys_has(known, name))
			continue;
		error_set(&message, 0, false, "--sort: no sample has a value for '%s'", name);
		value_keys_advise(known, name, &message);
		notify(notifier, "%s", message.text);
	}
}

void sort_keys_columns(const struct sort_keys *keys, const struct column *first,
		       size_t labels_offset, struct column out[MAX_COLUMNS + 1])
{
	while (first->key)
		*out++ = *first++;
	for (size_t i = 0; i < keys->count; i++) {
		const struct sort_key *key = &keys->items[i];

		*out++ =
			(struct column){ key->name, key->kind->title ? key->kind->title : key->name,
					 key->kind->type, labels_offset + i * sizeof(char *) };
	}
	*out = (struct column){ 0 };
}
