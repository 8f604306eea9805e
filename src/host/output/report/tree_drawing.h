/*
 * A call tree as text. Only a fork indents: a row with one child has it straight below.
 *
 *   main
 *     |-parse
 *     | read
 *     `-draw
 */
#ifndef HOST_OUTPUT_REPORT_TREE_DRAWING_H
#define HOST_OUTPUT_REPORT_TREE_DRAWING_H

#include "host/output/report/tree.h"

/* `figures` is the tree's rows, with the columns that stand to the left of the drawing. */
void tree_draw(struct view *view, const struct tree *tree, const struct table *figures);

/* "[inlined] [guessed]", "[cut: dump_short]" and the like, or nothing. */
struct label_buffer tree_row_marks(const struct tree *tree, const struct tree_row *row);

/*
 * The labels that a row has of its own, with the symbol first, as untrusted text on the heap. A
 * module that stands beside others is in parentheses, and is there only `with_module`.
 */
char *tree_row_name(const struct tree *tree, const struct tree_row *row, bool with_module);

#endif
