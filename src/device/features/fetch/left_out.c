/* Stands in for this folder in a build without it. */
#include "device/features/fetch/fetch.h"

FEATURE_LEFT_OUT(fetch, LEFT_OUT_OPTION("fetch", 0));
