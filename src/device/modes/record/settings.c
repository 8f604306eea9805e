#include "device/modes/record/settings.h"

#include "device/modes/events.h"

#define MOST_OWN_FEATURES 2

/* A build lacks the features that it was not given, and those of other architectures. */
#define DECLARE(name) extern const struct feature name##_feature OPTIONAL;
#define DECLARE_WITH_FLAGS(name, title, member, at) DECLARE(name)
RECORDING_FEATURES(DECLARE_WITH_FLAGS, DECLARE, 0)

#define ROW_WITH_FLAGS(name, title, member, at) { &name##_feature, RECORDING_AT(at, member) },
#define PLAIN_ROW(name) { &name##_feature, 0 },

static const struct {
	const struct feature *feature;
	size_t settings; /* their offset */
} linked_features[] = { RECORDING_FEATURES(ROW_WITH_FLAGS, PLAIN_ROW, 0) };

_Static_assert(COUNT_OF(linked_features) + MOST_OWN_FEATURES <= MAX_FEATURES, "raise the limit");

struct recorder *recording_open(struct recording_settings *settings, const struct feature_use *own,
				size_t own_count, struct workload *workload,
				const struct notifier *notifier, struct error *err)
{
	struct recorder_setup setup = { .options = &settings->options,
					.catalog = &linked_events,
					.workload = workload,
					.notifier = notifier };

	for (; setup.feature_count < own_count; setup.feature_count++)
		setup.features[setup.feature_count] = own[setup.feature_count];
	for (size_t i = 0; i < COUNT_OF(linked_features); i++) {
		if (!linked_features[i].feature)
			continue;
		setup.features[setup.feature_count++] = (struct feature_use){
			.feature = linked_features[i].feature,
			.settings = (char *)settings + linked_features[i].settings,
		};
	}
	return recorder_open(&setup, err);
}
