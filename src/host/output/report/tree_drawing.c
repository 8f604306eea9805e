#include "host/output/report/tree_drawing.h"

#include <inttypes.h>

#include "host/output/common/by_id.h"
#include "host/output/common/safe_text.h"

#define MOST_LEVELS 30 /* of indentation; the next starts at the left again, after its number */
#define LEAST_LEVELS 4
#define LEAST_NAME_ROOM 16
#define LONGEST_CYCLE 32 /* in rows */
#define LEAST_REPEATS 3	 /* for one line to stand for them */

/* A line of the drawing. It has the figures of a row, or of the rows that repeat others. */
struct tree_line {
	struct tree_row row; /* first, so that the figures' columns find their fields */
	char *text;
};

struct tree_drawing {
	const struct tree *tree;
	size_t room; /* for a line's text, or SIZE_MAX */
	size_t levels_per_pass;
	uint32_t *levels;     /* by row: how many forks lead to it */
	VECTOR(bool) goes_on; /* by level: whether the fork there has further children */
	VECTOR(struct tree_line) lines;
};

static void append(struct label_buffer *buffer, const char *gap, const char *text)
{
	size_t used = strlen(buffer->text);

	text_format(buffer->text + used, sizeof(buffer->text) - used, "%s%s", used ? gap : "",
		    text);
}

static const char *label_for(const struct tree *tree, const struct tree_row *row, const char *name)
{
	const struct sort_key *key = sort_keys_find(tree->request.keys, name);

	return key ? row->labels[key - tree->request.keys->items] : NULL;
}

struct label_buffer tree_row_marks(const struct tree *tree, const struct tree_row *row)
{
	const char *code = label_for(tree, row, "symbol");
	struct label_buffer marks = { "" };
	char text[64];

	if (!code)
		code = label_for(tree, row, "line");
	if (row->kind == ROW_CUT)
		text_format(marks.text, sizeof(marks.text), "[cut: %s]", stack_end_name(row->key));
	/* A module, a file or unknown code is many functions, which neither recurse nor are
	 * inlined. */
	if (code && code[0] != '[' && (row->some_marks & PATH_INLINED))
		append(&marks, " ",
		       row->all_marks & PATH_INLINED ? "[inlined]" : "[partly inlined]");
	if (row->some_marks & PATH_GUESSED)
		append(&marks, " ",
		       row->all_marks & PATH_GUESSED ? "[guessed]" : "[partly guessed]");
	text_format(text, sizeof(text), "[recursive: up to %" PRIu32 " deep]", row->most_in_a_row);
	if (code && code[0] != '[' && row->most_in_a_row > 1)
		append(&marks, " ", text);
	return marks;
}

/* Labels such as "app+0x1a40", "[app]" and "[no lines: app]" have their module in them. */
static bool names_module(const char *name, const char *module)
{
	const char *rest = text_after(name, module);

	return rest ? text_after(rest, "+0x") || (!*rest && module[0] == '[')
		    : name[0] == '[' && strstr(name, module);
}

/* Frees `text`, which may be NULL. */
static char *joined(char *text, const char *before, const char *more, const char *after)
{
	size_t used = text ? strlen(text) : 0;
	size_t room = strlen(before) + strlen(more) + strlen(after) + 1;

	text = heap_resize(text, used + room, 1);
	text_format(text + used, room, "%s%s%s", before, more, after);
	return text;
}

char *tree_row_name(const struct tree *tree, const struct tree_row *row, bool with_module)
{
	const struct sort_keys *keys = tree->request.keys;
	const char *symbol = label_for(tree, row, "symbol"),
		   *module = label_for(tree, row, "module");
	char *name = symbol ? heap_text(symbol) : NULL;

	for (size_t i = 0; row->kind != ROW_CUT && i < keys->count; i++) {
		const struct sort_key *key = &keys->items[i];
		const char *label = row->labels[i];

		if (row->kind == ROW_GROUP && key->kind->of_sample) {
			/* A thread's name speaks for itself, and a number does not. */
			bool bare = text_equal(key->name, "comm");

			name = joined(name, name ? "  " : "", bare ? "" : key->name,
				      bare ? "" : "=");
			name = joined(name, "", label ? label : "-", "");
		} else if (key->kind->of_frame && label && !text_equal(key->name, "symbol") &&
			   !text_equal(key->name, "module")) {
			name = joined(name, name ? "  " : "", label, "");
		}
	}
	if (!name)
		return heap_text(module ? module : row->kind == ROW_CUT ? "" : "-");
	return module && with_module && !names_module(name, module)
		       ? joined(name, " (", module, ")")
		       : name;
}

/* The lines that lead to a row. `is_fork` is for the row that a fork's line ends at. */
static struct label_buffer draw_guides(const struct tree_drawing *drawing, size_t index,
				       bool is_fork)
{
	size_t level = drawing->levels[index];
	size_t passed =
		level ? (level - 1) / drawing->levels_per_pass * drawing->levels_per_pass : 0;
	struct label_buffer guides = { "" };

	if (passed)
		text_format(guides.text, sizeof(guides.text), "%zu> ", passed);
	else if (drawing->tree->rows.items[index].depth)
		append(&guides, "", "  ");
	for (size_t at = passed + 1; at <= level; at++) {
		bool goes_on = drawing->goes_on.items[at];

		if (at == level && is_fork)
			append(&guides, "", goes_on ? "|-" : "`-");
		else
			append(&guides, "", goes_on ? "| " : "  ");
	}
	return guides;
}

