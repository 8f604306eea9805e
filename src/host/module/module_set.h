/* Every module that a resolver has met, and where the host looks for their files. */
#ifndef HOST_MODULE_MODULE_SET_H
#define HOST_MODULE_MODULE_SET_H

#include "host/module/find/finder.h"
#include "host/module/module.h"

struct module_set;

struct module_set *module_set_create(const struct search_paths *paths,
				     const struct notifier *notifier);
void module_set_destroy(struct module_set *set);

/* The module with this identity, made if it is new. No file is looked for yet. */
struct module *module_set_get(struct module_set *set, const struct module_identity *identity);

/* Whether a file was looked for and nothing was found, not even one with names alone. */
bool module_is_missing(const struct module *module);

/* Whether code was looked for and only a file with names was found. */
bool module_lacks_code(const struct module *module);

#endif
