/* Stands in for this folder in a build without it. */
#include "device/features/sleepers/sleepers.h"

const struct feature sleepers_feature = { 0 };
