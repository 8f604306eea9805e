#include "device/modes/record/record.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "device/kernel/signals.h"
#include "device/output/file_destination.h"

static int run(const struct record_job *job, struct recorder *recorder,
	       struct file_destination *file, struct error *err)
{
	struct record_outcome outcome;

	if (recorder_start(recorder, &file->destination, err) < 0 ||
	    recorder_start_workload(recorder, err) < 0)
		return -1;
	/* The writer thread names the file: a rename can wait for storage, and the rings are
	 * filling. */
	file->commit_asked = true;
	recorder_run(recorder);

	int status = recorder_finish(recorder, &outcome, err);

	if (file->provisional) {
		*err = *outcome.stop;
		return -1;
	}
	if (job->summarize)
		job->summarize(&outcome, file->regular ? job->output : NULL);
	return status;
}

static bool is_fifo(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

int record_to_file(struct record_job *job, struct error *err)
{
	struct recorder *recorder =
		recording_open(job->settings, NULL, 0, job->workload, job->notifier, err);
	struct file_destination file;
	struct error closing;

	job->signal_fd = recorder ? recorder_signal_fd(recorder) : -1;
	if (!recorder)
		return -1;
	/* Opening a FIFO waits for its reader. */
	signals_end_waiting(is_fifo(job->output) ? 0 : -1);

	int status = file_destination_open(&file, AT_FDCWD, job->output, job->armor, err);

	signals_end_waiting(-1);
	if (status < 0) {
		recorder_close(recorder);
		return -1;
	}
	status = run(job, recorder, &file, err);
	recorder_close(recorder);
	return file_destination_close(&file, status < 0 ? &closing : err) < 0 ? -1 : status;
}
