/* `info` on a crash: the fault's address from the program's code, where the recorder had none. */
#include "cmd/info_address.h"

#include "cmd/open_source.h"
#include "host/resolve/resolver.h"

static int ignore(struct consumer *consumer, const struct resolved *resolved, struct error *err)
{
	(void)consumer, (void)resolved, (void)err;
	return 0;
}

static const struct trigger_story *read_story(struct resolver *resolver, struct source *source)
{
	struct sink *stream = resolver_begin_stream(resolver);
	const struct perf_event_header *record;
	struct error ignored;

	while (source->next(source, &record, &ignored) > 0 &&
	       sink_put(stream, record, &ignored) == 0)
		continue;
	stream->finish(stream, &ignored);
	return resolver_story(resolver, 0);
}

void info_find_address(struct trigger_record *trigger, const char *input,
		       const struct text_list *sysroots, const struct text_list *debug_folders)
{
	const struct resolver_options options = { .sysroots = *sysroots,
						  .debug_folders = *debug_folders };
	struct consumer consumer = { ignore };
	struct error ignored;
	struct source *source = open_source(input, &ignored);

	if (!source)
		return;

	struct resolver *resolver = resolver_create(
		&options, NEEDS_TRIGGER | NEEDS_STACKS | NEEDS_SYMBOLS, &consumer, NULL, &ignored);
	const struct trigger_story *story = resolver ? read_story(resolver, source) : NULL;

	if (story && story->trigger.record.time == trigger->time) {
		trigger->address = story->trigger.record.address;
		trigger->flags |= story->trigger.record.flags & TRIGGER_HAS_ADDRESS;
	}
	if (resolver)
		resolver_destroy(resolver);
	source->close(source);
}
