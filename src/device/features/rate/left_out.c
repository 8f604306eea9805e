/* Stands in for this folder in a build without it. */
#include "device/features/rate/rate.h"

FEATURE_LEFT_OUT(rate, LEFT_OUT_OPTION("max-rate", 0));
