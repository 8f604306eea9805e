/* As on x86, with Arm's numbers. */
#define TIMER_SETTIME_32 258
#define TIMERFD_SETTIME_32 353
#include "base/compact/timer.x86.c" // NOLINT(bugprone-suspicious-include)
