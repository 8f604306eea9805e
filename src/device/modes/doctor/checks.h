/* Tries what perflet can use, on the calling thread alone, and leaves nothing changed. */
#ifndef DEVICE_MODES_DOCTOR_CHECKS_H
#define DEVICE_MODES_DOCTOR_CHECKS_H

#include "base/error.h"

/* `remedy` is NULL for a feature that works. Otherwise its lines are the cause and the remedy. */
typedef void check_reporter(void *context, const char *feature, const char *remedy);

int checks_run(check_reporter *report, void *context, struct error *err);

#endif
