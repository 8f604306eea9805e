#include "read/opening.h"

#include "format/container/armor.h"
#include "format/container/chunk.h"

/* Enough for a chunk's header, and for a line of armor even in a log with two bytes a letter. */
#define LOOK_AHEAD (2 * (ARMOR_LINE_DIGITS + 2))

/* What can mark the start of a recording. */
enum start {
	START_NONE,
	START_PREAMBLE,
	START_CHUNK,	     /* the preamble is damaged or missing */
	START_ARMOR,	     /* a line of a console log */
	START_RETURNS_ADDED, /* a preamble with CR put before each LF */
	START_MANGLED,	     /* a preamble after any other text-mode conversion */
};

static bool starts_with(struct bytes data, const char *text)
{
	size_t size = strlen(text);

	return data.size >= size && memcmp(data.data, text, size) == 0;
}

const char *opening_packer(struct bytes head)
{
	static const char packers[][2][6] = {
		{ "\x1f\x8b", "gzip" }, { "\x28\xb5\x2f\xfd", "zstd" },
		{ "\3757zXZ", "xz" },	{ "BZh", "bzip2" },
		{ "PK\3\4", "zip" },
	};

	for (size_t i = 0; i < COUNT_OF(packers); i++) {
		if (starts_with(head, packers[i][0]))
			return packers[i][1];
	}
	return NULL;
}

/* The format version of the preamble that `data` starts with, or 0 if there is no whole one. */
static unsigned version_at(struct bytes data)
{
	struct cursor in = cursor_little(data.data, data.size);

	cursor_take(&in, RECORDING_MAGIC_SIZE);

	unsigned version = cursor_u16(&in);

	return starts_with(data, RECORDING_MAGIC) && (version ^ cursor_u16(&in)) == UINT16_MAX
		       ? version
		       : 0;
}

/*
 * Tells a text-mode conversion from damage: a conversion changes both line ends in the magic, or
 * moves the first chunk by adding or dropping bytes.
 */
static bool is_mangled(struct bytes data)
{
	const size_t rest = RECORDING_PREAMBLE_SIZE - 1;

	return data.size > rest + CHUNK_SYNC_SIZE && starts_with(data, "PFL") &&
	       memchr(data.data, '\x1a', rest) &&
	       (!memchr(data.data, '\n', rest) ||
		memcmp(data.data + rest, CHUNK_SYNC, CHUNK_SYNC_SIZE) != 0);
}

static enum start start_at(struct bytes data, const struct opening_filters *filters)
{
	struct chunk chunk;

	if (version_at(data))
		return START_PREAMBLE;
	if (data.size >= CHUNK_HEADER_SIZE && chunk_parse_header(data.data, &chunk))
		return START_CHUNK;
	if (filters && filters->console_log_starts(data))
		return START_ARMOR;
	if (starts_with(data, "\x89PFL\r\r\n\x1a\r\n"))
		return START_RETURNS_ADDED;
	return is_mangled(data) ? START_MANGLED : START_NONE;
}

static bool may_start_with(char byte)
{
	return byte == RECORDING_MAGIC[0] || byte == RECORDING_MAGIC[1] || byte == CHUNK_SYNC[0] ||
	       byte == ARMOR_OPEN;
}

static enum start skip_noise(struct input *input, const struct opening_filters *filters)
{
	while (input->position < NOISE_LIMIT) {
		/* A live recorder may have written only the preamble: do not wait for more. */
		struct bytes data = input_peek(input, RECORDING_PREAMBLE_SIZE);

		if (!version_at(data))
			data = input_peek(input, LOOK_AHEAD);
		if (!data.size)
			break;

		enum start start = start_at(
			(struct bytes){ data.data, min_size(data.size, LOOK_AHEAD) }, filters);
		size_t skipped = 1;

		if (start)
			return start;
		while (skipped < data.size && !may_start_with((char)data.data[skipped]))
			skipped++;
		input_skip(input, skipped);
	}
	return START_NONE;
}

static int check_head(struct input *input, struct error *err)
{
	struct bytes head = input_peek(input, RECORDING_PREAMBLE_SIZE);
	const char *packer = opening_packer(head);

	if (input->error_number)
		return fail_errno(err, input->error_number, "cannot read %s", input->name);
	if (packer)
		return fail(err, "%s is compressed with %s\nunpack it first", input->name, packer);
	if (head.size < RECORDING_PREAMBLE_SIZE &&
	    memcmp(head.data, RECORDING_MAGIC, min_size(head.size, RECORDING_MAGIC_SIZE)) == 0)
		return fail(err, "%s is %s\ncopy or record it again", input->name,
			    head.size ? "cut short within its first bytes" : "empty");
	return 0;
}

static int enter(struct input *input, enum start start, bool reads_logs, struct preamble *preamble,
		 struct error *err)
{
	unsigned version = version_at(input_peek(input, RECORDING_PREAMBLE_SIZE));

	*preamble = (struct preamble){ .version = version ? version : RECORDING_VERSION };
	if (start == START_CHUNK) {
		preamble->damaged_bytes = max_u64(input->position, RECORDING_PREAMBLE_SIZE);
		return 0;
	}
	if (version > RECORDING_VERSION)
		return fail(err,
			    "%s has format version %u, and this perflet reads up to %d\n"
			    "use a newer perflet",
			    input->name, version, RECORDING_VERSION);
	if (version)
		return input_skip(input, RECORDING_PREAMBLE_SIZE) ? 0 : -1;
	if (start)
		return fail(err,
			    "%s is a recording that a text-mode transfer has changed\n"
			    "copy it again as binary, or record with --armor",
			    input->name);
	return fail(err, "%s is not a recording\n%smake one with 'perflet record'", input->name,
		    reads_logs ? "" : "read a console log on a host, or ");
}

struct input *opening_find(struct input *input, const struct opening_filters *filters,
			   struct preamble *preamble, const struct notifier *notifier,
			   struct error *err)
{
	if (check_head(input, err) == 0) {
		enum start start = skip_noise(input, filters);

		if (start == START_ARMOR) {
			/* Earlier lines of armor may be too damaged to be noticed here, and yet be
			 * mended. */
			if (input_can_rewind(input))
				input_rewind(input);
			input = filters->console_log_open(input);
			start = skip_noise(input, filters);
		} else if (start == START_RETURNS_ADDED && filters) {
			notify(notifier,
			       "%s went through a terminal or a text-mode transfer; "
			       "its line ends are put back",
			       input->name);
			input = filters->line_ends_open(input);
			start = skip_noise(input, filters);
		}
		if (enter(input, start, filters != NULL, preamble, err) == 0)
			return input;
	}
	input_close(input);
	return NULL;
}
