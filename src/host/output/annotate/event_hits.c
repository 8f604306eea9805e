#include "host/output/annotate/event_hits.h"

#include "base/text.h"
#include "host/output/common/labels.h"

struct named_hits *event_hits_find(const struct event_hits *events, const char *name)
{
	for (size_t i = 0; i < events->list.count; i++) {
		if (text_equal(events->list.items[i].name, name))
			return &events->list.items[i];
	}
	return NULL;
}

void event_hits_add(struct event_hits *events, const struct resolved *sample)
{
	const char *name = profile_label(sample);
	struct named_hits *event = event_hits_find(events, name);

	if (!event) {
		event = VECTOR_ADD(&events->list);
		*event = (struct named_hits){ heap_text(name),
					      { .counts_bodies = events->counts_bodies } };
	}
	code_hits_add(&event->hits, sample);
}

void event_hits_free(struct event_hits *events)
{
	for (size_t i = 0; i < events->list.count; i++) {
		free(events->list.items[i].name);
		code_hits_free(&events->list.items[i].hits);
	}
	free(events->list.items);
}
