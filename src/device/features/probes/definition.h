/*
 * Probes that this process defines in tracefs. The uprobe and kprobe PMUs would need no cleaning
 * up, but cannot fetch, and an inherited event of theirs makes the target's fork() fail.
 */
#ifndef DEVICE_FEATURES_PROBES_DEFINITION_H
#define DEVICE_FEATURES_PROBES_DEFINITION_H

#include "base/error.h"

struct definition {
	int control;	/* uprobe_events or kprobe_events, with the lock that says it is in use */
	char name[112]; /* GROUP/EVENT */
};

/* Reserves a name that ends with something like `hint`. */
int definition_begin(struct definition *definition, int tracefs, bool in_kernel, const char *hint,
		     struct error *err);

/* `kind` is such as "p" or "r". Since Linux 5.4 there may be several. Leaves errno set. */
bool definition_add_site(const struct definition *definition, const char *kind, const char *place,
			 const char *arguments);

/* Its events must be closed. */
void definition_remove(struct definition *definition);

/* Removes the definitions that no living perflet has. */
void definitions_sweep(int tracefs);

/* The same for a run without probes, which is not worth a mount. */
void definitions_sweep_if_mounted(void);

#endif
