#include "cmd/host/via/recording_copy.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/storage.h"
#include "base/text.h"
#include "cmd/open_source.h"
#include "cmd/record.h"
#include "format/container/chunk.h"

/* A recorder whose command cannot start writes less than this, and ends at once. */
#define SIZE_OF_A_START KIB
#define TIME_OF_A_START (SECOND / 2)

static bool continues_magic(const struct recording_copy *copy, struct bytes data)
{
	return copy->size >= RECORDING_MAGIC_SIZE ||
	       !memcmp(data.data, &RECORDING_MAGIC[copy->size],
		       min_size(data.size, RECORDING_MAGIC_SIZE - (size_t)copy->size));
}

static int take(struct receiver *receiver, struct bytes data, struct error *err)
{
	struct recording_copy *copy = CONTAINER_OF(receiver, struct recording_copy, receiver);
	struct destination *destination = &copy->file.destination;

	if (!continues_magic(copy, data))
		return fail(err, "what the board sends is no recording\n"
				 "check that the connection passes all bytes on unchanged");
	if (copy->max_size && copy->size + data.size > copy->max_size)
		return fail(err, "the board sends more than --max-size allows\n"
				 "check what else writes to the connection");
	if (!copy->size)
		copy->first_time = clock_now();
	copy->size += data.size;
	if (copy->stopped)
		return 0;
	copy->file.commit_asked =
		copy->size >= SIZE_OF_A_START && clock_now() - copy->first_time >= TIME_OF_A_START;
	copy->stopped = destination->chunks.write(&destination->chunks, data, &copy->failure) < 0 ||
			destination->idle(destination, &copy->failure) < 0;
	if (copy->stopped && !copy->has_command)
		connection_stop_run(copy->connection);
	return 0;
}

int recording_copy_open(struct recording_copy *copy, const char *name, uint64_t max_size,
			struct error *err)
{
	copy->receiver.take = take;
	copy->name = name;
	copy->max_size = max_size;
	if (file_destination_open(&copy->file, AT_FDCWD, name, false, err) < 0)
		return -1;
	if (copy->file.provisional)
		storage_warn_if_exposed(&command_notifier, copy->file.fd, name);
	text_format(copy->readable_path, sizeof(copy->readable_path), "/proc/self/fd/%d",
		    copy->file.fd);
	return 0;
}

/* What cannot be read is told by whichever command reads it next. */
static void summarize(struct recording_copy *copy)
{
	const struct perf_event_header *record;
	struct error ignored;
	struct source *source = open_source(copy->readable_path, &ignored);

	if (!source)
		return;
	while (source->next(source, &record, &ignored) > 0)
		summary_see(&copy->summary, record);
	source->close(source);
}

/* As on the board, these end a recording and are no failure. */
static bool is_limit(int number)
{
	return number == ENOSPC || number == EDQUOT || number == EFBIG || number == EPIPE;
}

int recording_copy_finish(struct recording_copy *copy, struct error *err)
{
	if (copy->file.regular && copy->size >= RECORDING_PREAMBLE_SIZE)
		summarize(copy);

	const char *reason = copy->summary.end_reason;
	bool began = copy->size >= SIZE_OF_A_START && !(reason && text_equal(reason, END_NO_START));

	if (began && file_destination_commit(&copy->file, err) < 0)
		return -1;
	if (copy->stopped && !is_limit(copy->failure.number)) {
		*err = copy->failure;
		return -1;
	}
	if (copy->stopped)
		notify(&command_notifier, "stopped early: %s", copy->failure.text);
	else if (began && copy->file.regular && !reason)
		notify(&command_notifier,
		       "warning: %s is cut short\nunless the connection broke, the board's "
		       "recorder was "
		       "killed; if memory ran out there, lower --memory",
		       copy->file.path);
	return began;
}

void recording_copy_say_summary(const struct recording_copy *copy)
{
	const struct summary *summary = &copy->summary;
	struct record_outcome outcome = {
		.end_reason = summary->end_reason ? summary->end_reason : "",
		.totals = { .samples = summary->samples - summary->samples_of_readings +
				       summary->readings,
			    .bytes = copy->file.size },
		.throttles = summary->throttles,
		.size_limit = copy->max_size,
	};

	memcpy(outcome.totals.lost, summary->lost, sizeof(summary->lost));
	record_say_summary(&outcome, copy->name);
}

int recording_copy_close(struct recording_copy *copy, struct error *err)
{
	summary_free(&copy->summary);
	return file_destination_close(&copy->file, err);
}
