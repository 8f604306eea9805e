/* Stands in for this folder in a build without it. */
#include "device/features/syscalls/syscalls.h"

FEATURE_LEFT_OUT(syscalls, LEFT_OUT_OPTION("syscalls", 0));
