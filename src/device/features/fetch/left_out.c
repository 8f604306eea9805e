/* Stands in for this folder in a build without it. */
#include "device/features/fetch/fetch.h"

const bool has_fetch_hook = false;

FEATURE_LEFT_OUT(fetch, LEFT_OUT_OPTION("fetch", 0));
