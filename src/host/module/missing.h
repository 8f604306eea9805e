/* Whether this host has a module's files. */
#ifndef HOST_MODULE_MISSING_H
#define HOST_MODULE_MISSING_H

#include "format/own_records.h"
#include "host/module/module_set.h"

struct module_availability {
	bool code;  /* a file to unwind with */
	bool debug; /* a file with DWARF */
};

struct module_identity module_identity_of(const struct module_record *record);

/* Searches as the resolver would, and so warns of a file that has another build id. */
struct module_availability module_availability(struct module_set *set,
					       const struct module_identity *identity);

#endif
