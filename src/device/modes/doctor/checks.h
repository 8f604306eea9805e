/* Tries what perflet can use, on itself and a child of its own, and leaves nothing changed. */
#ifndef DEVICE_MODES_DOCTOR_CHECKS_H
#define DEVICE_MODES_DOCTOR_CHECKS_H

#include "base/error.h"

struct check_result {
	const char *feature;
	const char *remedy; /* NULL if it works; or else lines with the cause and the remedy */

	/* Only for the feature "sampler", and if there is one: its name, and why it is that one. */
	const char *sampler;
	const char *reason;
};

typedef void check_reporter(void *context, const struct check_result *result);

int checks_run(check_reporter *report, void *context, struct error *err);

#endif
