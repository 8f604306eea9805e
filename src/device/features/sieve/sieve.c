#include "device/features/sieve/sieve.h"

const struct option_spec sieve_options[] = {
	{ "stack-data", 0, NULL, option_flag, offsetof(struct sieve_settings, stack_data),
	  "keep all data on stacks and in registers, secrets too, for script --locals" },
	{ 0 },
};

const struct feature sieve_feature = { .stage = STAGE_STORE };
