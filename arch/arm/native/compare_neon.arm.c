/* Both word sizes compare alike. */
#include "arch/aarch64/native/compare_neon.c" // NOLINT(bugprone-suspicious-include)
