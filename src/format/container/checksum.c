#include "format/container/checksum.h"

#include "base/byte_order.h"

#define POLYNOMIAL 0xc96c5795d7870f42

/* A CRC is linear, so a byte's entry is the sum of the entries of its bits. */
#define TERM(n, place, entry) (((n) >> (place)&1) ? (uint64_t)(entry) : 0)
#define ENTRY(n)                                                                                   \
	(TERM(n, 0, 0xb32e4cbe03a75f6f) ^ TERM(n, 1, 0xf4843657a840a05b) ^                         \
	 TERM(n, 2, 0x7bd0c384ff8f5e33) ^ TERM(n, 3, 0xf7a18709ff1ebc66) ^                         \
	 TERM(n, 4, 0x7d9ba13851336649) ^ TERM(n, 5, 0xfb374270a266cc92) ^                         \
	 TERM(n, 6, 0x64b62bcaebc387a1) ^ TERM(n, 7, 0xc96c5795d7870f42))
#define ENTRIES_4(n, step)                                                                         \
	ENTRY(n), ENTRY((n) + (step)), ENTRY((n) + 2 * (step)), ENTRY((n) + 3 * (step))
#define ENTRIES_16(step)                                                                           \
	ENTRIES_4(0, step), ENTRIES_4(4 * (step), step), ENTRIES_4(8 * (step), step),              \
		ENTRIES_4(12 * (step), step)

static const uint64_t low_entries[16] = { ENTRIES_16(1) };
static const uint64_t high_entries[16] = { ENTRIES_16(16) };

uint64_t checksum(uint64_t seed, const void *data, size_t size)
{
	const uint8_t *bytes = data;
	uint64_t sum = ~seed;

	for (size_t i = 0; i < size; i++) {
		sum ^= bytes[i];
		sum = low_entries[sum & 15] ^ high_entries[sum >> 4 & 15] ^ sum >> 8;
	}
	return ~sum;
}

void checksum_append(uint64_t seed, uint8_t *data, size_t size)
{
	uint64_t sum = LITTLE_U64(checksum(seed, data, size));

	memcpy(data + size, &sum, sizeof(sum));
}

static uint64_t syndrome_of(uint64_t seed, const uint8_t *data, size_t size)
{
	uint64_t stored;

	memcpy(&stored, data + size, sizeof(stored));
	return LITTLE_U64(stored) ^ checksum(seed, data, size);
}

bool checksum_holds(uint64_t seed, const uint8_t *data, size_t size)
{
	return syndrome_of(seed, data, size) == 0;
}

/*
 * The syndrome is the CRC of the error alone. Run backwards, it shrinks to a single byte at the
 * place where that byte went in.
 */
bool checksum_repair(uint64_t seed, uint8_t *data, size_t size)
{
	uint64_t syndrome = syndrome_of(seed, data, size);

	for (unsigned i = 0; i < CHECKSUM_SIZE; i++) {
		if (!(syndrome & ~((uint64_t)0xff << 8 * i))) {
			data[size + i] ^= (uint8_t)(syndrome >> 8 * i);
			return true;
		}
	}
	while (size--) {
		for (unsigned i = 0; i < 8; i++)
			syndrome =
				syndrome >> 63 ? (syndrome ^ POLYNOMIAL) << 1 | 1 : syndrome << 1;
		if (syndrome <= 0xff) {
			data[size] ^= (uint8_t)syndrome;
			return true;
		}
	}
	return false;
}
