/* The recorder's standing with the scheduler and the out-of-memory killer. */
#ifndef DEVICE_KERNEL_PRIORITY_H
#define DEVICE_KERNEL_PRIORITY_H

#include "base/error.h"

/* Lets the calling thread run soon after it wakes: at a real-time priority, if that is above 0. */
int priority_raise(int realtime_priority, struct error *err);

/* Takes the lowest real-time priority, if it may and the user has chosen no policy. */
void priority_try_realtime(void);

/* From now on the recorder outranks no other thread, unless the user has given it a priority. */
void priority_stay_low(void);
bool priority_stays_low(void);

void priority_volunteer_for_oom_killer(void);

#endif
