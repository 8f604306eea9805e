#include "device/recorder/machine.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/kernel/namespaces.h"
#include "device/kernel/procfs.h"
#include "device/recorder/private.h"
#include "generated/version.h"

#define MOST_REPEATED_EVENTS 32

static void put_property(struct sink *sink, struct record_buffer *buffer, const char *key,
			 const char *value)
{
	struct error ignored;

	sink_put(sink, property_record_build(buffer, &(struct property_record){ key, value }),
		 &ignored);
}

void drain_put_property(struct drain *drain, const char *key, const char *value)
{
	put_property(&drain->sink, drain->buffer, key, value);
}

void drain_tell_cpu_time(struct drain *drain)
{
	char text[24];

	if (drain->cpu_told_at == drain->feed.puts)
		return;
	/* Readers subtract the first value, and starting up is to count. */
	text_format(text, sizeof(text), "%" PRIu64,
		    drain->cpu_told_at ? sampling_cpu_time(drain) : 0);
	drain_put_property(drain, PROPERTY_RECORDER_CPU, text);
	drain->cpu_told_at = drain->feed.puts;
}

void describe_event(struct sink *sink, struct record_buffer *buffer, const struct event_spec *spec)
{
	size_t size = spec->attr.size ? spec->attr.size : sizeof(spec->attr);
	uint64_t id = stream_id_of(spec->index);
	const struct event_ids_record ids = { spec->index, 1, &id };
	const struct event_record event = {
		.index = spec->index,
		.leader = spec->leader,
		.roles = spec->roles,
		.attr = { (const uint8_t *)spec->attr_words,
			  min_size(size, sizeof(spec->attr_words)) },
		.name = spec->name,
	};
	struct error ignored;

	sink_put(sink, event_record_build(buffer, &event), &ignored);
	sink_put(sink, event_ids_record_build(buffer, &ids), &ignored);
}

/* A 32-bit build does not know the 64-bit kernel that it may run under, but a host does. */
static const char *kernel_arch_name(const struct drain *drain, const struct utsname *system)
{
	return arch_by_name(system->machine) ? drain->plan->arch->name : system->machine;
}

void describe_clock(struct drain *drain, uint16_t misc)
{
	struct clock_record clock = { .monotonic = namespace_kernel_now(),
				      .realtime = clock_read(CLOCK_REALTIME),
				      .time = event_clock_now(&drain->plan->clock, 0) };
	const struct perf_event_header *record = clock_record_build(drain->buffer, &clock);

	drain->buffer->header.misc = misc;
	drain_put(drain, record);
}

void describe_essentials(struct drain *drain, bool all)
{
	struct utsname system = { 0 };

	uname(&system);
	if (NATIVE_BIG_ENDIAN)
		drain_put_property(drain, PROPERTY_BYTE_ORDER, "big");
	drain_put_property(drain, PROPERTY_ARCH, kernel_arch_name(drain, &system));
	if (drain->plan->ptrace)
		drain_put_property(drain, PROPERTY_SAMPLER, "ptrace");
	if (all || drain->plan->events.count <= MOST_REPEATED_EVENTS) {
		for (uint32_t i = 0; i < drain->plan->events.count; i++)
			describe_event(&drain->sink, drain->buffer, &drain->plan->events.events[i]);
	}
	describe_clock(drain, 0);
	drain_tell_cpu_time(drain);
}

/* The arguments of the profiled command may hold secrets, so the line ends with its name. */
static void put_command_line(struct drain *drain)
{
	char line[1024] = { 0 };
	const char *command = drain->workload->name;
	/* The words of a command line lie one after another in memory. */
	size_t end = min_u64(sizeof(line) - 1, command ? (uintptr_t)strchr(command, 0) -
								 (uintptr_t)program_invocation_name
						       : SIZE_MAX);

	if (drain->plan->scrubbed || !file_read_text(procfs(), "self/cmdline", line, sizeof(line)))
		return;
	line[end] = 0;
	while (end && !line[end])
		end--;
	for (size_t i = 0; i < end; i++) {
		if (!line[i])
			line[i] = ' ';
	}
	drain_put_property(drain, PROPERTY_COMMAND, line);
}

void describe_system(struct sink *sink, struct record_buffer *buffer)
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

void describe_recording(struct drain *drain)
{
	char text[64];

	describe_essentials(drain, true);
	describe_system(&drain->sink, drain->buffer);
	if (drain->plan->named_registers) {
		text_format(text, sizeof(text), "0x%" PRIx64, drain->plan->named_registers);
		drain_put_property(drain, PROPERTY_USER_REGISTERS, text);
	}
	put_command_line(drain);
	FOR_EACH_FEATURE(use, &drain->features, describe)
		use->feature->describe(use->state, drain);
}
