/* An annotation as the members of a JSON object. */
#include "host/output/annotate/annotation.h"

static void put_counts(struct json *json, const struct annotated *counts)
{
	json_unsigned(json, "samples", counts->own.samples);
	json_unsigned(json, "period", counts->own.weight);
	json_unsigned(json, "total_samples", counts->own.samples + counts->called.samples);
	json_unsigned(json, "total_period", counts->own.weight + counts->called.weight);
}

static void put_position(struct json *json, const struct listing *listing, uint32_t index)
{
	if (index == LISTING_NONE)
		return;
	json_text(json, "file", text_base_name(listing->lines.items[index].file));
	json_unsigned(json, "line", listing->lines.items[index].number);
}

static void put_lines(struct json *json, const struct annotation *annotation)
{
	const struct listing *listing = annotation->listing;
	uint32_t *ranked = annotation_rank_lines(annotation);

	json_begin_array(json, "lines");
	for (size_t i = 0; i < listing->lines.count; i++) {
		const struct listing_line *line = &listing->lines.items[ranked[i]];
		char *text = line->text ? heap_text(line->text) : NULL;

		if (line->has_code) {
			json_begin_object(json, NULL);
			put_position(json, listing, ranked[i]);
			json_text(json, "path", line->file);
			put_counts(json, &annotation->lines[ranked[i]]);
			json_text(json, "text", text ? text_trim(text) : NULL);
			json_end_object(json);
		}
		free(text);
	}
	json_end_array(json);
	free(ranked);
}

/* Each inlined function, innermost first, with the line that called it. */
static void put_inlined(struct json *json, const struct listing *listing,
			const struct listing_place *place)
{
	json_begin_array(json, "inlined");
	for (; place->outer != LISTING_NONE; place = &listing->places.items[place->outer]) {
		json_begin_object(json, NULL);
		json_text(json, "symbol", place->function);
		put_position(json, listing, listing->places.items[place->outer].line);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_instruction(struct json *json, const struct annotation *annotation, size_t index)
{
	const struct listing *listing = annotation->listing;
	const struct listing_instruction *instruction = &listing->instructions.items[index];
	char digits[2 * LISTING_MOST_BYTES + 1];

	json_begin_object(json, NULL);
	json_hex(json, "address", instruction->address);
	put_counts(json, &annotation->instructions[index]);
	if (instruction->bytes.size) {
		json_text(json, "text", instruction->text);
		json_text(json, "bytes",
			  text_from_hex_bytes(digits, instruction->bytes.data,
					      instruction->bytes.size));
	}
	if (instruction->place != LISTING_NONE) {
		const struct listing_place *place = &listing->places.items[instruction->place];

		put_position(json, listing, place->line);
		if (place->outer != LISTING_NONE)
			put_inlined(json, listing, place);
	}
	if (instruction->jumps_to != LISTING_NONE)
		json_hex(json, "jumps_to",
			 listing->instructions.items[instruction->jumps_to].address);
	json_text(json, "refers_to", instruction->comment);
	if (instruction->is_jump_target)
		json_bool(json, "jump_target", true);
	json_end_object(json);
}

void annotation_put_json(struct json *json, const struct annotation *annotation)
{
	const struct listing *listing = annotation->listing;
	const struct function *function = listing->function;

	json_text(json, "symbol", function->label);
	if (!function->name && function->label)
		json_hex(json, "function", function->address);
	json_text(json, "module", function->module ? function->module->path : NULL);
	put_counts(json, &annotation->all);
	json_unsigned(json, "all_samples", annotation->of_event.samples);
	json_unsigned(json, "all_period", annotation->of_event.weight);
	put_lines(json, annotation);
	json_begin_array(json, "instructions");
	for (size_t i = 0; i < listing->instructions.count; i++)
		put_instruction(json, annotation, i);
	json_end_array(json);
	json_begin_array(json, "notes");
	for (size_t i = 0; i < listing->notes.count; i++)
		json_text(json, NULL, listing->notes.items[i]);
	json_end_array(json);
}
