#include "host/resolve/naming/frame_store.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "host/resolve/naming/demangle.h"

#define BLOCK_SIZE (256 * KIB)

/* Nothing here is freed singly, and musl's malloc() is slow for so many small things. */
static void *take(struct frame_store *store, size_t size)
{
	size = align_up(size, 8);
	if (size > store->room) {
		store->room = max_u64(size, BLOCK_SIZE);
		*VECTOR_ADD(&store->blocks) = heap_zeroed(1, store->room);
	}
	store->room -= size;
	return store->blocks.items[store->blocks.count - 1] + store->room;
}

void frame_store_free(struct frame_store *store)
{
	for (size_t i = 0; i < store->blocks.count; i++)
		free(store->blocks.items[i]);
	free(store->blocks.items);
	map_free(&store->functions_by_symbol);
	map_free(&store->functions_by_name);
	map_free(&store->functions_by_address);
	map_free(&store->labels_by_build);
	map_free(&store->stacks);
	string_pool_free(&store->strings);
}

static struct function *function_named(struct frame_store *store, const struct module *module,
				       const char *name, const char *symbol)
{
	union map_value *slot =
		map_slot(&store->functions_by_name, (uintptr_t)module, (uintptr_t)name);

	if (!slot->pointer) {
		struct function *function = slot->pointer = take(store, sizeof(*function));

		*function = (struct function){ .id = store->function_count++,
					       .name = name,
					       .mangled_name = symbol,
					       .label = name,
					       .module = module };
	}
	return slot->pointer;
}

const struct function *frame_store_function(struct frame_store *store, const struct module *module,
					    const char *symbol, bool verbatim)
{
	union map_value *slot =
		map_slot(&store->functions_by_symbol, (uintptr_t)module, (uintptr_t)symbol);
	const char *name = NULL;

	if (slot->pointer)
		return slot->pointer;
	if (symbol && symbol[0])
		name = verbatim ? string_pool_add(&store->strings, symbol)
				: display_name(&store->strings, symbol, !store->no_demangle);
	return slot->pointer = function_named(store, module, name, name ? symbol : NULL);
}

/* Outputs count by label, so two builds must not come to share one by chance. */
static const char *label_at(struct frame_store *store, struct module *module, uint64_t address)
{
	char text[PATH_SIZE];

	text_format(text, sizeof(text), "%.255s+0x%" PRIx64, text_base_name(module->path), address);

	const char *plain = string_pool_add(&store->strings, text);
	uint64_t build = module_build_key(module);
	uint64_t rank = map_get(&store->labels_by_build, (uintptr_t)plain, build).number;

	if (!rank) {
		rank = ++map_slot(&store->labels_by_build, (uintptr_t)plain, 0)->number;
		map_slot(&store->labels_by_build, (uintptr_t)plain, build)->number = rank;
	}
	if (rank == 1)
		return plain;
	text_format(text, sizeof(text), "%s#%" PRIu64, plain, rank);
	return string_pool_add(&store->strings, text);
}

const struct function *frame_store_unnamed(struct frame_store *store, struct module *module,
					   uint64_t address)
{
	union map_value *slot = map_slot(&store->functions_by_address, (uintptr_t)module, address);

	if (!slot->pointer) {
		struct function *function = slot->pointer = take(store, sizeof(*function));

		*function = (struct function){ .id = store->function_count++,
					       .label = label_at(store, module, address),
					       .address = address,
					       .module = module };
	}
	return slot->pointer;
}

struct named_site *frame_store_site(struct frame_store *store, size_t count)
{
	struct named_site *site = take(store, sizeof(*site) + count * sizeof(struct frame));

	site->count = (uint32_t)count;
	for (size_t i = 0; i < count; i++)
		site->frames[i].id = store->frame_count++;
	return site;
}

struct stack frame_store_keep(struct frame_store *store, struct stack stack)
{
	size_t size = stack.count * sizeof(*stack.frames);

	if (!size)
		return (struct stack){ .end = stack.end };
	for (uint64_t hash = hash_bytes(stack.frames, size);; hash++) {
		union map_value *slot = map_slot(&store->stacks, hash, size);

		if (!slot->pointer)
			slot->pointer = memcpy(take(store, size), stack.frames, size);
		if (memcmp(slot->pointer, stack.frames, size) == 0)
			return (struct stack){ slot->pointer, stack.count, stack.end };
	}
}
