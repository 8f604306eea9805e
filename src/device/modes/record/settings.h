/* The features that every mode records with, and all that their flags and the core's can say. */
#ifndef DEVICE_MODES_RECORD_SETTINGS_H
#define DEVICE_MODES_RECORD_SETTINGS_H

#include "device/features/clock_shift/clock_shift.h"
#include "device/features/comm/comm.h"
#include "device/features/compat_pc/compat_pc.h"
#include "device/features/deep_stacks/deep_stacks.h"
#include "device/features/embed/embed.h"
#include "device/features/events/events.h"
#include "device/features/fetch/fetch.h"
#include "device/features/hardware_trace/hardware_trace.h"
#include "device/features/jit/jit.h"
#include "device/features/kernel_symbols/kernel_symbols.h"
#include "device/features/module_ids/module_ids.h"
#include "device/features/precise/precise.h"
#include "device/features/privileged_exec/privileged_exec.h"
#include "device/features/probes/probes.h"
#include "device/features/rate/rate.h"
#include "device/features/sched/sched.h"
#include "device/features/scrub/scrub.h"
#include "device/features/sieve/sieve.h"
#include "device/features/silence/silence.h"
#include "device/features/sleepers/sleepers.h"
#include "device/features/syscalls/syscalls.h"
#include "device/features/vdso/vdso.h"
#include "device/features/waits/waits.h"
#include "device/recorder/recorder.h"

/* All zeros gives the defaults. */
struct recording_settings {
	struct record_options options;
	struct comm_settings comm;
	struct syscalls_settings syscalls;
	struct waits_settings waits;
	struct sched_settings sched;
	struct rate_settings rate;
	struct embed_settings embed;
	struct scrub_settings scrub;
	struct sieve_settings sieve;
	struct hardware_trace_settings hardware_trace;
};

/*
 * The table of features, in the order that samples pass through them: those that drop samples come
 * first, and deep_stacks after the sieve, which it relies on.
 * One with flags has its heading in --help, and its settings.
 */
/* clang-format off */
#define RECORDING_FEATURES(WITH_FLAGS, PLAIN, at)                                                  \
	PLAIN(privileged_exec)                                                                     \
	PLAIN(precise)                                                                             \
	WITH_FLAGS(comm, "Programs by name or user", comm, at)                                             \
	WITH_FLAGS(syscalls, "Tracing", syscalls, at)                                              \
	WITH_FLAGS(waits, "Tracing", waits, at)                                                    \
	WITH_FLAGS(sched, "Tracing", sched, at)                                                    \
	WITH_FLAGS(fetch, "Tracing", options.events, at)                                           \
	WITH_FLAGS(hardware_trace, "Hardware trace", hardware_trace, at)                           \
	PLAIN(compat_pc)                                                                           \
	PLAIN(events)                                                                              \
	PLAIN(probes)                                                                              \
	PLAIN(sleepers)                                                                            \
	WITH_FLAGS(rate, "What is stored", rate, at)                                               \
	PLAIN(module_ids)                                                                          \
	PLAIN(vdso)                                                                                \
	PLAIN(jit)                                                                                 \
	PLAIN(kernel_symbols)                                                                      \
	PLAIN(clock_shift)                                                                         \
	PLAIN(silence)                                                                             \
	WITH_FLAGS(embed, "What is stored", embed, at)                                             \
	WITH_FLAGS(scrub, "What is stored", scrub, at)                                             \
	WITH_FLAGS(sieve, "What is stored", sieve, at)                                             \
	PLAIN(deep_stacks)

#define RECORDING_AT(at, member) ((at) + offsetof(struct recording_settings, member))
#define FEATURE_GROUP(name, title, member, at) , { title, name##_options, RECORDING_AT(at, member) }
#define NO_FEATURE_GROUP(name)

/* Entries for a command's option groups, given the offset of its struct recording_settings. */
#define RECORD_OPTION_GROUPS(at)                                                                   \
	{ "What to record", target_option_specs, RECORDING_AT(at, options.target) },               \
	{ "Samples", record_event_options, RECORDING_AT(at, options) },                            \
	{ "Limits", record_limit_options, RECORDING_AT(at, options) }                              \
	RECORDING_FEATURES(FEATURE_GROUP, NO_FEATURE_GROUP, at)
/* clang-format on */

/*
 * recorder_open() with these settings and all linked features. A mode's own features, of which
 * there are `own_count`, come first in their stages.
 */
struct recorder *recording_open(struct recording_settings *settings, const struct feature_use *own,
				size_t own_count, struct workload *workload,
				const struct notifier *notifier, struct error *err);

#endif
