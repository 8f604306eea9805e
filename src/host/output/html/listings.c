#include "host/output/html/listings.h"

#include <inttypes.h>

#include "base/sort.h"
#include "base/text.h"
#include "host/output/annotate/listing.h"
#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"

/*
 * A function's heat is the share of an event that fell in its code, and a twentieth of the share
 * that fell in what it calls. So one that only calls is hot from 5%.
 */
#define LEAST_HEAT 0.0025
#define WORTH_OF_CALLS 0.05
#define MOST_FOR_AN_EVENT 100

/* The columns of one listing. An index is stored plus 1, so that LISTING_NONE becomes 0. */
enum {
	LISTED_NOTE,
	LISTED_SITE,
	LISTED_SITE_INSTRUCTION,
	LISTED_LINE_FILE,
	LISTED_LINE_NUMBER,
	LISTED_LINE_TEXT,
	LISTED_PLACE_LINE,
	LISTED_PLACE_OUTER,
	LISTED_PLACE_FUNCTION,
	LISTED_ADDRESS, /* as text, since a number in JavaScript has only 53 bits */
	LISTED_TEXT,
	LISTED_COMMENT,
	LISTED_STARTS,
	LISTED_PLACE,
	LISTED_JUMPS_TO,
	LISTED_COLUMN_COUNT
};

static const char *const column_names[LISTED_COLUMN_COUNT] = {
	"note",	     "site",	   "site_instruction", "line_file",	 "line_number",
	"line_text", "place_line", "place_outer",      "place_function", "address",
	"text",	     "comment",	   "starts",	       "place",		 "jumps_to",
};

struct heat {
	const struct function *function;
	double weight;
};

void page_listings_add(struct page_listings *listings, const struct resolved *item)
{
	if (item->type != RESOLVED_SAMPLE)
		return;

	uint32_t event = string_pool_number(&listings->events, profile_label(item));

	code_hits_add(BY_ID(&listings->hits, event), item);
}

static int compare_heats(const void *left, const void *right)
{
	const struct heat *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight < b->weight ? 1 : -1;
	return a->function && b->function ? compare_u64(a->function->id, b->function->id)
					  : !a->function - !b->function;
}

/* Gives each hot function an entry in `hot`, by its address. */
static void find_hot(const struct code_hits *hits, struct map *hot)
{
	VECTOR(struct heat) heats = { 0 };

	for (size_t id = 0; id < hits->by_frame.count; id++) {
		const struct code_hit *hit = &hits->by_frame.items[id];

		if (!hit->frame || !hit->frame->function->label)
			continue;

		struct heat *heat = BY_ID(&heats, hit->frame->function->id);

		heat->function = hit->frame->function;
		heat->weight +=
			(double)hit->own.weight + WORTH_OF_CALLS * (double)hit->called.weight;
	}
	if (heats.count)
		qsort(heats.items, heats.count, sizeof(*heats.items), compare_heats);
	for (size_t i = 0; i < min_size(heats.count, MOST_FOR_AN_EVENT); i++) {
		struct heat heat = heats.items[i];

		if (heat.function && heat.weight >= LEAST_HEAT * (double)hits->all.weight)
			map_slot(hot, (uintptr_t)heat.function, 0)->number = 1;
	}
	free(heats.items);
}

static void add_index(struct data_column *column, uint32_t index)
{
	column_add_number(column, (uint32_t)(index + 1));
}

static void add_listing(struct data_column *columns, const struct listing *listing)
{
	for (size_t i = 0; i < listing->notes.count; i++)
		column_add_text(&columns[LISTED_NOTE], listing->notes.items[i]);
	for (size_t i = 0; i < listing->lines.count; i++) {
		const struct listing_line *line = &listing->lines.items[i];

		column_add_text(&columns[LISTED_LINE_FILE], line->file);
		column_add_step(&columns[LISTED_LINE_NUMBER], line->number);
		column_add_source(&columns[LISTED_LINE_TEXT], line->text);
	}
	for (size_t i = 0; i < listing->places.count; i++) {
		const struct listing_place *place = &listing->places.items[i];

		add_index(&columns[LISTED_PLACE_LINE], place->line);
		add_index(&columns[LISTED_PLACE_OUTER], place->outer);
		column_add_text(&columns[LISTED_PLACE_FUNCTION], place->function);
	}
	for (size_t i = 0; i < listing->instructions.count; i++) {
		const struct listing_instruction *instruction = &listing->instructions.items[i];
		char address[24];

		text_format(address, sizeof(address), "%" PRIx64, instruction->address);
		column_add_text(&columns[LISTED_ADDRESS], address);
		column_add_text(&columns[LISTED_TEXT], instruction->text);
		column_add_text(&columns[LISTED_COMMENT], instruction->comment);
		column_add_text(&columns[LISTED_STARTS], instruction->starts);
		add_index(&columns[LISTED_PLACE], instruction->place);
		add_index(&columns[LISTED_JUMPS_TO], instruction->jumps_to);
	}
}

/* Lists the function of the site `first`, which is the first site that has it. */
static void write_listing(const struct page_stacks *stacks, size_t first,
			  struct source_files *sources, const char *table, struct page_data *data)
{
	const struct function *function = stacks->sites.items[first].frame->function;
	struct data_column columns[LISTED_COLUMN_COUNT] = { 0 };
	VECTOR(const struct frame *) frames = { 0 };

	for (size_t site = first; site < stacks->sites.count; site++) {
		const struct frame *frame = stacks->sites.items[site].frame;

		if (frame && frame->function == function) {
			*VECTOR_ADD(&frames) = frame;
			column_add_step(&columns[LISTED_SITE], site);
		}
	}

	struct listing *listing = listing_make(function, frames.items, frames.count, sources);

	for (size_t i = 0; i < frames.count; i++)
		add_index(&columns[LISTED_SITE_INSTRUCTION],
			  listing_find(listing, frames.items[i]));
	add_listing(columns, listing);
	for (size_t column = 0; column < LISTED_COLUMN_COUNT; column++)
		page_data_take(data, table, column_names[column], &columns[column]);
	listing_free(listing);
	free(frames.items);
}

void page_listings_finish(struct page_listings *listings, const struct page_stacks *stacks,
			  struct source_files *sources, struct page_data *data)
{
	struct data_column functions = { 0 };
	struct map hot = { 0 };
	size_t count = 0;
	char table[32];

	for (size_t event = 0; event < listings->hits.count; event++) {
		find_hot(&listings->hits.items[event], &hot);
		code_hits_free(&listings->hits.items[event]);
	}
	for (size_t i = 0; i < stacks->sites.count; i++) {
		const struct page_site *site = &stacks->sites.items[i];

		if (!site->frame || !map_remove(&hot, (uintptr_t)site->frame->function, 0).number)
			continue;
		text_format(table, sizeof(table), "listing%zu", count++);
		write_listing(stacks, i, sources, table, data);
		column_add_number(&functions, site->function);
	}
	page_data_take(data, "listings", "function", &functions);
	map_free(&hot);
	free(listings->hits.items);
	string_pool_free(&listings->events);
}
