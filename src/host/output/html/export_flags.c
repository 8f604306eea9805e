#include "host/output/html/export_flags.h"

#include <inttypes.h>

#include "base/text.h"

struct flag_table {
	struct data_column names;
	struct data_column values; /* empty for a flag that takes none */
};

static void add_flag(struct flag_table *table, const char *name, const char *value)
{
	column_add_text(&table->names, name);
	column_add_text(&table->values, value);
}

static void add_list(struct flag_table *table, const char *name, const struct text_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		add_flag(table, name, list->items[i]);
}

static void add_filter(struct flag_table *table, const struct filter *filter)
{
	add_list(table, "event", &filter->events);
	add_list(table, "cpu", &filter->cpus);
	add_list(table, "pid", &filter->pids);
	add_list(table, "tid", &filter->tids);
	add_list(table, "comm", &filter->comms);
	add_list(table, "dsos", &filter->modules);
	add_list(table, "symbols", &filter->symbols);
	if (filter->time)
		add_flag(table, "time", filter->time);
	/* The page has only the samples that passed. */
	if (filter->modules.count || filter->symbols.count)
		add_flag(table, "percentage", "relative");
}

void export_flags_write(const struct resolver_options *options, struct page_data *data)
{
	const struct {
		const char *name;
		bool is_set;
	} switches[] = {
		{ "no-inline", options->no_inline }, { "no-demangle", options->no_demangle },
		{ "stitch", options->stitch },	     { "no-stitch", options->no_stitch },
		{ "no-itrace", options->no_itrace },
	};
	struct flag_table table = { 0 };
	char depth[24];

	add_filter(&table, &options->filter);
	for (size_t i = 0; i < COUNT_OF(switches); i++) {
		if (switches[i].is_set)
			add_flag(&table, switches[i].name, NULL);
	}
	if (options->itrace)
		add_flag(&table, "itrace", options->itrace);
	if (options->max_stack) {
		text_format(depth, sizeof(depth), "%" PRIu64, options->max_stack);
		add_flag(&table, "max-stack", depth);
	}
	page_data_take(data, "flags", "name", &table.names);
	page_data_take(data, "flags", "value", &table.values);
}
