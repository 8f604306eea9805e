/* Arm's struct stat64 is to musl's struct stat as x86's is. */
#include "base/compact/status.x86.c" // NOLINT(bugprone-suspicious-include)
