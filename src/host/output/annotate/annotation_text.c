/* An annotation as text: its hottest lines, then its source, then its instructions. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "host/output/annotate/annotation.h"
#include "host/output/common/labels.h"
#include "host/output/common/safe_text.h"

#define HOTTEST_LINES 8
#define ROWS_AROUND 4 /* that stay on each side of a hot one when the others are left out */
#define TAB_STOP 4
#define ROW_SIZE 4096
#define DEEPEST_INDENT 8
#define HOT_PERCENT 5
#define WARM_PERCENT 0.5

struct sheet {
	struct view *view;
	const struct annotation *annotation;
	const struct listing *listing;
	bool has_calls; /* some row has a figure in that column */
	int address_width;
	int bytes_width;
};

static double self_percent(const struct sheet *sheet, const struct annotated *counts)
{
	return percent_of(counts->own.weight, sheet->annotation->all.own.weight);
}

static double percent_of_total(const struct sheet *sheet, uint64_t weight)
{
	const struct annotated *all = &sheet->annotation->all;

	return percent_of(weight, all->own.weight + all->called.weight);
}

static double calls_percent(const struct sheet *sheet, const struct annotated *counts)
{
	return percent_of_total(sheet, counts->called.weight);
}

/* The larger of a row's two figures. */
static double heat_of(const struct sheet *sheet, const struct annotated *counts)
{
	double self = self_percent(sheet, counts), calls = calls_percent(sheet, counts);

	return self > calls ? self : calls;
}

/* Unlike view_line(), it also prints in a quiet view. */
static void print_line(const struct sheet *sheet, enum style style, const char *text)
{
	if (style)
		view_style(sheet->view, style);
	view_print_cut(sheet->view, text, sheet->view->width);
	if (style)
		view_style(sheet->view, STYLE_PLAIN);
	print_char(sheet->view->out, '\n');
	sheet->view->started = true;
}

/* Prints the columns of figures, which are blank without `counts`, and then the rest of a row. */
PRINTF_LIKE(4, 5)
static void print_row(const struct sheet *sheet, const struct annotated *counts, enum style style,
		      const char *format, ...)
{
	char self[16] = "", calls[16] = "", samples[24] = "", row[ROW_SIZE];
	va_list arguments;

	if (counts && counts->own.samples) {
		double percent = self_percent(sheet, counts);

		text_format(self, sizeof(self), "%.2f%%", percent);
		text_format(samples, sizeof(samples), "%" PRIu64, counts->own.samples);
		style = percent >= HOT_PERCENT	  ? STYLE_RED
			: percent >= WARM_PERCENT ? STYLE_YELLOW
						  : style;
	}
	if (counts && counts->called.samples)
		text_format(calls, sizeof(calls), "%.2f%%", calls_percent(sheet, counts));
	text_format(row, sizeof(row), "%7s%*s %7s  ", self, sheet->has_calls ? 8 : 0, calls,
		    samples);

	size_t used = strlen(row);

	va_start(arguments, format);
	vsnprintf(row + used, sizeof(row) - used, format, arguments);
	va_end(arguments);
	for (used = strlen(row); used && row[used - 1] == ' ';)
		row[--used] = '\0';
	print_line(sheet, style, row);
}

static void tell_of_row(const struct sheet *sheet, enum annotation_row kind,
			const struct annotated *counts)
{
	if (sheet->annotation->after_row &&
	    (kind == ANNOTATION_TITLES || counts->own.samples + counts->called.samples))
		sheet->annotation->after_row(sheet->annotation->row_context, kind, counts);
}

static void print_titles(const struct sheet *sheet, const char *rest)
{
	view_heading(sheet->view, "   Self%s Samples  %s", sheet->has_calls ? "   Calls" : "",
		     rest);
	tell_of_row(sheet, ANNOTATION_TITLES, &sheet->annotation->all);
}

struct source_text {
	char text[ROW_SIZE / 2];
};

/* Without tabs, which would be printed as escapes; and without its indentation if `trimmed`. */
static struct source_text text_of(const struct listing_line *line, bool trimmed)
{
	const char *text = line->text ? line->text : "";
	struct source_text out;
	size_t used = 0;

