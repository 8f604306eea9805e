/* A function's instructions, with the source lines that they came from. It holds no counts. */
#ifndef HOST_OUTPUT_ANNOTATE_LISTING_H
#define HOST_OUTPUT_ANNOTATE_LISTING_H

#include "base/string_pool.h"
#include "host/output/annotate/source_files.h"
#include "host/resolve/model/resolved.h"

#define LISTING_NONE UINT32_MAX
#define LISTING_MOST_BYTES 32 /* of an instruction */

/* What the resolver must give for the frames that listing_make() takes. */
#define LISTING_NEEDS (NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES)

/* All text in these structures is untrusted, and lasts as long as the listing. */
struct listing_line {
	const char *file; /* as DWARF has it; equal paths are one pointer */
	uint32_t number;
	const char *text;      /* NULL without the source */
	const char *read_from; /* the file on this host that has the text */
	bool has_code;	       /* or else it is there to make the source readable */
};

/* A line, within the calls by which it was inlined. */
struct listing_place {
	uint32_t line;	      /* an index of `lines`, or LISTING_NONE */
	uint32_t outer;	      /* the index of the place of the call, or LISTING_NONE */
	const char *function; /* that the line is in; may be NULL */
};

struct listing_instruction {
	uint64_t address;   /* as linked */
	struct bytes bytes; /* empty where the host lacks the code */
	const char *text;   /* hex digits where it cannot be decoded; empty without bytes */
	const char
		*comment;   /* the function that it goes to or the variable that it uses; or NULL */
	const char *starts; /* the name of the function, at the first of a stretch; or NULL */
	uint32_t place;	    /* an index of `places`: the innermost one; or LISTING_NONE */
	uint32_t jumps_to;  /* an index of `instructions`, or LISTING_NONE */
	bool is_jump_target;
	bool is_delay_slot; /* of the instruction before it */
};

struct listing {
	const struct function *function;
	VECTOR(struct listing_instruction) instructions; /* by address */
	VECTOR(struct listing_line) lines;		 /* file by file, and then by number */
	VECTOR(struct listing_place) places;
	VECTOR(const char *) notes; /* what is missing or in doubt, each with its remedy */
	struct string_pool strings;
};

/*
 * Lists a function, with all that is inlined into it. One that is itself inlined is listed wherever
 * `frames` show it. Those are frames of `function`, innermost or not, in any order. Without the
 * code, the listing has only their addresses.
 */
struct listing *listing_make(const struct function *function, const struct frame *const *frames,
			     size_t count, struct source_files *sources);
void listing_free(struct listing *listing);

/* A frame's module, if its files are here and the frame's address is one of theirs; or NULL. */
struct module *listing_module_of(const struct frame *frame);

/* The index of a frame's instruction, which for a return address is the call; or LISTING_NONE. */
uint32_t listing_find(const struct listing *listing, const struct frame *frame);

#endif
