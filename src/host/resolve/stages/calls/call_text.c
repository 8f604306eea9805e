#include "host/resolve/stages/calls/call_text.h"

#include <linux/sched.h>

#include "base/printer.h"
#include "base/text.h"

#define MMAP2_UNIT 4096
#define PERMISSION_BITS 07777

struct argument_writer {
	struct call_text *text;
	const struct system_call *call;
	struct constant_book *book;
	const char *optional; /* the rest of what a constant has said of the optional arguments */
};

static void put_bytes(struct argument_writer *writer, const char *bytes, size_t size)
{
	struct call_text *text = writer->text;

	VECTOR_RESERVE(&text->letters, text->letters.count + size + 1);
	memcpy(text->letters.items + text->letters.count, bytes, size);
	text->letters.count += size;
	text->letters.items[text->letters.count] = '\0';
}

static void put(struct argument_writer *writer, const char *text)
{
	put_bytes(writer, text, strlen(text));
}

static void put_digits(struct argument_writer *writer, uint64_t number, unsigned base, size_t least)
{
	char digits[24];
	size_t at = sizeof(digits);

	for (; number || sizeof(digits) - at < least; number /= base)
		digits[--at] = "0123456789abcdef"[number % base];
	put_bytes(writer, digits + at, sizeof(digits) - at);
}

static void put_signed(struct argument_writer *writer, int64_t number)
{
	put(writer, number < 0 ? "-" : "");
	put_digits(writer, number < 0 ? -(uint64_t)number : (uint64_t)number, 10, 1);
}

static void put_hex(struct argument_writer *writer, uint64_t number)
{
	put(writer, number ? "0x" : "");
	put_digits(writer, number, 16, 1);
}

static void put_pointer(struct argument_writer *writer, uint64_t address)
{
	if (address)
		put_hex(writer, address);
	else
		put(writer, "NULL");
}

static void put_mode(struct argument_writer *writer, uint16_t mode)
{
	put(writer, "0");
	put_digits(writer, mode, 8, 2);
}

/* Puts `text` between the two `quotes`, escaped so that it cannot seem to end early. */
static void put_quoted(struct argument_writer *writer, const char *text, size_t size,
		       const char *quotes)
{
	put_bytes(writer, quotes, 1);
	for (size_t at = 0, length; at < size; at += length) {
		uint32_t code_point = 0;

		length = text_decode_utf8(text + at, size - at, &code_point);
		if (!length || code_point_is_control(code_point)) {
			put(writer, "\\x");
			put_digits(writer, (uint8_t)text[at], 16, 2);
			length = 1;
			continue;
		}
		if (text[at] == '\\' || text[at] == quotes[1])
			put(writer, "\\");
		put_bytes(writer, text + at, length);
	}
	put_bytes(writer, quotes + 1, 1);
}

static void put_string(struct argument_writer *writer, const struct call_argument *argument)
{
	const struct call_string *string = call_string_at(writer->call, argument->place);

	if (!string) {
		put_pointer(writer, writer->call->arguments[argument->place]);
		return;
	}
	put_quoted(writer, string->text,
		   strlen(string->text) - (string->cut ? strlen(CUT_MARK) : 0), "\"\"");
	put(writer, string->cut ? CUT_MARK : "");
}

static void put_descriptor(struct argument_writer *writer, const struct call_argument *argument)
{
	uint32_t fd = (uint32_t)writer->call->arguments[argument->place];
	const char *file = writer->call->files[argument->place];

	if (argument->type == ARGUMENT_FOLDER && fd == WORKING_FOLDER)
		put(writer, "AT_FDCWD");
	else
		put_signed(writer, (int32_t)fd);
	if (file)
		put_quoted(writer, file, strlen(file), "<>");
}

static void put_constant(struct argument_writer *writer, const struct constant *constant)
{
	put(writer, constant->name);
	if (!writer->optional)
		writer->optional = constant->arguments;
}

/* What has no name stays a number: in decimal if the list has only values, and else in hex. */
static void put_constants(struct argument_writer *writer, const struct constant_set *set,
			  uint64_t word)
{
	const struct constant_list *list = set->list;
	uint64_t rest = list->is_long ? word : (uint32_t)word;
	uint64_t mask = list->mask ? list->mask : UINT64_MAX;
	const struct constant *value = constants_value(set, rest & mask);
	/* The bits of a value that has no name are not flags. */
	uint64_t unknown = value ? 0 : rest & list->mask;
	bool named = value;

	if (value)
		put_constant(writer, value);
	rest &= value ? ~mask : ~unknown;
	for (size_t i = 0; rest && i < set->constants.count; i++) {
		const struct constant *flag = &set->constants.items[i];

		if (!flag->is_flag || (rest & flag->number) != flag->number)
			continue;
		put(writer, named ? "|" : "");
		put_constant(writer, flag);
		rest &= ~(uint64_t)flag->number;
		named = true;
	}
	rest |= unknown;
	if (!named && !list->flags) {
		put_signed(writer, (int32_t)rest);
	} else if (rest || !named) {
		put(writer, named ? "|" : "");
		put_hex(writer, rest);
	}
}

/* Returns whether the number has a name in the list, and puts nothing if it has none. */
static bool put_value(struct argument_writer *writer, const char *list, uint32_t number)
{
	const struct constant *value = constants_value(constants_find(writer->book, list), number);

	if (value)
		put_constant(writer, value);
	return value;
}