	for (text += trimmed ? strspn(text, " \t") : 0; *text && used + TAB_STOP < sizeof(out.text);
	     text++) {
		do
			out.text[used++] = *text == '\t' ? ' ' : *text;
		while (*text == '\t' && used % TAB_STOP);
	}
	out.text[used] = '\0';
	return out;
}

static struct label_buffer position_of(const struct listing *listing, uint32_t index)
{
	struct label_buffer label = { "no line" };

	if (index != LISTING_NONE)
		text_format(label.text, sizeof(label.text), "%.500s:%u",
			    text_base_name(listing->lines.items[index].file),
			    listing->lines.items[index].number);
	return label;
}

/* A note is wrapped, since its remedy is at its end. */
static void print_note(const struct sheet *sheet, const char *note)
{
	char *safe = safe_text(note), *rest = safe;
	size_t room = max_size(sheet->view->width, 40) - strlen("Note: ");

	for (const char *lead = "Note: "; *rest; lead = "      ") {
		size_t size = safe_text_prefix(rest, room), word = size;
		char row[ROW_SIZE];

		while (rest[size] && word && rest[word] != ' ')
			word--;
		size = word ? word : size;
		text_format(row, sizeof(row), "%s%.*s", lead, (int)size, rest);
		view_line(sheet->view, "%s", row);
		rest += size + (rest[size] == ' ');
	}
	free(safe);
}

static void print_summary(const struct sheet *sheet)
{
	const struct function *function = sheet->listing->function;
	const struct annotated *all = &sheet->annotation->all;
	uint64_t whole = sheet->annotation->of_event.weight;
	struct label_buffer buffer;

	view_heading(sheet->view, "%s in %s", function_label(function, &buffer),
		     module_label(function->module));
	view_line(sheet->view, "Self: %" PRIu64 " samples in its code, %.2f%% of all",
		  all->own.samples, percent_of(all->own.weight, whole));
	if (all->called.samples)
		view_line(sheet->view,
			  "Total: %" PRIu64
			  " samples with what it calls, %.2f%% of all; Calls are shares of these",
			  all->own.samples + all->called.samples,
			  percent_of(all->own.weight + all->called.weight, whole));
	for (size_t i = 0; i < sheet->listing->notes.count; i++)
		print_note(sheet, sheet->listing->notes.items[i]);
}

/* The samples on instructions that have no line. */
static struct annotated without_line(const struct sheet *sheet)
{
	struct annotated sum = { 0 };

	for (size_t i = 0; i < sheet->listing->instructions.count; i++) {
		uint32_t place = sheet->listing->instructions.items[i].place;

		if (place == LISTING_NONE ||
		    sheet->listing->places.items[place].line == LISTING_NONE) {
			hit_sum_add(&sum.own, sheet->annotation->instructions[i].own);
			hit_sum_add(&sum.called, sheet->annotation->instructions[i].called);
		}
	}
	return sum;
}

/* The first few by their own samples, and then those with large shares in what they call. */
static size_t choose_hottest(const struct sheet *sheet, uint32_t chosen[2 * HOTTEST_LINES])
{
	uint32_t *ranked = annotation_rank_lines(sheet->annotation);
	size_t count = 0;

	for (size_t i = 0; i < sheet->listing->lines.count && count < 2 * HOTTEST_LINES; i++) {
		const struct annotated *line = &sheet->annotation->lines[ranked[i]];

		if (count < HOTTEST_LINES ? line->own.samples + line->called.samples > 0
					  : calls_percent(sheet, line) >= 100.0 / HOTTEST_LINES)
			chosen[count++] = ranked[i];
	}
	free(ranked);
	return count;
}

