/*
 * What a feature may do on the drain thread. Only hooks that run there get a `struct drain`.
 *
 * The rings fill while a hook runs, so none of these waits for storage, except where it says that
 * it waits for room in the writer's queue. Such a wait obeys signals and --duration.
 */
#ifndef DEVICE_RECORDER_DRAIN_H
#define DEVICE_RECORDER_DRAIN_H

#include "device/recorder/event_plan.h"
#include "device/samplers/perf/perf_sampler.h"

struct drain;
struct feature;

const struct event_plan *drain_plan(const struct drain *drain);

/* For a feature that works on the perf events themselves. NULL with the ptrace sampler. */
struct perf_sampler *drain_perf_sampler(const struct drain *drain);

/* Both are on the events' clock: now, as nearly as that is known, and the newest record's time. */
uint64_t drain_now(const struct drain *drain);
uint64_t drain_newest_time(const struct drain *drain);

/* Records. */

/* Room to build one in. Any call that takes a `struct drain` to change may overwrite it. */
struct record_buffer *drain_buffer(const struct drain *drain);

/* Whose a record of the kernel's is, and when it was. False if it is malformed. */
bool drain_record_origin(const struct drain *drain, const struct perf_event_header *record,
			 struct record_origin *origin);

/* Builds a mapping's record, as if the tracking event had made it at `time`. */
const struct perf_event_header *
drain_build_mapping(const struct drain *drain, const struct mmap_record *mapping, uint64_t time);

/*
 * Puts a record, and waits for room if it must. The features see those of the kernel's kinds first,
 * and may cancel them: it then returns false, as it does for NULL.
 */
bool drain_put(struct drain *drain, const struct perf_event_header *record);
void drain_put_property(struct drain *drain, const char *key, const char *value);

/* Puts the CPU time that the recorder has used, unless nothing was put since it last did. */
void drain_tell_cpu_time(struct drain *drain);

/* Takes records as drain_put() does, and never fails. */
struct sink *drain_sink(struct drain *drain);

/* For data that can wait where it is: puts it only while the queue is less than half full. */
bool drain_try_put(struct drain *drain, const struct perf_event_header *record);

/*
 * Shows the features that ask for it a copy of a sample whose dump is another part of its stack,
 * since those words need code too. They get it as a sample of the tracking event.
 */
void drain_show_outer_stack(struct drain *drain, struct sample *copy);

/*
 * Passes a sample through the features and into the stream, as one from a sampler is. A dump that
 * makes it too large is shortened. If it cannot be stored, it is counted as lost.
 */
void drain_offer_sample(struct drain *drain, uint32_t event, struct sample *sample);

/* The same from STAGE_STORE on, for a sample that has been selected. */
void drain_store_sample(struct drain *drain, uint32_t event, struct sample *sample);

/*
 * From now on keeps at most one sample in `stride`, of the events that can be thinned, with true
 * periods. The others count as no loss. Returns how many samples such events have given so far.
 */
uint64_t drain_thin(struct drain *drain, uint32_t stride);

void drain_count_loss(struct drain *drain, enum loss_cause cause, uint64_t count);
uint64_t drain_loss_count(const struct drain *drain); /* of all causes, from the start */

/* Whether task or mapping records have been lost, and /proc has not been read since. */
bool drain_lacks_task_records(const struct drain *drain);

/* Has the name of a kernel address, such as a lock's, carried in the recording. */
void drain_name_kernel_address(struct drain *drain, uint64_t address);

/* Takes what the rings hold now, unless it is called for a record that is being taken. */
void drain_take_records(struct drain *drain);

/* Tasks, from /proc. */

uint32_t drain_own_pid(const struct drain *drain);

/* Whether a process is the target or descends from it, as /proc tells. The recorder is not. */
bool drain_records_process(const struct drain *drain, int pid);

/* As drain_put(), for a part of a process's description. False once no more parts are wanted. */
bool drain_put_description(struct drain *drain, const struct perf_event_header *record);

