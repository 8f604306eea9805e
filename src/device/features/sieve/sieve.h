/* Of stacks and registers, only what unwinding needs is stored, unless --stack-data is given. */
#ifndef DEVICE_FEATURES_SIEVE_SIEVE_H
#define DEVICE_FEATURES_SIEVE_SIEVE_H

#include "device/recorder/feature.h"

struct sieve_settings {
	bool stack_data;
};

extern const struct feature sieve_feature;
extern const struct option_spec sieve_options[];

#endif
