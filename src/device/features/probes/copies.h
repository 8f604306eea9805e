/* The copies and pieces that a compiler makes of a function, known by their names' suffixes. */
#ifndef DEVICE_FEATURES_PROBES_COPIES_H
#define DEVICE_FEATURES_PROBES_COPIES_H

#include "device/kernel/binary.h"

/* Of several suffixes, the one that is last here decides. */
enum copy_kind {
	COPY_SAME,	    /* the function itself, perhaps renamed */
	COPY_NEW_ARGUMENTS, /* it is entered as the function is, but arguments may be gone or moved
			     */
	COPY_NEW_RESULT,    /* and its result may be dropped too */
	COPY_PART, /* the rest of a call that began in the function, or in an inlined copy */
	COPY_NONE, /* a cold part, which is no entry; or some other function */
};

/* `suffixes` is such as ".constprop.0.isra.0", or "". It may go on after a '+' or a tab. */
enum copy_kind copy_kind_of(const char *suffixes);

/* The same for a whole name, or for a site's label. A piece of a function gives COPY_SAME. */
enum copy_kind copy_kind_of_label(const char *label);

/*
 * Writes a FETCH with its name, which it gets here if it has none. One that a copy of this kind may
 * have elsewhere becomes null, and then this gives true.
 */
bool copy_write_fetch(enum copy_kind kind, const char *fetch, char *out, size_t size);

/* Tells of a copy or a part that gets no probe. */
void copy_say_unprobed(const struct notifier *notifier, const char *name, enum copy_kind kind);

/* Names the functions that have one of this name inlined. Only a full build, by DWARF, can. */
OPTIONAL void copy_say_inlined(const struct binary *binary, const char *name,
			       const struct notifier *notifier);

#endif
