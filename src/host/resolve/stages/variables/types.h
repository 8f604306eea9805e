/* C and C++ types, reduced to what it takes to find and show values. */
#ifndef HOST_RESOLVE_STAGES_VARIABLES_TYPES_H
#define HOST_RESOLVE_STAGES_VARIABLES_TYPES_H

#include <elfutils/libdw.h>

#include "arch/arch.h"

enum type_kind {
	TYPE_UNKNOWN, /* void, a function, or something unreadable */
	TYPE_UNSIGNED,
	TYPE_SIGNED,
	TYPE_REAL,
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_ARRAY,
	TYPE_RECORD, /* a struct, class or union */
};

struct type {
	enum type_kind kind;
	Dwarf_Die die; /* without typedefs and qualifiers */
	uint64_t size; /* 0 when it is unknown */
	bool is_char;
	unsigned dimension; /* of an array: how many indexes have been applied to `die` */
	uint64_t count;	    /* of an array's elements, or 0 */
};

/* The type of a variable, a member or a function's result. */
struct type type_of(Dwarf_Die *die);
struct type type_from(Dwarf_Die die);

/* What a pointer or a reference leads to, or an array's element. */
struct type type_inner(const struct type *type);

struct type_member {
	Dwarf_Die die;
	const char *name; /* NULL for a base class and for an anonymous struct or union */
	struct type type;
	uint64_t offset;
	unsigned shift; /* a bit field starts this many bits, less than 8, after `offset` in memory
			 */
	unsigned width; /* of a bit field, or 0 */
};

/* Steps through a record's members. Start from zeros. */
bool type_next_member(const struct type *record, struct type_member *member);

/* Which word of the calling convention holds a parameter, from 0; or -1 if that is not simple. */
int argument_index(const struct arch *arch, Dwarf_Die *function, Dwarf_Die *parameter);

#endif
