#include "device/kernel/event_clock.h"

extern inline uint64_t event_clock_now(const struct event_clock *clock, uint64_t fallback);
