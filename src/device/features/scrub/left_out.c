/* Stands in for this folder in a build without it. */
#include "device/features/scrub/scrub.h"

FEATURE_LEFT_OUT(scrub, LEFT_OUT_OPTION("scrub", 0));
