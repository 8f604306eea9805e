/* Stands in for this folder in a build without it. */
#include "device/features/jit/jit.h"

const struct feature jit_feature = { 0 };
