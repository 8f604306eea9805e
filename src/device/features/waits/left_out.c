/* Stands in for this folder in a build without it. */
#include "device/features/waits/waits.h"

const bool has_sleep_hooks = false;

FEATURE_LEFT_OUT(waits, LEFT_OUT_OPTION("locks", 0), LEFT_OUT_OPTION("off-cpu", 0));