static void print_hottest(const struct sheet *sheet)
{
	struct annotated rest = without_line(sheet);
	uint32_t chosen[2 * HOTTEST_LINES];
	size_t count = choose_hottest(sheet, chosen), width = 0;

	for (size_t i = 0; i < count; i++)
		width = max_size(width, strlen(position_of(sheet->listing, chosen[i]).text));
	print_titles(sheet, "Hottest lines");
	for (size_t i = 0; i < count; i++)
		print_row(sheet, &sheet->annotation->lines[chosen[i]], STYLE_PLAIN, "%-*s  %s",
			  (int)width, position_of(sheet->listing, chosen[i]).text,
			  text_of(&sheet->listing->lines.items[chosen[i]], true).text);
	if (rest.own.samples)
		print_row(sheet, &rest, STYLE_PLAIN, "[code without a line]");
}

static int compare_heats(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a < b) - (a > b);
}

/* What a row needs to be shown. The hottest always is. */
static double least_heat(const struct sheet *sheet, const struct annotated *counts, size_t count)
{
	double *heats = heap_zeroed(count + 1, sizeof(*heats));
	double least = sheet->view->options.least_percent;
	size_t spots = sheet->annotation->most_spots;

	for (size_t i = 0; i < count; i++)
		heats[i] = heat_of(sheet, &counts[i]);
	qsort(heats, count, sizeof(*heats), compare_heats);
	if (spots && spots <= count && heats[spots - 1] > least)
		least = heats[spots - 1];
	if (heats[0] < least)
		least = heats[0];
	free(heats);
	return least;
}

/* Which rows are near a hot one. The caller frees the result. */
static bool *choose_rows(const struct sheet *sheet, const struct annotated *counts, size_t count)
{
	double least = least_heat(sheet, counts, count);
	bool *shown = heap_zeroed(count + 1, sizeof(*shown));

	for (size_t i = 0; i < count; i++) {
		if (heat_of(sheet, &counts[i]) < least)
			continue;
		for (size_t near = i - min_size(i, ROWS_AROUND);
		     near <= i + ROWS_AROUND && near < count; near++)
			shown[near] = true;
	}
	return shown;
}

/* Prints one row for those from `first` on that are not shown, and returns where they end. */
static size_t print_left_out(const struct sheet *sheet, const struct annotated *counts,
			     const bool *shown, size_t first, size_t end, const char *noun)
{
	uint64_t samples = 0;
	size_t at = first;

	for (; at < end && !shown[at]; at++)
		samples += counts[at].own.samples;
	print_row(sheet, NULL, STYLE_DIM, "... %zu %s%s with %" PRIu64 " sample%s", at - first,
		  noun, at - first == 1 ? "" : "s", samples, samples == 1 ? "" : "s");
	return at;
}

static void print_source_file(const struct sheet *sheet, const bool *shown, size_t first,
			      size_t end)
{
	const struct listing_line *lines = sheet->listing->lines.items;

	if (!lines[first].text || !memchr(shown + first, true, end - first))
		return;
	print_titles(sheet, lines[first].read_from);
	for (size_t i = first; i < end;) {
		if (!shown[i]) {
			i = print_left_out(sheet, sheet->annotation->lines, shown, i, end, "line");
			continue;
		}
		if (i > first && shown[i - 1] && lines[i].number != lines[i - 1].number + 1)
			print_row(sheet, NULL, STYLE_DIM, "  ...");
		print_row(sheet, &sheet->annotation->lines[i], STYLE_PLAIN, "%5u  %s",
			  lines[i].number, text_of(&lines[i], false).text);
		tell_of_row(sheet, ANNOTATION_LINE, &sheet->annotation->lines[i]);
		i++;
	}
}

static void print_source(const struct sheet *sheet)
{
	const struct listing_line *lines = sheet->listing->lines.items;
	size_t count = sheet->listing->lines.count;
	bool *shown = choose_rows(sheet, sheet->annotation->lines, count);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && lines[end].file == lines[first].file)
			end++;
		print_source_file(sheet, shown, first, end);
	}
	free(shown);
}

static bool is_within(const struct listing *listing, uint32_t inner, uint32_t outer)
{
	while (inner != LISTING_NONE && inner != outer)
		inner = listing->places.items[inner].outer;
	return inner == outer;
}

