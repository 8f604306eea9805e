/*
 * The kernel takes its events from a task that executes a program which gains privileges or may
 * not be read, and reports that as the task's exit. This tells the two apart: such an exit comes
 * after the exec and before the program's first mapping.
 */
#ifndef DEVICE_FEATURES_PRIVILEGED_EXEC_PRIVILEGED_EXEC_H
#define DEVICE_FEATURES_PRIVILEGED_EXEC_PRIVILEGED_EXEC_H

#include "device/recorder/feature.h"

extern const struct feature privileged_exec_feature;

#endif
