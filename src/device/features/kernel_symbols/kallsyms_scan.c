#include "device/features/kernel_symbols/kallsyms_scan.h"

#include "base/sort.h"
#include "base/text.h"
#include "device/kernel/procfs.h"

#define SYMBOL_NAME_SIZE 640
/* A wider gap between symbols is no function or variable, but unrelated memory. */
#define LARGEST_SYMBOL (16 * MIB)
#define LARGEST_MODULE_SYMBOL MIB
#define RESOLVED UINT64_MAX

/* The workspace holds, for each address, RESOLVED or the nearest module symbol at or below it. */

static void report(const struct kallsyms_query *query, uint64_t address, uint64_t size,
		   const char *name)
{
	struct name_record symbol = { .kind = NAME_KERNEL_SYMBOL,
				      .pid = KERNEL_PID,
				      .key = address,
				      .size = size,
				      .text = name };

	query->found(query->context, &symbol);
}

static size_t first_at_or_above(const struct kallsyms_query *query, uint64_t address)
{
	return address ? count_up_to(query->addresses, query->count, sizeof(uint64_t), address - 1)
		       : 0;
}

static bool is_useful(const struct kallsyms_entry *entry)
{
	/* Arm's mapping symbols and local labels mark places, not functions. */
	return entry->address && entry->name[0] != '$' && !text_after(entry->name, ".L");
}

/* The kernel's own symbols are sorted, so each ends where the next begins. */
struct sorted_pass {
	size_t next; /* the first address that is not yet passed */
	uint64_t address;
	char name[SYMBOL_NAME_SIZE];
};

static void see_sorted(const struct kallsyms_query *query, struct sorted_pass *pass,
		       const struct kallsyms_entry *entry)
{
	uint64_t size = entry->address - pass->address;
	bool plausible = pass->address && size <= LARGEST_SYMBOL;

	if (size && plausible && query->addresses[pass->next] <= entry->address)
		report(query, pass->address, size, pass->name);
	for (; pass->next < query->count && query->addresses[pass->next] < entry->address;
	     pass->next++)
		query->workspace[pass->next] = plausible ? RESOLVED : 0;
	pass->address = entry->address;
	text_copy(pass->name, sizeof(pass->name), entry->name);
}

static bool all_resolved(const struct kallsyms_query *query)
{
	for (size_t i = 0; i < query->count; i++) {
		if (query->workspace[i] != RESOLVED)
			return false;
	}
	return true;
}

/* Returns whether a module's symbol is the candidate for any address. */
static bool see_unsorted(const struct kallsyms_query *query, const struct kallsyms_entry *entry)
{
	bool any = false;

	for (size_t i = first_at_or_above(query, entry->address);
	     i < query->count && query->workspace[i] < entry->address &&
	     query->addresses[i] - entry->address < LARGEST_MODULE_SYMBOL;
	     i++) {
		query->workspace[i] = entry->address;
		any = true;
	}
	return any;
}

static bool first_pass(struct line_reader *reader, const struct kallsyms_query *query)
{
	struct sorted_pass pass = { 0 };
	struct kallsyms_entry entry;
	bool candidates = false;

	for (const char *line; (line = line_reader_next(reader));) {
		if (!kallsyms_parse(line, &entry) || !is_useful(&entry))
			continue;
		if (strchr(entry.name, '\t')) {
			candidates |= see_unsorted(query, &entry);
		} else if (pass.next < query->count && entry.address >= pass.address) {
			see_sorted(query, &pass, &entry);
			if (pass.next == query->count && all_resolved(query))
				break;
		}
	}
	return candidates;
}

/* Where a module's symbol ends is not known, so it is given up to the last address in it. */
static void name_candidates(struct line_reader *reader, const struct kallsyms_query *query)
{
	struct kallsyms_entry entry;

	for (const char *line; (line = line_reader_next(reader));) {
		if (!kallsyms_parse(line, &entry) || !strchr(entry.name, '\t') ||
		    !is_useful(&entry))
			continue;

		uint64_t size = 0;

		for (size_t i = first_at_or_above(query, entry.address);
		     i < query->count && query->workspace[i] == entry.address; i++) {
			size = query->addresses[i] - entry.address + 1;
			query->workspace[i] = RESOLVED;
		}
		if (size)
			report(query, entry.address, size, entry.name);
	}
}

void kallsyms_scan(int directory, const char *path, const struct kallsyms_query *query)
{
	struct line_reader reader;

	memset(query->workspace, 0, query->count * sizeof(*query->workspace));
	if (!query->count || !line_reader_open(&reader, directory, path))
		return;

	bool candidates = first_pass(&reader, query);

	line_reader_close(&reader);
	if (!candidates || !line_reader_open(&reader, directory, path))
		return;
	name_candidates(&reader, query);
	line_reader_close(&reader);
}
