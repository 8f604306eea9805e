#include "host/resolve/stages/trace/pt/code.h"

struct code_site code_locate(struct code_reader *reader, const struct thread *thread,
			     uint64_t address)
{
	struct code_site site = { .address = address };

	site.mapping = address_space_find(stage_address_space(reader->host, thread), address);
	if (site.mapping)
		return site;

	struct mapping *in_kernel =
		address_space_find(stage_address_space(reader->host, NULL), address);

	/* Old versions of perf map the kernel from address 0. */
	site.kernel = address >> 63 || (in_kernel && address >= 2 * GIB && address < 4 * GIB);
	site.mapping = site.kernel ? in_kernel : NULL;
	return site;
}

static struct bytes running_kernel_at(const struct catalog *catalog, uint64_t address)
{
	for (size_t i = 0; i < catalog->blobs.count; i++) {
		const struct stream_blob *blob = catalog->blobs.items[i];
		uint64_t offset = address - blob->key;

		if (blob->kind == BLOB_KERNEL_CODE && offset < blob->data.count)
			return (struct bytes){ blob->data.items + offset,
					       blob->data.count - offset };
	}
	return (struct bytes){ 0 };
}

static struct bytes file_at(struct mapping *mapping, uint64_t address)
{
	struct elf_image *image = mapping ? module_image(mapping->module) : NULL;
	uint64_t linked;

	if (!image || !elf_image_has_code(image) ||
	    !mapping_link_address(mapping, address, &linked))
		return (struct bytes){ 0 };
	return elf_image_bytes_at(image, linked);
}

size_t code_read(struct code_reader *reader, const struct code_site *site, uint64_t skip,
		 uint8_t *out, size_t size)
{
	uint64_t address = site->address + skip;
	struct bytes code = { 0 };

	if (site->kernel)
		code = running_kernel_at(reader->host->catalog, address);
	if (!code.size)
		code = file_at(site->mapping, address);
	size = min_u64(size, code.size);
	for (size_t i = 0; i < size; i++) {
		uint64_t patch = map_get(&reader->patches, address + i, 0).number;

		out[i] = patch ? (uint8_t)(patch - 1) : code.data[i];
	}
	return size;
}

void code_patch(struct code_reader *reader, const struct perf_event_header *record)
{
	struct cursor in = record_body(record);
	uint64_t address = cursor_u64(&in);
	uint16_t old_size = cursor_u16(&in);
	uint16_t new_size = cursor_u16(&in);

	cursor_take(&in, old_size);

	struct bytes code = cursor_bytes(&in, new_size);

	for (size_t i = 0; i < code.size; i++)
		map_slot(&reader->patches, address + i, 0)->number = code.data[i] + 1U;
}
