#include "device/kernel/sample_addresses.h"

static void visit_words(struct address_visitor *visitor, uint64_t mask, const void *words,
			size_t size, size_t word_size)
{
	for (size_t at = 0; at + word_size <= size; at += word_size) {
		uint32_t halves[2] = { 0 };

		memcpy(&halves[0], (const uint8_t *)words + at, sizeof(*halves));
		if (word_size == 8)
			memcpy(&halves[1], (const uint8_t *)words + at + 4, sizeof(*halves));

		size_t low = NATIVE_BIG_ENDIAN && word_size == 8;
		uint64_t address = ((uint64_t)halves[!low] << 32 | halves[low]) & mask;

		if (address >= visitor->lowest && address < visitor->end)
			visitor->visit(visitor, address);
	}
}

void sample_visit_addresses(const struct sample *sample, const struct arch *arch,
			    struct address_visitor *visitor)
{
	uint64_t sp = 0;

	sample_register(&sample->user, arch->sp, &sp);

	uint64_t mask = arch_code_mask(arch, sp);

	visit_words(visitor, mask, &sample->ip, 8, 8);
	visit_words(visitor, mask, sample->callchain, sample->callchain_count * 8, 8);
	visit_words(visitor, mask, sample->branches,
		    sample->branch_count * sizeof(*sample->branches), 8);
	visit_words(visitor, mask, sample->user.values, (size_t)count_bits(sample->user.mask) * 8,
		    8);
	visit_words(visitor, mask, sample->stack.data, sample->stack.size,
		    sample->user.abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8);
}
