/* The drain thread's part: it tells the store which files the samples touch. */
#include "device/features/embed/embed.h"

#include "device/features/embed/store.h"

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)plan;
	return ((const struct embed_settings *)settings)->asked;
}

static bool tell_store(void *context, uint16_t slot)
{
	drain_flush_by(context, 0); /* the file may soon be gone */
	return drain_post(context, &embed_feature, &slot, sizeof(slot));
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct unsampled *table = use->state;
	struct embed_store *store = use->writer_state;

	(void)err;
	table->touched = tell_store;
	table->context = drain;
	store->notifier = plan->notifier;
	for (size_t i = 0; i < plan->events.count; i++)
		store->all_code |= (plan->events.events[i].roles & ROLE_AUX) != 0;
	return 0;
}

/* After a checkpoint the mappings come again, and no file counts until a sample touches it. */
static void describe(void *state, struct drain *drain)
{
	struct unsampled *table = state;

	(void)drain;
	memset(table->sampled, 0, sizeof(table->sampled));
}

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	(void)drain;
	unsampled_see_record(state, record);
	return true;
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	(void)event;
	unsampled_see_sample(state, sample, drain_plan(drain)->arch);
	return true;
}

const struct option_spec embed_options[] = {
	{ "embed", 0, NULL, option_flag, offsetof(struct embed_settings, asked),
	  "add unwind tables and symbols, so that the file decodes without its programs" },
	{ 0 },
};

PACKED_FEATURE(embed, .stage = STAGE_STORE, .wanted = wanted) = {
	.sees_outer_stacks = true,
	.memory = { sizeof(struct unsampled), sizeof(struct embed_store) },
	.start = start,
	.describe = describe,
	.see_record = see_record,
	.see_sample = see_sample,
	.receive = embed_store_receive,
	.forget = embed_store_forget,
	.supplement = embed_store_supplement,
};