/* Where the line is too long, the name gives way, so that no mark is lost. */
static void add_line(struct tree_drawing *drawing, const struct tree_row *row, const char *guides,
		     const char *name, struct label_buffer marks)
{
	const struct tree_request *request = &drawing->tree->request;
	double hidden = percent_of(row->hidden, tally_whole(request->event));
	char *safe = safe_text(name), note[64];

	text_format(note, sizeof(note), "[%.2f%% in %" PRIu64 " hidden]", hidden,
		    row->hidden_children);
	if (row->hidden_children && hidden >= request->threshold)
		append(&marks, " ", note);

	size_t others = strlen(guides) + strlen(marks.text) + (marks.text[0] != '\0');
	size_t room = max_size(drawing->room - min_size(others, drawing->room), LEAST_NAME_ROOM);

	if (safe_text_length(safe) > room)
		memcpy(safe + safe_text_prefix(safe, room - 2), "..", sizeof(".."));
	*VECTOR_ADD(&drawing->lines) =
		(struct tree_line){ *row,
				    joined(joined(NULL, guides, safe, ""),
					   safe[0] && marks.text[0] ? " " : "", marks.text, "") };
	free(safe);
}

static void place_row(struct tree_drawing *drawing, size_t index)
{
	const struct tree_row *rows = drawing->tree->rows.items, *row = &rows[index];

	if (row->parent == NO_PARENT)
		return;
	drawing->levels[index] = drawing->levels[row->parent];
	if (rows[row->parent].children > 1) {
		uint32_t level = ++drawing->levels[index];

		*BY_ID(&drawing->goes_on, level) = !row->is_last;
	}
}

static void draw_row(struct tree_drawing *drawing, size_t index)
{
	const struct tree *tree = drawing->tree;
	const struct tree_row *row = &tree->rows.items[index];
	const struct tree_row *parent =
		row->parent == NO_PARENT ? NULL : &tree->rows.items[row->parent];
	/* The tally keeps each label once, so equal ones are one pointer. */
	char *name = tree_row_name(tree, row,
				   !parent || label_for(tree, parent, "module") !=
						      label_for(tree, row, "module"));

	place_row(drawing, index);
	add_line(drawing, row, draw_guides(drawing, index, parent && parent->children > 1).text,
		 name, tree_row_marks(tree, row));
	free(name);
}

static bool rows_are_alike(const struct tree_row *a, const struct tree_row *b)
{
	return a->kind == b->kind && a->key == b->key && a->some_marks == b->some_marks &&
	       a->all_marks == b->all_marks && a->most_in_a_row == b->most_in_a_row;
}

/*
 * Functions that call each other in turn make a chain that repeats itself. Draws one line for the
 * rows from `index` on that only repeat some of the `chained` before them, and gives their number.
 */
static size_t draw_repeats(struct tree_drawing *drawing, size_t index, size_t chained)
{
	const struct tree_row *rows = drawing->tree->rows.items;

	for (size_t cycle = 2; cycle <= min_size(chained, LONGEST_CYCLE); cycle++) {
		size_t count = 0;

		/* A row with a child is never the last, so this stays within the rows. */
		while (rows[index + count].children == 1 &&
		       rows_are_alike(&rows[index + count], &rows[index + count - cycle]))
			count++;
		if (count / cycle < LEAST_REPEATS)
			continue;

		struct tree_row sum = rows[index];
		struct label_buffer text;

		count -= count % cycle;
		for (size_t i = 0; i < count; i++)
			place_row(drawing, index + i);
		for (size_t i = 1; i < count; i++) {
			sum.self += rows[index + i].self;
			sum.hidden += rows[index + i].hidden;
			sum.hidden_children += rows[index + i].hidden_children;
		}
		text_format(text.text, sizeof(text.text), "[the last %zu rows, %zu more times]",
			    cycle, count / cycle);
		add_line(drawing, &sum, draw_guides(drawing, index, false).text, "", text);
		return count;
	}
	return 0;
}

static void draw_rows(struct tree_drawing *drawing)
{
	size_t chained = 0; /* how many of the last lines are rows with one child each */

	for (size_t index = 0; index < drawing->tree->rows.count;) {
		size_t repeats = draw_repeats(drawing, index, chained);

		if (!repeats)
			draw_row(drawing, index);
		chained = !repeats && drawing->tree->rows.items[index].children == 1 ? chained + 1
										     : 0;
		index += max_size(repeats, 1);
	}
}

void tree_draw(struct view *view, const struct tree *tree, const struct table *figures)
{
	struct tree_drawing drawing = {
		.tree = tree, .levels = heap_zeroed(tree->rows.count + 1, sizeof(uint32_t))
	};
	struct column columns[MAX_COLUMNS + 1] = { 0 };
	struct table table = *figures;
	size_t count = 0;

	drawing.room = view->width - min_size(table_width(view, figures) + COLUMN_GAP, view->width);
	/* A level is two characters, and most of the room is for names and marks. */
	drawing.levels_per_pass = min_size(max_size(drawing.room / 5, LEAST_LEVELS), MOST_LEVELS);
	draw_rows(&drawing);
	for (; figures->columns[count].key; count++)
		columns[count] = figures->columns[count];
	columns[count] =
		(struct column){ "text", tree->request.toward_callers ? "Callers" : "Callees",
				 COLUMN_TEXT, offsetof(struct tree_line, text) };
	table.columns = columns;
	table.rows = drawing.lines.items;
	table.count = drawing.lines.count;
	table.row_size = sizeof(struct tree_line);
	table_show(view, &table);
	for (size_t i = 0; i < drawing.lines.count; i++)
		free(drawing.lines.items[i].text);
	free(drawing.lines.items);
	free(drawing.goes_on.items);
	free(drawing.levels);
}
