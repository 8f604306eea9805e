/* Stands in for this folder in a build without it. */
#include "device/features/deep_stacks/deep_stacks.h"

const struct feature deep_stacks_feature = { 0 };
