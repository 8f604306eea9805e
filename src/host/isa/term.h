/* A value that is known only in terms of the registers at some other moment. */
#ifndef HOST_ISA_TERM_H
#define HOST_ISA_TERM_H

#include "host/isa/target.h"

/* Registers are numbered as in DWARF. Rules name the canonical frame address as one more. */
#define REGISTER_CFA UNWIND_REGISTERS

enum term_kind {
	TERM_UNKNOWN,
	TERM_SUM,	      /* base + offset */
	TERM_LOAD,	      /* the word at the address that the line above gives */
	TERM_EXPRESSION,      /* the DWARF expression at index `offset` */
	TERM_LOAD_EXPRESSION, /* the word at the address that the line above gives */
};

struct term {
	int32_t offset;
	uint8_t kind;
	uint8_t base;
	uint16_t number; /* in a rule: of the caller's register that it gives */
};

/* An offset that does not fit gives TERM_UNKNOWN. */
struct term term_of(enum term_kind kind, unsigned base, int64_t offset);

/* Whether the term is what register `number` held at that other moment. */
static inline bool term_is_register(const struct term *term, unsigned number)
{
	return term->kind == TERM_SUM && term->base == number && term->offset == 0;
}

#endif
