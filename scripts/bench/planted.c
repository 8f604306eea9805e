/*
 * Six kinds of work in fixed proportions, one of which can be made slower.
 * Usage: planted ROUNDS [FUNCTION PERCENT], where FUNCTION does PERCENT more work.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define TABLE_SIZE 4096
#define WORK __attribute__((noinline)) static uint64_t

static uint32_t table[TABLE_SIZE];
static volatile uint64_t result;

WORK hash(uint64_t value, unsigned steps)
{
	while (steps--)
		value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9 + 1;
	return value;
}

WORK look_up(uint64_t value, unsigned steps)
{
	while (steps--)
		value = table[value % TABLE_SIZE] + steps;
	return value;
}

WORK divide(uint64_t value, unsigned steps)
{
	while (steps--)
		value = (uint32_t)(value + 0x7fffffff) / (steps % 7 + 2);
	return value;
}

WORK shuffle(uint64_t value, unsigned steps)
{
	while (steps--) {
		value ^= value << 13;
		value ^= value >> 7;
		table[steps % TABLE_SIZE] = (uint32_t)value;
	}
	return value;
}

WORK smooth(uint64_t value, unsigned steps)
{
	double level = (double)(value % 1000);

	while (steps--)
		level = level * 0.999 + 1;
	return value + (uint64_t)level;
}

WORK checksum(uint64_t value, unsigned steps)
{
	while (steps--)
		value = value >> 1 ^ (-(value & 1) & 0xedb88320);
	return value;
}

int main(int argc, char **argv)
{
	struct {
		const char *name;
		uint64_t (*work)(uint64_t value, unsigned steps);
		unsigned steps;
	} parts[] = {
		{ "hash", hash, 40000 },    { "look_up", look_up, 15000 },
		{ "divide", divide, 5000 }, { "shuffle", shuffle, 15000 },
		{ "smooth", smooth, 8000 }, { "checksum", checksum, 10000 },
	};
	const size_t count = sizeof(parts) / sizeof(*parts);
	uint64_t value = 1;

	if (argc != 2 && argc != 4)
		return 2;
	for (size_t i = 0; argc == 4 && i < count; i++) {
		if (strcmp(parts[i].name, argv[2]) == 0)
			parts[i].steps += (unsigned)(parts[i].steps * strtod(argv[3], NULL) / 100);
	}
	for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
		for (size_t i = 0; i < count; i++)
			value = parts[i].work(value + 1, parts[i].steps);
	}
	result = value;
	return 0;
}
