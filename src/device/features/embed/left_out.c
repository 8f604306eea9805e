/* Stands in for this folder in a build without it. */
#include "device/features/embed/embed.h"

FEATURE_LEFT_OUT(embed, LEFT_OUT_OPTION("embed", 0));
