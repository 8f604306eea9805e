/* Finds the device build that suits the board, and puts it there. */
#ifndef CMD_HOST_VIA_DEVICE_BUILD_H
#define CMD_HOST_VIA_DEVICE_BUILD_H

#include "cmd/host/via/connection.h"

/* Copies nothing if the board has this very build. `notifier` hears of a copy, and may be NULL. */
int device_build_install(struct connection *connection, const struct notifier *notifier,
			 struct error *err);

#endif