/* Prints a place below the calls that it is inlined by, but for those that `last` had too. */
static int print_place(const struct sheet *sheet, uint32_t index, uint32_t last, bool is_call)
{
	const struct listing *listing = sheet->listing;
	const struct listing_place *place = &listing->places.items[index];
	int depth =
		place->outer == LISTING_NONE ? 0 : 1 + print_place(sheet, place->outer, last, true);
	struct source_text text = { "" };

	if (is_call ? is_within(listing, last, index) : index == last)
		return depth;
	if (place->line != LISTING_NONE)
		text = text_of(&listing->lines.items[place->line], true);
	print_row(sheet, NULL, STYLE_GREEN, "%*s%s%s%s%s  %s",
		  2 * (depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT), "",
		  position_of(listing, place->line).text, depth ? " [inlined " : "",
		  depth && place->function ? place->function : "", depth ? "]" : "", text.text);
	return depth;
}

static void print_instruction(const struct sheet *sheet, size_t index)
{
	const struct listing_instruction *all = sheet->listing->instructions.items;
	const struct listing_instruction *instruction = &all[index];
	char digits[2 * LISTING_MOST_BYTES + 1] = "", target[32] = "";
	char jump = instruction->jumps_to == LISTING_NONE ? ' '
		    : instruction->jumps_to > index	  ? 'v'
							  : '^';

	if (sheet->bytes_width)
		text_from_hex_bytes(digits, instruction->bytes.data, instruction->bytes.size);
	/* An instruction that is shown as bytes does not say where it goes. */
	if (jump != ' ' && !instruction->comment && !strstr(instruction->text, "0x"))
		text_format(target, sizeof(target), "  <0x%" PRIx64 ">",
			    all[instruction->jumps_to].address);
	print_row(sheet, &sheet->annotation->instructions[index], STYLE_PLAIN,
		  "  %c %*" PRIx64 " %c %-*s%s%s%s%s%s", instruction->is_jump_target ? '>' : ' ',
		  sheet->address_width, instruction->address, jump, sheet->bytes_width, digits,
		  instruction->text, target, instruction->comment ? "  <" : "",
		  instruction->comment ? instruction->comment : "",
		  instruction->comment ? ">" : "");
}

static void print_instructions(const struct sheet *sheet)
{
	const struct listing *listing = sheet->listing;
	size_t count = listing->instructions.count;
	bool *shown = choose_rows(sheet, sheet->annotation->instructions, count);
	uint32_t last = LISTING_NONE;

	print_titles(sheet, "Instructions (^ jumps up, v down, > is a target)");
	for (size_t i = 0; i < count;) {
		const struct listing_instruction *instruction = &listing->instructions.items[i];

		if (!shown[i]) {
			i = print_left_out(sheet, sheet->annotation->instructions, shown, i, count,
					   "instruction");
			last = LISTING_NONE;
			continue;
		}
		if (instruction->starts) {
			print_row(sheet, NULL, STYLE_BOLD, "in %s:", instruction->starts);
			last = LISTING_NONE;
		}
		if (instruction->place != LISTING_NONE && listing->lines.count)
			print_place(sheet, instruction->place, last, false);
		last = instruction->place;
		print_instruction(sheet, i);
		tell_of_row(sheet, ANNOTATION_INSTRUCTION, &sheet->annotation->instructions[i++]);
	}
	free(shown);
}

void annotation_print(struct view *view, const struct annotation *annotation)
{
	const struct listing *listing = annotation->listing;
	struct sheet sheet = { view, annotation, listing,
			       .has_calls = annotation->all.called.samples };

	for (size_t i = 0; i < listing->lines.count; i++)
		sheet.has_calls |= annotation->lines[i].called.samples != 0;
	for (size_t i = 0; i < listing->instructions.count; i++) {
		const struct listing_instruction *instruction = &listing->instructions.items[i];
		int digits = 2 * (int)instruction->bytes.size + 2;

		sheet.address_width = (67 - __builtin_clzll(instruction->address | 1)) / 4;
		if (annotation->shows_bytes && digits > sheet.bytes_width)
			sheet.bytes_width = digits;
	}
	print_summary(&sheet);
	if (listing->lines.count) {
		print_hottest(&sheet);
		print_source(&sheet);
	}
	print_instructions(&sheet);
}
