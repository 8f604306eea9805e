#include "base/byte_order.h"

extern inline uint64_t number_load(const void *from, size_t size, bool big_endian);
extern inline void number_store(void *to, size_t size, uint64_t value, bool big_endian);
