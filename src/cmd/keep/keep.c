#include "cmd/keep/keep.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/storage.h"
#include "base/text.h"
#include "device/kernel/names.h"
#include "device/kernel/signals.h"
#include "device/modes/keep/control.h"
#include "device/modes/keep/reader.h"
#include "device/output/file_destination.h"

#define AT(member) offsetof(struct keep_settings, member)

/* In the order of ACTIONS. */
enum action {
	START,
	LIST,
	READ,
	STOP,
	REMOVE
};

#define ACTIONS "start list read stop remove"

struct copy {
	struct chunk_sink chunks;
	struct file_destination file;
};

/* The file gets its name at the first write, when the event is known to be readable. */
static int write_copy(struct chunk_sink *sink, struct bytes chunk, struct error *err)
{
	struct file_destination *file = &CONTAINER_OF(sink, struct copy, chunks)->file;

	if (file_destination_commit(file, err) < 0)
		return -1;
	return file->destination.chunks.write(&file->destination.chunks, chunk, err);
}

static int read_event(const struct keep_settings *settings, struct kept *kept, struct error *err)
{
	const char *output = settings->output ? settings->output : "-";
	struct copy copy = { .chunks.write = write_copy };
	int signal_fd = -1;
	struct error ignored;

	if (path_is_standard_output(output) && isatty(STDOUT_FILENO))
		return fail_usage(err,
				  "standard output is a terminal, and a recording is binary\n"
				  "give -o FILE, or see it with: perflet script keep:%s",
				  kept->name);
	if ((settings->follow && (signal_fd = signals_catch(err)) < 0) ||
	    file_destination_open(&copy.file, AT_FDCWD, output, false, err) < 0)
		return -1;
	if (copy.file.provisional)
		storage_warn_if_exposed(&command_notifier, copy.file.fd, output);
	if (kept_read(kept, &copy.chunks, signal_fd, &command_notifier, err) == 0)
		return file_destination_close(&copy.file, err);
	file_destination_close(&copy.file, &ignored);
	return err->number == EPIPE ? STATUS_DONE : -1;
}

static bool is_unset(const void *settings, size_t from, size_t to)
{
	while (from < to && !((const uint8_t *)settings)[from])
		from++;
	return from == to;
}

static bool options_suit(const struct keep_settings *settings, int action)
{
	return (action == START || is_unset(settings, 0, AT(json))) &&
	       (action == LIST || !settings->json) &&
	       (action == READ || (!settings->follow && !settings->output));
}

PACKED_RUN(keep_run)(void *context, const struct operands *operands, struct error *err)
{
	struct keep_settings *settings = context;
	char **words = operands->words;
	int action = operands->count ? names_find(ACTIONS, words[0]) : -1;
	size_t wanted = action == LIST ? 1 : 2;
	struct kept kept;

	if (action < 0)
		return fail_usage(err, "keep needs an action: start, list, read, stop or remove");
	if (operands->count < wanted || (operands->command && operands->command < words + wanted))
		return fail_usage(err, "keep %s needs a NAME", words[0]);
	if (action != START && operands->count > wanted)
		return fail_usage(err, "unexpected '%s'", words[wanted]);
	if (!options_suit(settings, action))
		return fail_usage(err,
				  "an option does not suit keep %s\n--json is for list, -o and "
				  "--follow for read, and the rest for start",
				  words[0]);
	if (action == LIST)
		return keep_list(settings->json, err);

	const char *name = text_after(words[1], "keep:") ? strchr(words[1], ':') + 1 : words[1];

	if (action == START)
		return keep_start(settings, name, words[2] ? words + 2 : NULL, err);

	int status = kept_open(&kept, name, err);

	if (status == 0)
		status = action == READ	  ? read_event(settings, &kept, err)
			 : action == STOP ? kept_stop(&kept, err)
					  : kept_remove(&kept, err);
	kept_close(&kept);
	return status;
}

