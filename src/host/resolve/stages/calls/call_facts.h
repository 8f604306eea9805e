/* What is true of a system call of some name, whatever its number. */
#ifndef HOST_RESOLVE_STAGES_CALLS_CALL_FACTS_H
#define HOST_RESOLVE_STAGES_CALLS_CALL_FACTS_H

#include "base/common.h"

enum call_effect {
	EFFECT_NONE,
	EFFECT_OPEN, /* `flags` tells close-on-exec */
	EFFECT_CLOSE,
	EFFECT_CLOSE_RANGE,
	EFFECT_DUPLICATE,
	EFFECT_CONTROL,
	EFFECT_CHANGE_FOLDER,
	EFFECT_FORK,
};

/* The members that name an argument count from 1, and 0 means none. */
struct call_facts {
	uint8_t argument_count;
	uint8_t descriptor;
	uint8_t folder; /* the descriptor that its path is relative to */
	uint8_t flags;
	bool takes_path;
	enum call_effect effect;
};

/* A call that is not known has six arguments. */
struct call_facts call_facts_of(const char *name, unsigned word_size);

/*
 * Names a recent system call that the recorder had no name for. NULL if the host has none either.
 */
const char *call_late_name(uint64_t number);

/* Such as "ENOENT" for -2. NULL for a result that is no known error. */
const char *call_error_name(int64_t result);

#endif
