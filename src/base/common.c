#include "base/common.h"

extern inline uint64_t min_u64(uint64_t a, uint64_t b);
extern inline uint64_t max_u64(uint64_t a, uint64_t b);
extern inline size_t min_size(size_t a, size_t b);
extern inline size_t max_size(size_t a, size_t b);
extern inline uint64_t align_up(uint64_t value, uint64_t alignment);
extern inline uint64_t bit(unsigned number);
extern inline unsigned count_bits(uint64_t mask);
extern inline uint64_t floor_power_of_two(uint64_t value);
extern inline uint64_t hash_u64(uint64_t key);