static int parse_ring_size(void *field, const char *text, struct error *err)
{
	const uint64_t *size = field;

	if (option_size(field, text, err) < 0)
		return -1;
	if (*size >= KEPT_RING_LEAST_SIZE && *size <= KEPT_RING_MOST_SIZE)
		return 0;
	return fail_usage(err, "a ring has from 32 KiB to 1 GiB\ngive a unit, as in 8M");
}

static int parse_trigger(void *field, const char *text, struct error *err)
{
	struct recording_settings *settings = field;
	struct event_arguments *arguments = &settings->options.events;

	if (text_after(text, TRIGGER_DELAY ":"))
		return sched_set_trigger(&settings->sched, text + sizeof(TRIGGER_DELAY), err);
	if (text_equal(text, TRIGGER_DELAY))
		return fail_usage(err, "a delay needs a length\ngive one as in delay:2ms");
	if (record_option_event(arguments, text, err) < 0)
		return -1;
	arguments->items[arguments->count - 1].use = USE_WATCHED;
	return 0;
}

static int parse_snapshots(void *field, const char *text, struct error *err)
{
	struct snapshot_options *options = field;

	options->limited = true;
	if (option_number(&options->limit, text, err) < 0)
		return -1;
	return options->limit <= MAX_SNAPSHOTS ? 0 : fail_usage(err, "at most %d", MAX_SNAPSHOTS);
}

static const struct option_spec start_options[] = {
	{ "size", 0, "SIZE", parse_ring_size, AT(keep.size), "of the ring (default: 4M)" },
	{ "sync", 0, "TIME", option_duration, AT(keep.sync),
	  "how often to sync the ring to storage (default: 5)" },
	{ "foreground", 0, NULL, option_flag, AT(foreground), "stay, as a service does" },
	{ "kernel", 0, NULL, option_flag, AT(kernel), "keep tracepoints with no process" },
	{ "machine-checks", 0, NULL, option_flag, AT(machine_checks),
	  "keep mce:mce_record and the ras: events" },
	{ "trigger", 0, "EVENT", parse_trigger, AT(record),
	  "save a snapshot at this event, or at 'oom', 'crash' or 'delay:TIME'" },
	{ "snapshots", 0, "N", parse_snapshots, AT(keep.snapshots),
	  "keep N: the first, the newest and those that differ (default: 8)" },
	{ "snapshot-dir", 0, "DIR", option_text, AT(keep.snapshots.folder),
	  "where to save NAME.1.data and so on (default: beside the ring)" },
	{ 0 },
};

static const struct option_spec other_options[] = {
	{ "json", 0, NULL, option_flag, AT(json), "list as JSON" },
	{ "output", 'o', "FILE", option_text, AT(output),
	  "where to read to (default: standard output)" },
	{ "follow", 'f', NULL, option_flag, AT(follow), "read on until the event ends, or Ctrl-C" },
	{ 0 },
};

static const struct option_group option_groups[] = {
	{ "To list and read", other_options, 0 },
	{ "To start", start_options, 0 },
	RECORD_OPTION_GROUPS(AT(record)),
	{ 0 },
};

const struct command keep_command = {
	.name = "keep",
	.summary = "keep an event running, as a flight recorder",
	.usage = "start NAME [OPTIONS] [-- COMMAND...]\nlist [--json]\n"
		 "read NAME [--follow] [-o FILE]\nstop NAME\nremove NAME",
	.description =
		"Keeps an event's newest samples in a ring under PERFLET_RUN_DIR (default:\n"
		"/run/perflet), which other commands read as keep:NAME. It samples at 99 Hz, and\n"
		"all CPUs unless given a target. A trigger, SIGUSR2 or the target's exit saves a\n"
		"snapshot.\n"
		"\n"
		"  perflet keep start app -p \"$(pidof app)\" --trigger crash\n"
		"  perflet report keep:app\n",
	.options = option_groups,
	.settings_size = sizeof(struct keep_settings),
	.run = keep_run_unpacking,
};
