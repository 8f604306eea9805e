/* What is true of a system call of some name, whatever its number. */
#ifndef HOST_RESOLVE_STAGES_CALLS_CALL_FACTS_H
#define HOST_RESOLVE_STAGES_CALLS_CALL_FACTS_H

#include "host/resolve/stages/calls/constants.h"

#define CALL_REGISTERS 6

/* Each is a letter, for the table in call_facts.c. */
enum call_effect {
	EFFECT_NONE,
	EFFECT_OPEN = 'o', /* `flags` tells close-on-exec */
	EFFECT_CLOSE = 'c',
	EFFECT_CLOSE_RANGE = 'r',
	EFFECT_DUPLICATE = 'd',
	EFFECT_CONTROL = 't',
	EFFECT_CHANGE_FOLDER = 'w',
	EFFECT_FORK = 'f',
};

/* Each is its letter in a signature. */
enum argument_type {
	ARGUMENT_UNUSED = '-',
	ARGUMENT_CONSTANTS = '|',
	ARGUMENT_INT = 'i',
	ARGUMENT_UNSIGNED = 'u',
	ARGUMENT_LONG = 'l',
	ARGUMENT_SIZE = 'z',
	ARGUMENT_BITS = 'b', /* an int in hex */
	ARGUMENT_HEX = 'h',  /* a long in hex */
	ARGUMENT_POINTER = 'x',
	ARGUMENT_DESCRIPTOR = 'd',
	ARGUMENT_FOLDER = 'a', /* the descriptor that the next path is relative to */
	ARGUMENT_PATH = 'p',
	ARGUMENT_TARGET = 't', /* of a symbolic link: a path that the call does not follow */
	ARGUMENT_STRING = 's',
	ARGUMENT_MODE = 'm',
	ARGUMENT_NODE_MODE = 'M',   /* with the type of file */
	ARGUMENT_OWNER = 'o',	    /* a user or a group */
	ARGUMENT_SHORT_OWNER = 'O', /* the same, in a call that once had 16 bits for it */
	ARGUMENT_REQUEST = 'R',	    /* of ioctl() */
	ARGUMENT_PAGES = 'G',	    /* an offset in units of 4,096 bytes */

	/* 64-bit numbers */
	ARGUMENT_WIDE = 'q',	 /* in two registers, if one is too small */
	ARGUMENT_LOW_HIGH = 'L', /* always in two, of which a 64-bit kernel needs the first */
	ARGUMENT_HIGH_LOW = 'H',

	/* clone()'s flags, and the three arguments that it uses only if they say so */
	ARGUMENT_CLONE_FLAGS = 'c',
	ARGUMENT_PARENT_TID = 'P',
	ARGUMENT_CHILD_TID = 'C',
	ARGUMENT_TLS = 'T',
};

struct call_argument {
	enum argument_type type;
	bool optional;
	uint8_t place;			/* its first register, from 0 */
	const struct constant_set *set; /* for ARGUMENT_CONSTANTS */
};

/* The members that name a register count from 1, and 0 means none. */
struct call_facts {
	uint8_t register_count;
	uint8_t descriptor; /* the first */
	uint8_t path;	    /* the first */
	uint8_t folder;	    /* the descriptor that `path` is relative to */
	uint8_t flags;	    /* of a new descriptor */
	uint8_t map_flags;
	uint8_t paths[2]; /* the registers, from 0, of its paths and of a link's target */
	uint8_t path_count;
	uint8_t argument_count;
	bool is_cut; /* it has more arguments than tracepoints show */
	enum call_effect effect;
	struct call_argument arguments[CALL_REGISTERS];
};

/* In call_signatures.c, which explains them. */
extern const char common_signatures[];

/* A call that is not known has six arguments, in hex. */
struct call_facts call_facts_of(const char *name, struct constant_book *book, unsigned word_size);

/* Reads a signature's next word. At the line's end, or at a ")", it gives ARGUMENT_UNUSED and
 * stays. */
struct call_argument call_read_argument(const char **words, struct constant_book *book);

/*
 * Names a recent system call that the recorder had no name for. NULL if the host has none either.
 */
const char *call_late_name(const struct arch *arch, uint64_t number);

/* Such as "ENOENT" for -2. NULL for a result that is no known error. */
const char *call_error_name(struct constant_book *book, int64_t result);

#endif
