#include "device/features/hardware_trace/address_filter.h"

#include <elf.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "device/features/hardware_trace/aux_unit.h"
#include "device/kernel/binary.h"
#include "device/kernel/names.h"
#include "device/kernel/procfs.h"

#define WORD_SIZE 1024
#define SPACE " \t\r\n"

enum action {
	ACTION_FILTER,
	ACTION_START,
	ACTION_STOP,
	ACTION_TRACESTOP
};

struct filter_range {
	uint64_t start;
	uint64_t size;
};

/* Takes the next word, if `mark` comes before it; 0 for no mark. Gives "" otherwise. */
static char *take_word(const char **text, char mark, const char *ends, char *word)
{
	*word = '\0';
	*text += strspn(*text, SPACE);
	if (mark && **text != mark)
		return word;
	*text += mark != 0;
	*text += strspn(*text, SPACE);

	size_t length = strcspn(*text, ends);

	text_copy_part(word, WORD_SIZE, *text, length);
	*text += length;
	return word;
}

static bool find_in_kernel(const char *name, struct filter_range *range)
{
	struct line_reader reader;
	struct kallsyms_entry entry;

	*range = (struct filter_range){ 0 };
	if (!line_reader_open(&reader, procfs(), "kallsyms"))
		return false;
	for (char *line;
	     !range->size && (line = line_reader_next(&reader)) && kallsyms_parse(line, &entry);) {
		const char *rest = text_after(entry.name, name);

		if (range->start)
			range->size = entry.address - range->start;
		else if (rest && *rest <= '\t')
			range->start = entry.address;
	}
	line_reader_close(&reader);
	return range->size;
}

/* The kernel wants offsets in the file. */
static bool find_in_file(const struct binary *binary, const char *name, struct filter_range *range)
{
	struct binary_symbol symbol;
	struct elf_segment segment;

	if (text_equal(name, "*")) {
		*range = (struct filter_range){ 0, (uint64_t)lseek(binary->elf.fd, 0, SEEK_END) };
		return true;
	}
	if (!binary_find_symbols(binary, name, true, &symbol, 1) ||
	    !binary_segment(binary, symbol.address, PF_X, &segment))
		return false;
	*range = (struct filter_range){ (symbol.address & binary->arch->code_address_mask) -
						segment.address + segment.offset,
					symbol.size };
	return true;
}

/* `binary` is NULL for the kernel. Gives 1 for a symbol, 0 for a number, or -1. */
static int find(const struct binary *binary, const char *word, struct filter_range *range,
		struct error *err)
{
	range->size = 0;
	if (!parse_number(word, &range->start, err))
		return 0;
	if (binary ? find_in_file(binary, word, range) : find_in_kernel(word, range))
		return 1;
	return fail_usage(
		err,
		"--filter: %s has no function '%s'\nname its file, as in 'filter main @ ./app'",
		binary ? binary->path : "the kernel", word);
}

static int find_range(const struct binary *binary, const char *first, const char *last,
		      struct filter_range *range, struct error *err)
{
	struct filter_range end;
	int kind = find(binary, first, range, err);

	if (kind < 0 || !*last)
		return kind;
	kind = find(binary, last, &end, err);
	range->size = kind ? end.start + end.size - range->start : end.start;
	return kind;
}

static int translate_one(const char **text, char *out, size_t size, struct error *err)
{
	static const char actions[][8] = { "filter", "start", "stop", "stop" };
	char first[WORD_SIZE], last[WORD_SIZE], file[WORD_SIZE];
	int action = names_find("filter start stop tracestop", take_word(text, 0, SPACE, first));
	struct binary binary;
	struct filter_range range;

	take_word(text, 0, SPACE "/@,", first);
	take_word(text, '/', SPACE "@,", last);
	take_word(text, '@', SPACE ",", file);
	if (action < 0 || !*first)
		return fail_usage(err, "--filter: an address filter is not understood\n"
				       "write filter|start|stop|tracestop START [/ END] [@ FILE]");
	if (*file && binary_open(&binary, file, err) < 0)
		return -1;

	int status = find_range(*file ? &binary : NULL, first, last, &range, err);

	if (*file)
		binary_close(&binary);
	/* By themselves, these two are points. */
	if ((action == ACTION_START || action == ACTION_STOP) && !*last)
		range.size = 0;
	if (status >= 0)
		text_format(out, size, "%s 0x%" PRIx64 "/0x%" PRIx64 "%s%s,", actions[action],
			    range.start, range.size, *file ? "@" : "", *file ? binary.path : "");
	return status < 0 ? -1 : 0;
}

int address_filter_translate(struct event_spec *spec, char out[PATH_SIZE], struct error *err)
{

	unsigned most = (unsigned)aux_unit_number(spec, ".", "nr_addr_filters", 10);
	size_t length = 0;

	for (const char *text = spec->filter; *(text += strspn(text, SPACE ","));) {
		if (!most--)
			return fail_usage(err,
					  "--filter: too many ranges for %s\n"
					  "its nr_addr_filters in sysfs is the limit",
					  spec->pmu);
		if (translate_one(&text, out + length, PATH_SIZE - length, err))
			return -1;
		length = strlen(out);
	}
	out[length - (length > 0)] = '\0';
	spec->filter = length ? out : NULL;
	return 0;
}
