#include "host/isa/instruction.h"

#include "base/byte_order.h"

uint32_t code_peek(const struct code_source *source, uint64_t address, unsigned size)
{
	struct bytes code = source->at(source, address);

	return code.size < size ? 0 : (uint32_t)number_load(code.data, size, source->big_endian);
}

struct cursor code_before(const struct code_source *source, uint64_t address, size_t most)
{
	struct bytes code = { 0 };

	while (most && (code = source->at(source, address - most)).size < most)
		most = (most - (most + 3) / 4) & ~(size_t)3;
	return cursor_in_order(code.data, most, source->big_endian);
}

uint64_t case_table_target(const struct case_table *table, const struct code_source *source,
			   size_t index)
{
	unsigned size = table->entry_size;
	uint32_t entry = code_peek(source, table->address + index * size, size);
	uint64_t distance = table->is_signed ? (uint64_t)sign_extend(entry, 8 * size) : entry;

	return (table->address + (distance << table->shift)) & ~(uint64_t)1;
}
