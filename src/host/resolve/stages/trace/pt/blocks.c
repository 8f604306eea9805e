#include "host/resolve/stages/trace/pt/blocks.h"

#include <intel-pt.h>

#include "host/resolve/stages/trace/pt/packets.h"

#define MOST_BLOCKS 200000

/*
 * libipt takes instructions apart only while it follows a trace. So it gets one that says no more
 * than that control is at PROBE_ADDRESS, and finds the block's code there.
 */
#define PROBE_ADDRESS 0x1000
#define PROBE_MODE_OFFSET (PSB_SIZE + 1)

static const uint8_t probe_trace[] = {
	2,    0x82, 2,	  0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, /* PSB */
	0x99, 0,			    /* MODE.Exec */
	0x7d, 0x00, 0x10, 0,	0, 0,	 0, /* FUP */
	2,    0x23,			    /* PSBEND */
	0x06,				    /* TNT */
};

struct blocks {
	struct code_reader code;
	struct map by_address;
	bool stale;
	uint8_t trace[sizeof(probe_trace)];
	struct pt_insn_decoder *decoder;
	struct code_site probed;
};

static int read_probed(uint8_t *out, size_t size, const struct pt_asid *space, uint64_t address,
		       void *context)
{
	struct blocks *blocks = context;
	size_t got = code_read(&blocks->code, &blocks->probed, address - PROBE_ADDRESS, out, size);

	(void)space;
	return got ? (int)got : -pte_nomap;
}

struct blocks *blocks_create(struct stage_host *host)
{
	struct blocks *blocks = HEAP_NEW(struct blocks);
	const struct pt_config config = { .size = sizeof(config),
					  .begin = blocks->trace,
					  .end = blocks->trace + sizeof(blocks->trace) };

	blocks->code.host = host;
	memcpy(blocks->trace, probe_trace, sizeof(probe_trace));
	blocks->decoder = pt_insn_alloc_decoder(&config);
	pt_image_set_callback(pt_insn_get_image(blocks->decoder), read_probed, blocks);
	return blocks;
}

void blocks_destroy(struct blocks *blocks)
{
	pt_insn_free_decoder(blocks->decoder);
	map_free_values(&blocks->by_address, free);
	map_free(&blocks->code.patches);
	free(blocks);
}

/* The bytes of a branch from its opcode on. */
static struct cursor after_prefixes(const struct pt_insn *instruction)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					    0x66, 0x67, 0xf0, 0xf2, 0xf3 };
	struct cursor in = cursor_over(instruction->raw, instruction->size);

	while (in.left &&
	       (memchr(prefixes, *in.next, sizeof(prefixes)) || (*in.next & 0xf0) == 0x40))
		cursor_u8(&in);
	return in;
}

/* What is left of a direct branch after its opcode is the distance. */
static uint64_t read_distance(struct cursor *in)
{
	unsigned size = (unsigned)min_u64(in->left, sizeof(uint32_t));
	uint64_t sign = size ? bit(8 * size - 1) : 0;

	return (cursor_number(in, size) ^ sign) - sign;
}

static enum block_end read_end(const struct pt_insn *instruction, uint64_t *distance)
{
	struct cursor in = after_prefixes(instruction);
	uint8_t opcode = cursor_u8(&in);
	bool two_bytes = opcode == 0x0f;

	if (two_bytes)
		cursor_u8(&in);
	*distance = read_distance(&in);
	switch (instruction->iclass) {
	case ptic_other:
		return END_PLAIN;
	case ptic_ptwrite:
		return END_PTWRITE;
	case ptic_cond_jump:
		return END_CONDITIONAL;
	case ptic_jump:
		return opcode == 0xe9 || opcode == 0xeb ? END_JUMP : END_INDIRECT_JUMP;
	case ptic_call:
		return opcode == 0xe8 ? END_CALL : END_INDIRECT_CALL;
	case ptic_return:
		return END_RETURN;
	case ptic_far_call:
		return END_SYSCALL;
	case ptic_far_return:
		return two_bytes ? END_SYSRET : END_IRET;
	default:
		return END_INDIRECT_JUMP;
	}
}

static void take_apart(struct blocks *blocks, struct code_block *block)
{
	static const uint8_t mode_bits[] = { [ptem_32bit] = 2, [ptem_64bit] = 1 };
	struct pt_event event;
	uint64_t distance = 0;

	blocks->trace[PROBE_MODE_OFFSET] = mode_bits[block->mode % COUNT_OF(mode_bits)];

	int status = pt_insn_sync_set(blocks->decoder, 0);

	while (status >= 0 && (status & pts_event_pending))
		status = pt_insn_event(blocks->decoder, &event, sizeof(event));
	while (status >= 0 && block->end <= END_PLAIN && block->count < MAX_BLOCK_INSTRUCTIONS) {
		struct pt_insn instruction = { 0 };

		/*
		 * pt_insn_next() fails at a branch that the trace does not tell of, but fills in
		 * the instruction first.
		 */
		status = pt_insn_next(blocks->decoder, &instruction, sizeof(instruction));
		if (instruction.iclass == ptic_error)
			break;
		block->end = read_end(&instruction, &distance);
		block->sizes[block->count++] = instruction.size;
		block->last.address = block->next;
		block->next += instruction.size;
	}
	block->target = block->next + distance;
	if (block->mode != ptem_64bit)
		block->target &= UINT32_MAX;
}

struct code_block *blocks_find(struct blocks *blocks, const struct thread *thread, uint64_t address,
			       uint8_t mode)
{
	const struct code_site site = code_locate(&blocks->code, thread, address);
	uint64_t key = (uintptr_t)site.mapping + mode;
	struct code_block *block = map_get(&blocks->by_address, address, key).pointer;
	uint8_t byte;

	if (block)
		return block;
	block = HEAP_NEW(struct code_block);
	block->first = block->last =
		(struct code_point){ .address = address, .kernel = site.kernel };
	block->next = address;
	block->mapping = site.mapping;
	block->mode = mode;
	block->has_code = code_read(&blocks->code, &site, 0, &byte, 1);
	blocks->probed = site;
	if (block->has_code)
		take_apart(blocks, block);
	return map_slot(&blocks->by_address, address, key)->pointer = block;
}

struct code_block *blocks_link(struct blocks *blocks, const struct thread *thread,
			       struct code_block *block, bool taken)
{
	struct code_block *successor =
		blocks_find(blocks, thread, taken ? block->target : block->next, block->mode);

	/*
	 * Blocks are linked only within one mapping, since another process may share this block's
	 * mapping and not the successor's.
	 */
	if (successor->mapping == block->mapping)
		block->successors[taken] = successor;
	return successor;
}

void blocks_patch(struct blocks *blocks, const struct perf_event_header *record)
{
	code_patch(&blocks->code, record);
	blocks->stale = true;
}

void blocks_tidy(struct blocks *blocks)
{
	if (blocks->stale || blocks->by_address.count > MOST_BLOCKS)
		map_free_values(&blocks->by_address, free);
	blocks->stale = false;
}

unsigned block_count_before(const struct code_block *block, uint64_t address)
{
	uint64_t at = block->first.address;
	unsigned count = 0;

	while (count < block->count && at < address)
		at += block->sizes[count++];
	return count;
}

struct code_point block_place(const struct code_block *block, unsigned index)
{
	struct code_point place = { .address = block->first.address,
				    .kernel = block->first.kernel };

	for (unsigned i = 0; i < index; i++)
		place.address += block->sizes[i];
	return place;
}
