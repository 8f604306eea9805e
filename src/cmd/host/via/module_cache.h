/* Fills the cache of modules, which the finder reads last, and keeps it within its size. */
#ifndef CMD_HOST_VIA_MODULE_CACHE_H
#define CMD_HOST_VIA_MODULE_CACHE_H

#include "base/file.h"
#include "cmd/host/via/connection.h"
#include "host/module/find/identity.h"

struct module_cache {
	char folder[PATH_SIZE];
	uint64_t limit; /* of the cache, and of what one run takes from a board */
	uint64_t spent; /* of that */
	uint64_t added; /* bytes that were kept */
};

/* `cache` starts as zeros. Nothing is created yet. */
int module_cache_open(struct module_cache *cache, struct error *err);

/*
 * Copies the board's file at `place`, and keeps it only if it is the module. Gives 1 if it was, 0,
 * or -1 if no other module can be added either.
 */
int module_cache_add(struct module_cache *cache, struct connection *connection, const char *place,
		     const struct module_identity *module, struct error *err);

/* Makes the file at this path in the cache, if there is one, the last to be trimmed. */
void module_cache_note_use(const char *path);

/* Deletes the files that have been unused for longest, until the rest fit the limit. */
void module_cache_trim(const struct module_cache *cache);

#endif
