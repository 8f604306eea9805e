/* Has the ptrace sampler find the programs of a boot that are over before its next tick. */
#ifndef DEVICE_MODES_BOOT_NEWCOMERS_H
#define DEVICE_MODES_BOOT_NEWCOMERS_H

#include "device/samplers/ptrace/ptrace_sampler.h"

/* For tracer_wishes.before_wait. It does a keeper's work there too. */
uint64_t newcomers_look(struct tracer *tracer, uint64_t due);

#endif
