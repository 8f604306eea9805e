/* Turns records into resolved samples: orders them, follows processes, unwinds and names. */
#ifndef HOST_RESOLVE_RESOLVER_H
#define HOST_RESOLVE_RESOLVER_H

#include "format/stream.h"
#include "host/resolve/mappings/wall_clock.h"
#include "host/resolve/model/resolved.h"
#include "host/resolve/model/resolver_options.h"
#include "host/resolve/model/time_span.h"
#include "host/resolve/model/trigger_story.h"

struct module_set;
struct resolver;

/* `options` and `notifier` must outlive the resolver. `needs` is a set of enum needs. */
struct resolver *resolver_create(const struct resolver_options *options, unsigned needs,
				 struct consumer *consumer, const struct notifier *notifier,
				 struct error *err);
void resolver_destroy(struct resolver *resolver);

/*
 * A resolver reads any number of streams, one after the other. They share modules and functions
 * and nothing else. The sink's finish() gives out what was held back for ordering.
 */
struct sink *resolver_begin_stream(struct resolver *resolver);

/*
 * Promises that the stream's records come straight from `source`, which stays open until the stream
 * finishes. They then need fewer copies.
 */
void resolver_use_source(struct sink *stream, const struct source *source);

/* Of the current stream, or the last one. Its events last as long as the resolver. */
const struct catalog *resolver_catalog(const struct resolver *resolver);

/* Of that stream, whatever the filters: the span that was recorded, and one of its times as a date.
 */
struct time_span resolver_time_span(const struct resolver *resolver);
struct real_time resolver_real_time(const struct resolver *resolver, uint64_t time);

/* The time in that stream from which `--time +SECONDS` counts; 0 if no record has had one. */
uint64_t resolver_start_time(const struct resolver *resolver);

/* Where a thread's process has its program now, or NULL. It looks at each of their mappings. */
const struct mapping *resolver_program_of(const struct resolver *resolver,
					  const struct thread *thread);

/* Names an address of a thread's, as it is now: for branch stacks. Gives the innermost frame. */
const struct frame *resolver_frame_at(struct resolver *resolver, const struct thread *thread,
				      uint64_t address);

/* The same for an address in its data. */
struct data_name resolver_data_at(struct resolver *resolver, const struct thread *thread,
				  uint64_t address);

/* How the current stream's times relate to real time, as far as it has told. */
const struct wall_clock *resolver_wall_clock(const struct resolver *resolver);

/* Every thread so far, by id; NULL past the last. */
const struct thread *resolver_thread_at(const struct resolver *resolver, size_t id);

/* With NEEDS_TRIGGER: one for each stream that has ended and had a trigger; NULL past the last. */
const struct trigger_story *resolver_story(const struct resolver *resolver, size_t index);

/* Of all streams so far. */
struct module_set *resolver_modules(const struct resolver *resolver);

/* Warns of a filter that nothing has passed. */
void resolver_report_filters(const struct resolver *resolver);

/* The same, and of modules that were not found, by share of samples. Call it once, at the end. */
void resolver_report_missing(struct resolver *resolver);

#endif
