#include "device/features/deep_stacks/deep_stacks.h"

const struct feature deep_stacks_feature = { .stage = STAGE_STORE };
