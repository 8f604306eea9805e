#include "format/sieve.h"

#include "base/byte_order.h"

uint64_t sieve_word(struct sieve *sieve, uint64_t word, uint64_t from, unsigned word_size)
{
	if (!word || sieve_points_up(word, from, word_size))
		return word;
	if (sieve_is_code(sieve, word))
		return word & sieve->code_mask;
	return sieve->strict ? 0 : SIEVE_ERASED;
}

void sieve_stack(struct sieve *sieve, uint8_t *data, size_t size, uint64_t address,
		 unsigned word_size)
{
	for (size_t at = 0, step; at < size; at += step) {
		bool is_whole = !((address + at) & (word_size - 1)) && size - at >= word_size;

		step = is_whole ? word_size : 1;

		uint64_t word = number_load(data + at, step, NATIVE_BIG_ENDIAN);

		word = is_whole ? sieve_word(sieve, word, address + at, word_size) : 0;
		number_store(data + at, step, word, NATIVE_BIG_ENDIAN);
	}
}
