#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/kernel/procfs.h"
#include "device/recorder/synthesis.h"
#include "generated/version.h"

#define MOST_REPEATED_EVENTS 32

static void put_property(struct sink *sink, struct record_buffer *buffer, const char *key,
			 const char *value)
{
	struct error ignored;

	sink_put(sink, property_record_build(buffer, &(struct property_record){ key, value }),
		 &ignored);
}

void synthesize_property(struct recorder *recorder, const char *key, const char *value)
{
	put_property(&recorder->feed.sink, recorder->buffer, key, value);
}

void synthesize_event(struct sink *sink, struct record_buffer *buffer,
		      const struct event_spec *spec)
{
	size_t size = spec->attr.size ? spec->attr.size : sizeof(spec->attr);
	uint64_t id = stream_id_of(spec->index);
	const struct event_ids_record ids = { spec->index, 1, &id };
	const struct event_record event = {
		.index = spec->index,
		.leader = spec->leader,
		.roles = spec->roles,
		.attr = { (const uint8_t *)spec->attr_words,
			  min_u64(size, sizeof(spec->attr_words)) },
		.name = spec->name,
	};
	struct error ignored;

	sink_put(sink, event_record_build(buffer, &event), &ignored);
	sink_put(sink, event_ids_record_build(buffer, &ids), &ignored);
}

/* A 32-bit build does not know the 64-bit kernel that it may run under, but a host does. */
static const char *kernel_arch_name(const struct recorder *recorder, const struct utsname *system)
{
	return arch_by_name(system->machine) ? recorder->arch->name : system->machine;
}

void synthesize_essentials(struct recorder *recorder, bool all)
{
	struct clock_record clock = { .monotonic = clock_now(),
				      .realtime = clock_read(CLOCK_REALTIME) };
	struct utsname system = { 0 };

	uname(&system);
	synthesize_property(recorder, PROPERTY_ARCH, kernel_arch_name(recorder, &system));
	if (all || recorder->events.count <= MOST_REPEATED_EVENTS) {
		for (uint32_t i = 0; i < recorder->events.count; i++)
			synthesize_event(&recorder->feed.sink, recorder->buffer,
					 &recorder->events.events[i]);
	}
	clock.time = recorder->clock == KERNEL_CLOCK && !recorder->clock_offset
			     ? 0
			     : recorder_time(recorder);
	recorder_put(recorder, clock_record_build(recorder->buffer, &clock));
}

/* The arguments of the profiled command may hold secrets, so --scrub leaves the line out. */
static void put_command_line(struct recorder *recorder)
{
	char line[1024] = { 0 };
	size_t end = sizeof(line) - 1;

	if (recorder->options->scrub ||
	    !file_read_text(procfs(), "self/cmdline", line, sizeof(line)))
		return;
	while (end && !line[end])
		end--;
	for (size_t i = 0; i < end; i++) {
		if (!line[i])
			line[i] = ' ';
	}
	synthesize_property(recorder, PROPERTY_COMMAND, line);
}

void synthesize_system(struct sink *sink, struct record_buffer *buffer)
{
	struct utsname system = { 0 };
	struct cpu_set present;
	char text[64];

	uname(&system);
	cpu_set_present(&present);
	put_property(sink, buffer, PROPERTY_KERNEL, system.release);
	put_property(sink, buffer, PROPERTY_HOST, system.nodename);
	put_property(sink, buffer, PROPERTY_RECORDER, "perflet " PERFLET_VERSION);
	text_format(text, sizeof(text), "%u", cpu_set_end(&present));
	put_property(sink, buffer, PROPERTY_CPUS, text);
	text_format(text, sizeof(text), "%d", getpagesize());
	put_property(sink, buffer, PROPERTY_PAGE_SIZE, text);
	if (file_read_text(procfs(), "sys/kernel/random/boot_id", text, sizeof(text)))
		put_property(sink, buffer, PROPERTY_BOOT_ID, text);
}

void synthesize_machine(struct recorder *recorder)
{
	struct error err;
	char text[64];

	synthesize_system(&recorder->feed.sink, recorder->buffer);
	if (recorder->named_user_registers) {
		text_format(text, sizeof(text), "0x%" PRIx64, recorder->named_user_registers);
		synthesize_property(recorder, PROPERTY_USER_REGISTERS, text);
	}
	put_command_line(recorder);
	if (event_list_describe(&recorder->events, &recorder->feed.sink, recorder->buffer, &err) <
	    0)
		notify(recorder->notifier, "%s", err.text);
}
