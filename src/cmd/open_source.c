#include "cmd/open_source.h"

#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "cmd/command.h"
#include "cmd/host_readers.h"
#include "device/modes/keep/reader.h"
#include "read/recording.h"

#define HEAD_SIZE 16

static struct source *open_on_host(struct input *file, struct error *err)
{
	struct input *input = host_readers.decompress(file);

	if (host_readers.perf_data->recognizes(input_peek(input, HEAD_SIZE)))
		return host_readers.perf_data->open(input, &command_notifier, err);
	return recording_source_open(input, &host_readers.filters, &command_notifier, err);
}

static struct source *open_on_device(struct input *input, struct error *err)
{
	struct bytes head = input_peek(input, HEAD_SIZE);

	if (head.size >= 8 && memcmp(head.data, "PERFILE2", 8) == 0) {
		fail(err, "%s is a perf.data file, and this is a device build\nread it on a host",
		     input->name);
		input_close(input);
		return NULL;
	}
	return recording_source_open(input, NULL, &command_notifier, err);
}

struct source *open_source(const char *name, struct error *err)
{
	const char *kept = text_after(name, "keep:");

	if (kept)
		return keep_source_open(kept, &command_notifier, err);
	if (text_equal(name, "-") && isatty(STDIN_FILENO)) {
		fail_usage(err,
			   "standard input is a terminal\npipe a recording in, or name a file");
		return NULL;
	}

	struct input *input =
		has_host_readers ? host_readers.open(name, err) : input_open(name, err);

	if (!input)
		return NULL;
	return has_host_readers ? open_on_host(input, err) : open_on_device(input, err);
}

bool source_check_whole(const struct source *source, const char *name, bool ended)
{
	if (text_equal(name, "-"))
		name = "standard input";
	if (source->damaged_bytes)
		notify(&command_notifier,
		       "warning: %s is damaged in %s; all that could be read was used\n"
		       "copy it again, as binary, if the original is still there",
		       name, format_size(source->damaged_bytes).text);
	if (!ended)
		notify(&command_notifier,
		       "warning: %s is cut short; it was read as far as it goes\n"
		       "its recorder was killed or is still running, or the copy is incomplete",
		       name);
	return ended && !source->damaged_bytes;
}
