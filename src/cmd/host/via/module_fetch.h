/* Brings the sampled modules that this host lacks from the board into the cache of modules. */
#ifndef CMD_HOST_VIA_MODULE_FETCH_H
#define CMD_HOST_VIA_MODULE_FETCH_H

#include "cmd/host/via/connection.h"

/* What goes wrong is a warning, since the recording stands. `progress` may be NULL. */
void module_fetch(struct connection *connection, const char *recording,
		  const struct notifier *progress);

#endif