/* The threads and executable mappings of every process that is being recorded, or of one. */
void drain_describe_tasks(struct drain *drain);
void drain_describe_process(struct drain *drain, int pid);

/* The same for a process that is not being recorded: no feature can cancel its records. */
void drain_describe_outsider(struct drain *drain, int pid);

/* One thread, dated `time`. */
void drain_describe_thread(struct drain *drain, int pid, int tid, uint64_t time);

/*
 * Calls `visit` for each executable mapping of a process, until that gives false. They are read
 * through the thread `tid`: false if that shows none. Where a file's data follows code that may be
 * a copy, it visits that too: the code may be the file's, moved onto huge pages.
 */
typedef bool mapping_visitor(void *context, struct drain *drain, const struct mmap_record *mapping);
bool drain_visit_mappings(struct drain *drain, int pid, int tid, mapping_visitor *visit,
			  void *context);

/*
 * For a target with `expected_threads`: opens the events on one more process and its descendants,
 * and describes them. With `alone`, the events of all earlier ones are closed first.
 */
void drain_attach_process(struct drain *drain, int pid, bool alone);

/* The writer thread. */

/*
 * Sends up to FEED_MESSAGE_LIMIT bytes to the feature's receive(). They arrive in order with
 * checkpoints, and before any batch that holds a record put after this call. Returns false when
 * there is no room now. The writer looks at its queue at the next tick, or once it is woken.
 */
bool drain_post(struct drain *drain, const struct feature *feature, const void *message,
		size_t size);
void drain_wake_writer(struct drain *drain);

/* Where the recording's bytes are. Counts from the start may wrap. */
struct output_progress {
	size_t open;		   /* in the batch that is being filled */
	size_t queued;		   /* in batches that the writer has not finished */
	size_t written;		   /* from the start, as the destination took them */
	size_t supplements;	   /* the part of `written` that supplements took */
	size_t recent_supplements; /* the part of those since the last checkpoint */
	uint64_t puts;		   /* records and samples from the start */
	bool untold_losses;	   /* some losses are not in the stream yet */
	bool armored;		   /* the destination takes text, which is larger */
};

struct output_progress drain_progress(const struct drain *drain);

/* Hands the open batch to the writer. Returns false when there is no room for it now. */
bool drain_flush(struct drain *drain);

/* Flushes, and waits until the writer has written all, or for `longest` nanoseconds. */
void drain_wait_for_writer(struct drain *drain, uint64_t longest);

/* Waits a moment for the writer to make room. */
void drain_pause(struct drain *drain);

/* Requests to the loop. Times are those of clock_now(), and 0 means after this pass. */

void drain_flush_by(struct drain *drain, uint64_t time);
void drain_wake_by(struct drain *drain, uint64_t time); /* it lasts until the next pass */

/* Makes input on `fd` wake the drain thread. Call it from start(). */
void drain_watch(struct drain *drain, int fd);

/*
 * While this is set, readers are not told that a round is over. They then hold the samples back, so
 * a record that is put later can still be dated before them.
 */
void drain_hold_rounds(struct drain *drain, bool held);

/*
 * Starts a checkpoint, and describes all but the tasks again. A new segment starts after this pass,
 * so describe the tasks at once. Returns false when there is no room now.
 */
bool drain_checkpoint(struct drain *drain);

/*
 * Fires a trigger: every feature saves what it holds of this moment. A keeper puts the record and
 * saves a snapshot that leads with it, and bounds the rate of both, so call this for every hit.
 * It fills in `realtime`, and `time` and `kind` if they are 0.
 * The text `event` must outlast the recording.
 */
void drain_trigger(struct drain *drain, const struct trigger_record *trigger);

/* Whether some of what a trigger has asked for is not in the stream yet. */
bool drain_snapshot_is_pending(const struct drain *drain);

/* Ends the recording. `reason` is one of the END_ texts. The events are disabled at once. */
void drain_stop(struct drain *drain, const char *reason);
bool drain_has_stopped(const struct drain *drain);

/* Whether the events have been enabled, if only for a moment. */
bool drain_has_sampled(const struct drain *drain);

#endif
