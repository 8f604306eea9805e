#include "device/recorder/recorder.h"

extern const struct feature comm_feature, syscalls_feature, waits_feature, keeper_feature;
extern const struct feature module_ids_feature, vdso_feature, kernel_symbols_feature;
extern const struct feature fetch_feature, aux_feature, rate_feature, jit_feature, embed_feature,
	scrub_feature;

/* Samples pass through them in this order, so those that drop come first and scrubbing last. */
static const struct feature *const feature_table[] = {
	&comm_feature,	&syscalls_feature, &waits_feature,	    &fetch_feature,
	&aux_feature,	&keeper_feature,   &rate_feature,	    &module_ids_feature,
	&vdso_feature,	&jit_feature,	   &kernel_symbols_feature, &embed_feature,
	&scrub_feature,
};

_Static_assert(COUNT_OF(feature_table) < MAX_FEATURES, "with room for the owner's");

static void consider(struct recorder *recorder, const struct feature *feature)
{
	if (feature && (!feature->wanted || feature->wanted(recorder)))
		recorder->features.items[recorder->features.count++].feature = feature;
}

void features_choose(struct recorder *recorder)
{
	consider(recorder, recorder->options->owner_feature);
	for (size_t i = 0; i < COUNT_OF(feature_table); i++)
		consider(recorder, feature_table[i]);
}

size_t feature_memory(const struct recorder *recorder, const struct feature *feature)
{
	return feature->state_size + (feature->state_extra ? feature->state_extra(recorder) : 0);
}

void *feature_state(const struct recorder *recorder, const struct feature *feature)
{
	for (size_t i = 0; i < recorder->features.count; i++) {
		if (recorder->features.items[i].feature == feature)
			return recorder->features.items[i].state;
	}
	return NULL;
}

bool features_see_record(struct recorder *recorder, const struct perf_event_header *record)
{
	FOR_EACH_FEATURE(active, recorder, see_record) {
		if (!active->feature->see_record(recorder, active->state, record))
			return false;
	}
	return true;
}
