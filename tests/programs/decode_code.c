/*
 * Runs perflet's decoders: decode_code ARCHITECTURE. Each input line has an address and an
 * instruction's bytes, in hex. Each output line has its length, its flow and its target.
 */
#include <stdio.h>
#include <stdlib.h>

#include "arch/code.h"

int main(int count, char **words)
{
	const struct arch *arch = count == 2 ? arch_by_name(words[1]) : NULL;
	struct code_context context = { 0 };
	unsigned long address;
	char hex[64];

	while (arch && scanf("%lx %63s", &address, hex) == 2) {
		uint8_t code[32] = { 0 };
		struct code_step step;

		for (size_t i = 0; hex[2 * i]; i++)
			code[i] = (uint8_t)strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL,
						   16);
		code_decode(arch, cursor_over(code, sizeof(code)), address, &context, &step);
		printf("%u %c %lx\n", step.length, "-cjiirt?"[step.flow], step.target);
	}
	return !arch;
}
