/* What a part of a C expression stands for: a type, and the way to the bytes at run time. */
#ifndef HOST_RESOLVE_STAGES_VARIABLES_OBJECT_H
#define HOST_RESOLVE_STAGES_VARIABLES_OBJECT_H

#include "host/resolve/stages/variables/c_expression.h"
#include "host/resolve/stages/variables/location.h"
#include "host/resolve/stages/variables/types.h"

struct object {
	struct type type;
	struct location location;
	uint64_t offset; /* within the location */
	unsigned shift;
	unsigned width; /* of a bit field, or 0 */
	bool big_endian;
};

/* On failure these say what is wrong, and the caller adds where in the expression. */
int object_of_variable(const struct c_context *context, const char *name, struct object *object,
		       struct c_fetch *fetch, struct error *err);
int object_member(const struct c_context *context, struct object *object, const char *name,
		  struct error *err);

/* Replaces a pointer by the memory that it points to, which is left without a type. */
int object_pointee(struct object *object, struct error *err);

/* Replaces an array or a pointer by its element with this index. */
int object_element(struct object *object, int64_t index, struct error *err);

/*
 * Gives a formula for the object's address, or else for its value, which is to be moved down by
 * `*shift` bits to give the bytes that the object touches. Returns the enum piece_kind that says
 * which, or -1.
 */
int object_formula(const struct object *object, struct formula *formula, unsigned *shift,
		   struct error *err);

#endif
