/*
 * A stack ends at the first module that the host lacks, so the modules of its callers show only
 * once that one is here. The recording is therefore unwound again until a pass fetches nothing.
 */
#include "cmd/host/via/module_fetch.h"

#include <inttypes.h>

#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"
#include "cmd/command.h"
#include "cmd/host/via/module_cache.h"
#include "cmd/open_source.h"
#include "host/input/segments/segment_source.h"
#include "host/module/find/places.h"
#include "host/module/module_set.h"
#include "host/resolve/resolver.h"

#define MOST_PASSES 32
#define MOST_WARNINGS 5
#define RECORDS_BETWEEN_CHECKS 4096

struct sampled_module {
	uint64_t frames;
	const struct mapping *mapping; /* of the last of them */
	uint32_t pid;
};

struct module_fetch {
	struct consumer consumer;
	struct connection *connection;
	const struct notifier *progress;
	struct module_cache cache;
	VECTOR(struct sampled_module) sampled; /* in this pass, by id */
	struct map tried;		       /* by the hash of the path in the cache */
	unsigned fetched, failed;
};

static void note_stack(struct module_fetch *fetch, const struct stack *stack,
		       const struct thread *thread)
{
	for (size_t i = 0; thread && i < stack->count; i++) {
		const struct mapping *mapping = stack->frames[i]->mapping;

		if (!mapping || mapping->module->kind != MODULE_FILE)
			continue;
		while (fetch->sampled.count <= mapping->module->id)
			*VECTOR_ADD(&fetch->sampled) = (struct sampled_module){ 0 };

		struct sampled_module *sampled = &fetch->sampled.items[mapping->module->id];

		*sampled = (struct sampled_module){ sampled->frames + 1, mapping, thread->pid };
	}
}

static int note_stacks(struct consumer *consumer, const struct resolved *resolved,
		       struct error *err)
{
	struct module_fetch *fetch = CONTAINER_OF(consumer, struct module_fetch, consumer);

	(void)err;
	note_stack(fetch, &resolved->stack, resolved->thread);
	note_stack(fetch, &resolved->waker_stack, resolved->waker);
	return 0;
}

static int unwind(struct module_fetch *fetch, struct resolver *resolver, const char *recording,
		  struct error *err)
{
	struct source *source = open_source(recording, err);
	const struct perf_event_header *record;
	struct error later;
	int status;

	if (!source)
		return -1;
	source = segment_source_over(source);

	struct sink *sink = resolver_begin_stream(resolver);

	resolver_use_source(sink, source);
	for (size_t count = 1; (status = source->next(source, &record, err)) > 0; count++) {
		status = sink->put(sink, record, err);
		if (status >= 0 && count % RECORDS_BETWEEN_CHECKS == 0)
			status = connection_check_signals(fetch->connection, err);
		if (status < 0)
			break;
	}
	if (sink->finish && sink->finish(sink, status < 0 ? &later : err) < 0)
		status = -1;
	source->close(source);
	return status;
}

/*
 * The places where the board may have the file, surest first; false after the last. While the
 * process lives, /proc reaches a file that was deleted or replaced, or is in another root.
 */
static bool place_on_board(char out[PATH_SIZE], unsigned index,
			   const struct sampled_module *sampled)
{
	const struct module_identity *identity = module_identity(sampled->mapping->module);
	char path[PATH_SIZE];

	device_path(path, identity);
	if (index == 0)
		text_format(out, PATH_SIZE, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64,
			    sampled->pid, sampled->mapping->start, sampled->mapping->end);
	else if (index == 1)
		text_format(out, PATH_SIZE, "/proc/%" PRIu32 "/root%s", sampled->pid, path);
	else if (index == 2)
		text_copy(out, PATH_SIZE, path);
	else
		text_format(out, PATH_SIZE, "/proc/%" PRIu32 "/exe", sampled->pid);
	return index <= 3;
}

/* Only a module that can be checked, by a build id or a fingerprint, has a path in the cache. */
static int fetch_if_missing(struct module_fetch *fetch, const struct sampled_module *sampled,
			    struct error *err)
{
	struct module *module = sampled->mapping->module;
	char cached[PATH_SIZE], place[PATH_SIZE];
	int status = 0;

	if (!module_cache_path(cached, module_identity(module)))
		return 0;

	union map_value *tried = map_slot(&fetch->tried, hash_bytes(cached, strlen(cached)), 0);

	if (tried->number++)
		return 0;
	if (module_image(module)) {
		module_cache_note_use(cached);
		return 0;
	}
	if (!fetch->fetched && !fetch->failed)
		notify(fetch->progress, "fetching the sampled modules that this host lacks");
	for (unsigned i = 0; !status && place_on_board(place, i, sampled); i++)
		status = module_cache_add(&fetch->cache, fetch->connection, place,
					  module_identity(module), err);
	fetch->fetched += status > 0;
	if (!status && ++fetch->failed <= MOST_WARNINGS)
		notify(&command_notifier,
		       "warning: the board cannot read the %.200s that ran, or has it no more\n"
		       "give its file with --debug-dir, or record with --embed",
		       module->path);
	return status;
}

static int compare_frames(const void *left, const void *right)
{
	const struct sampled_module *a = left, *b = right;

	return compare_u64(b->frames, a->frames);
}

/* The most sampled come first, in case the link or the room gives out. */
static int run_pass(struct module_fetch *fetch, const char *recording, struct error *err)
{
	struct resolver_options options = { .no_inline = true, .no_demangle = true };
	struct resolver *resolver =
		resolver_create(&options, NEEDS_STACKS, &fetch->consumer, NULL, err);

	if (!resolver)
		return -1;
	fetch->sampled.count = 0;

	int status = unwind(fetch, resolver, recording, err);
	struct sampled_module *sampled = fetch->sampled.items;

	if (sampled)
		qsort(sampled, fetch->sampled.count, sizeof(*sampled), compare_frames);
	for (size_t i = 0; status >= 0 && i < fetch->sampled.count && sampled[i].frames; i++)
		status = fetch_if_missing(fetch, &sampled[i], err);
	resolver_destroy(resolver);
	return status;
}

void module_fetch(struct connection *connection, const char *recording,
		  const struct notifier *progress)
{
	struct module_fetch fetch = { .consumer.take = note_stacks,
				      .connection = connection,
				      .progress = progress };
	struct error err;
	int status = module_cache_open(&fetch.cache, &err);

	for (unsigned pass = 0; status >= 0 && pass < MOST_PASSES; pass++) {
		unsigned before = fetch.fetched;

		status = run_pass(&fetch, recording, &err);
		if (fetch.fetched == before)
			break;
	}
	if (status < 0)
		notify(&command_notifier, "warning: not all modules were fetched: %s", err.text);
	if (fetch.fetched) {
		module_cache_trim(&fetch.cache);
		notify(progress, "fetched %u module%s, %s, into %s", fetch.fetched,
		       fetch.fetched == 1 ? "" : "s", format_size(fetch.cache.added).text,
		       fetch.cache.folder);
	}
	free(fetch.sampled.items);
	map_free(&fetch.tried);
}
