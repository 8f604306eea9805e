#include "base/clock.h"

#include <poll.h>

extern inline uint64_t clock_of(struct timespec time);
extern inline uint64_t clock_read(clockid_t clock);
extern inline uint64_t clock_now(void);

void clock_sleep(uint64_t duration)
{
	poll(NULL, 0, (int)((duration + MILLISECOND - 1) / MILLISECOND));
}