static void put_node_mode(struct argument_writer *writer, uint16_t mode)
{
	if (put_value(writer, "node", mode & ~PERMISSION_BITS)) {
		put(writer, "|");
		mode &= PERMISSION_BITS;
	}
	put_mode(writer, mode);
}

/* The lowest byte is the signal that the child sends when it ends. */
static void put_clone_flags(struct argument_writer *writer, uint32_t word)
{
	uint32_t flags = word & ~(uint32_t)CSIGNAL, signal = word & CSIGNAL;

	if (flags || !signal)
		put_constants(writer, constants_find(writer->book, "clone"), flags);
	put(writer, flags && signal ? "|" : "");
	if (signal)
		put_constants(writer, constants_find(writer->book, "signal"), signal);
}

static int64_t wide_number(const struct system_call *call, const struct call_argument *argument)
{
	const uint64_t *words = &call->arguments[argument->place];

	if (argument->type == ARGUMENT_HIGH_LOW)
		return (int64_t)(words[0] << 32 | words[1]);
	return (int64_t)(call->kind->word_size == 4 ? words[1] << 32 | words[0] : words[0]);
}

static void put_argument(struct argument_writer *writer, const struct call_argument *argument)
{
	const struct system_call *call = writer->call;
	uint64_t word = call->arguments[argument->place];

	switch (argument->type) {
	case ARGUMENT_CONSTANTS:
		put_constants(writer, argument->set, word);
		break;
	case ARGUMENT_INT:
		put_signed(writer, (int32_t)word);
		break;
	case ARGUMENT_UNSIGNED:
		put_signed(writer, (uint32_t)word);
		break;
	case ARGUMENT_LONG:
		put_signed(writer, call->kind->word_size == 4 ? (int32_t)word : (int64_t)word);
		break;
	case ARGUMENT_SIZE:
		put_digits(writer, word, 10, 1);
		break;
	case ARGUMENT_WIDE:
	case ARGUMENT_LOW_HIGH:
	case ARGUMENT_HIGH_LOW:
		put_signed(writer, wide_number(call, argument));
		break;
	case ARGUMENT_OWNER:
		put_signed(writer, (uint32_t)word == UINT32_MAX ? -1 : (int64_t)(uint32_t)word);
		break;
	case ARGUMENT_SHORT_OWNER:
		put_signed(writer, (uint16_t)word == UINT16_MAX ? -1 : (uint16_t)word);
		break;
	case ARGUMENT_DESCRIPTOR:
	case ARGUMENT_FOLDER:
		put_descriptor(writer, argument);
		break;
	case ARGUMENT_PATH:
	case ARGUMENT_TARGET:
	case ARGUMENT_STRING:
		put_string(writer, argument);
		break;
	case ARGUMENT_MODE:
		put_mode(writer, (uint16_t)word);
		break;
	case ARGUMENT_NODE_MODE:
		put_node_mode(writer, (uint16_t)word);
		break;
	case ARGUMENT_REQUEST:
		if (!put_value(writer, "ioctl", (uint32_t)word))
			put_hex(writer, (uint32_t)word);
		break;
	case ARGUMENT_CLONE_FLAGS:
		put_clone_flags(writer, (uint32_t)word);
		break;
	case ARGUMENT_PAGES:
		put_hex(writer, word * MMAP2_UNIT);
		break;
	case ARGUMENT_BITS:
		put_hex(writer, (uint32_t)word);
		break;
	case ARGUMENT_HEX:
		put_hex(writer, word);
		break;
	default:
		put_pointer(writer, word);
	}
}

/*
 * What goes before an argument, or NULL if the call does not use it. Those of clone() get labels,
 * since their order differs between architectures and any of them may be left out.
 */
static const char *label_of(const struct system_call *call, enum argument_type type)
{
	uint64_t flags = call->arguments[0];

	switch (type) {
	case ARGUMENT_UNUSED:
		return NULL;
	case ARGUMENT_PARENT_TID:
		return flags & (CLONE_PARENT_SETTID | CLONE_PIDFD) ? "parent_tid=" : NULL;
	case ARGUMENT_CHILD_TID:
		return flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID) ? "child_tid=" : NULL;
	case ARGUMENT_TLS:
		return flags & CLONE_SETTLS ? "tls=" : NULL;
	default:
		return "";
	}
}

const char *call_text_write(struct call_text *text, const struct system_call *call)
{
	const struct call_facts *facts = &call->kind->facts;
	struct argument_writer writer = { text, call, call->kind->book, NULL };

	text->letters.count = 0;
	put(&writer, "");
	for (size_t i = 0; i < facts->argument_count; i++) {
		struct call_argument argument = facts->arguments[i];

		if (argument.optional && writer.optional) {
			argument = call_read_argument(&writer.optional, writer.book);
			argument.place = facts->arguments[i].place;
		}

		const char *label = label_of(call, argument.type);

		if (!label)
			continue;
		put(&writer, i ? ", " : "");
		put(&writer, label);
		put_argument(&writer, &argument);
	}
	put(&writer, facts->is_cut ? ", ..." : "");
	for (size_t i = 0; call_has_unordered_paths(call) && i < 2; i++) {
		put(&writer, i ? " and " : " /* ");
		put_quoted(&writer, call->strings[i].text, strlen(call->strings[i].text), "\"\"");
		put(&writer, i ? ", in either order */" : "");
	}
	return text->letters.items;
}
