#include "host/output/common/header_lines.h"

#include <inttypes.h>

#include "base/text.h"
#include "host/input/perfdata/layout.h"
#include "host/output/common/time_of_day.h"

static struct cursor feature(const struct catalog *catalog, enum perf_feature number)
{
	const struct stream_blob *blob = catalog_blob(catalog, BLOB_PERF_FEATURE, number, NULL);

	return blob ? cursor_in_order(blob->data.items, blob->data.count, catalog->big_endian)
		    : cursor_over("", 0);
}

static void print_fact(struct printer *out, const char *label, const char *text, const char *end)
{
	if (!text)
		return;
	print_format(out, "# %s : ", label);
	print_untrusted(out, text);
	print_text(out, end);
}

/* A blob has a NUL after its last byte. */
static void print_text_feature(struct printer *out, const char *label, struct cursor in)
{
	struct bytes text = cursor_bytes(&in, cursor_u32(&in));

	print_fact(out, label, text.size ? (const char *)text.data : NULL, "\n");
}

static void print_recorder(struct printer *out, const char *recorder)
{
	const char *version = recorder ? text_after(recorder, "perf ") : NULL;

	print_fact(out, version ? "perf version" : "recorder", version ? version : recorder, "\n");
}

static void print_machine(struct printer *out, const struct catalog *catalog)
{
	struct cursor arch = feature(catalog, FEATURE_ARCH);
	struct cursor cpus = feature(catalog, FEATURE_NRCPUS);
	struct cursor memory = feature(catalog, FEATURE_TOTAL_MEM);
	uint32_t first = cursor_u32(&cpus), second = cursor_u32(&cpus);

	print_fact(out, "hostname", catalog_property(catalog, PROPERTY_HOST), "\n");
	print_fact(out, "os release", catalog_property(catalog, PROPERTY_KERNEL), "\n");
	print_recorder(out, catalog_property(catalog, PROPERTY_RECORDER));
	if (arch.left)
		print_text_feature(out, "arch", arch);
	else
		print_fact(out, "arch", catalog_property(catalog, PROPERTY_ARCH), "\n");
	/* perf has written the two counts in both orders. */
	if (!cursor_overran(&cpus))
		print_format(out, "# nrcpus online : %u\n", first < second ? first : second);
	print_fact(out, "nrcpus avail", catalog_property(catalog, PROPERTY_CPUS), "\n");
	print_text_feature(out, "cpudesc", feature(catalog, FEATURE_CPUDESC));
	print_text_feature(out, "cpuid", feature(catalog, FEATURE_CPUID));
	if (memory.left)
		print_format(out, "# total memory : %" PRIu64 " kB\n", cursor_u64(&memory));
}

static void print_sample_type(struct printer *out, uint64_t type)
{
	const char *name = "IP|TID|TIME|ADDR|READ|CALLCHAIN|ID|CPU|PERIOD|STREAM_ID|RAW|"
			   "BRANCH_STACK|REGS_USER|STACK_USER|WEIGHT|DATA_SRC|IDENTIFIER|"
			   "TRANSACTION|REGS_INTR|PHYS_ADDR|AUX|CGROUP|DATA_PAGE_SIZE|"
			   "CODE_PAGE_SIZE|WEIGHT_STRUCT|";

	for (const char *before = ", sample_type = "; *name; type >>= 1) {
		size_t length = strcspn(name, "|");

		if (type & 1) {
			print_format(out, "%s%.*s", before, (int)length, name);
			before = "|";
		}
		name += length + 1;
	}
}

static void print_event(struct printer *out, const struct stream_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	print_text(out, "# event : name = ");
	print_untrusted(out, event->name);
	print_text(out, ", ");
	for (size_t i = 0; i < event->ids.count; i++)
		print_format(out, "%s%" PRIu64, i ? ", " : ", id = { ", event->ids.items[i]);
	print_format(out,
		     "%s, type = %u, size = %zu, config = %#" PRIx64
		     ", { sample_period, sample_freq } = %" PRIu64,
		     event->ids.count ? " }" : "", attr->type, event->raw_attr.size,
		     (uint64_t)attr->config, (uint64_t)attr->sample_period);
	print_sample_type(out, attr->sample_type);
	print_format(out, "%s%s%s", attr->exclude_user ? ", exclude_user = 1" : "",
		     attr->exclude_kernel ? ", exclude_kernel = 1" : "",
		     attr->freq ? ", freq = 1" : "");
	if (attr->precise_ip)
		print_format(out, ", precise_ip = %u", (unsigned)attr->precise_ip);
	print_char(out, '\n');
}

static void print_sample_time(struct printer *out, const char *which, uint64_t time)
{
	print_format(out, "# time of %s sample : %" PRIu64 ".%06" PRIu64 "\n", which, time / SECOND,
		     time % SECOND / MICROSECOND);
}

static void print_span(struct printer *out, const struct catalog *catalog, struct sample_span span)
{
	struct cursor in = feature(catalog, FEATURE_SAMPLE_TIME);
	struct sample_span noted = { .first = cursor_u64(&in) };

	noted.last = cursor_u64(&in);
	if (noted.first && noted.last >= noted.first)
		span = noted;
	if (!span.first)
		return;
	print_sample_time(out, "first", span.first);
	print_sample_time(out, "last", span.last);
	print_format(out, "# sample duration : %10.3f ms\n",
		     (double)(span.last - span.first) / (double)MILLISECOND);
}

void header_lines_print(struct printer *out, const struct resolver *resolver,
			struct sample_span span)
{
	const struct catalog *catalog = resolver_catalog(resolver);
	const char *written = catalog_property(catalog, PROPERTY_WRITTEN);
	uint64_t captured =
		written ? strtoull(written, NULL, 10) : resolver_wall_clock(resolver)->began;

	print_text(out, "# ========\n");
	if (captured) {
		print_text(out, "# captured on    : ");
		print_date_in_words(out, captured);
		print_char(out, '\n');
	}
	print_machine(out, catalog);
	print_fact(out, "cmdline", catalog_property(catalog, PROPERTY_COMMAND), " \n");
	for (size_t i = 0; i < catalog->events.count; i++) {
		if (catalog->events.items[i])
			print_event(out, catalog->events.items[i]);
	}
	print_span(out, catalog, span);
	print_text(out, "# ========\n#\n");
}
