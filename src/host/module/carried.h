/* What a recording carries of its modules, so that it can be read where their files are not. */
#ifndef HOST_MODULE_CARRIED_H
#define HOST_MODULE_CARRIED_H

#include "format/stream.h"
#include "host/module/module_set.h"
#include "read/catalog.h"

/* Whether blobs of this kind describe modules. */
bool blob_describes_module(uint32_t kind);

/* Each returns whether the module has anything new. The catalog must last while it is used. */
bool module_take_vdso(struct module *module, struct bytes image);
bool module_take_embedded(struct module *module, const struct catalog *catalog);

/* Unwinding or decoding this module took its instructions, so they have to be carried too. */
void module_want_code(const struct module *module);

/* Puts, as blobs, what was used of the host's files for every module of the set. */
int module_set_put_blobs(struct module_set *set, struct sink *sink, struct error *err);

#endif
