/* Stands in for this folder in a build whose code is not packed. */
#include "base/packed/packed.h"

const bool packs_code = false;
