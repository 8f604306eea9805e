#include "host/resolve/stages/trace/spe/record.h"

#include "host/resolve/stages/trace/spe/packets.h"

#define LONGEST_RECORD 2048 /* the most that the architecture allows */

enum {
	ADDRESS_INSTRUCTION,
	ADDRESS_TARGET,
	ADDRESS_VIRTUAL,
	ADDRESS_PHYSICAL
};
enum {
	CLASS_OTHER,
	CLASS_MEMORY,
	CLASS_BRANCH
};

enum {
	EVENT_L1_ACCESS = 1 << 2,
	EVENT_L1_REFILL = 1 << 3,
	EVENT_TLB_ACCESS = 1 << 4,
	EVENT_TLB_WALK = 1 << 5,
	EVENT_NOT_TAKEN = 1 << 6,
	EVENT_MISPREDICTED = 1 << 7,
	EVENT_LLC_ACCESS = 1 << 8,
	EVENT_LLC_MISS = 1 << 9,
	EVENT_REMOTE = 1 << 10,
};

/* The top byte holds flags or a tag. Bit 55 says which half of the address space it is in. */
static uint64_t address_of(const struct spe_packet *packet)
{
	uint64_t address = packet->payload & (bit(56) - 1);

	return packet->index != ADDRESS_PHYSICAL && (address & bit(55)) ? address | -bit(56)
									: address;
}

static void add_packet(struct spe_record *record, const struct spe_packet *packet)
{
	switch (packet->type) {
	case SPE_ADDRESS:
		if (packet->index < COUNT_OF(record->addresses))
			record->addresses[packet->index] = address_of(packet);
		break;
	case SPE_COUNTER:
		if (packet->index == 0)
			record->latency = (uint16_t)packet->payload;
		break;
	case SPE_OPERATION:
		record->class = (uint8_t)packet->index;
		record->subclass = (uint8_t)packet->payload;
		break;
	case SPE_DATA_SOURCE:
		record->data_source = (uint16_t)packet->payload;
		break;
	case SPE_EVENTS:
		record->events = packet->payload;
		break;
	case SPE_CONTEXT:
		record->context = (uint32_t)packet->payload;
		break;
	case SPE_TIMESTAMP:
		record->timestamp = packet->payload;
		break;
	default:
		record->damaged |= packet->type == SPE_BAD;
	}
}

bool spe_record_read(struct cursor *in, struct spe_record *record)
{
	struct spe_packet packet;

	*record = (struct spe_record){ 0 };
	for (unsigned count = 0; count < LONGEST_RECORD; count++) {
		if (!spe_packet_read(in, &packet))
			return false;
		add_packet(record, &packet);
		if (packet.type == SPE_END || packet.type == SPE_TIMESTAMP)
			return true;
	}
	record->damaged = true;
	return true;
}

bool spe_has_common_sources(uint64_t midr)
{
	/* Neoverse N1, V1, N2 and V2; Cortex-X1C, X3, A720, X4, X925 and A725. */
	static const uint16_t parts[] = { 0xd0c, 0xd40, 0xd49, 0xd4f, 0xd4c,
					  0xd4e, 0xd81, 0xd82, 0xd85, 0xd87 };

	for (size_t i = 0; (midr >> 24 & 0xff) == 'A' && i < COUNT_OF(parts); i++) {
		if ((midr >> 4 & 0xfff) == parts[i])
			return true;
	}
	return false;
}

#define HIT(level, number)                                                                         \
	(PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level) | PERF_MEM_S(LVLNUM, number))

static uint64_t level_by_source(unsigned source)
{
	static const uint64_t levels[16] = {
		[0] = HIT(L1, L1),
		[8] = HIT(L2, L2),
		[9] = HIT(L2, L2),  /* another core's */
		[10] = HIT(L3, L3), /* the cluster's */
		[11] = HIT(L3, L3), /* the system's */
		[12] = HIT(L3, L3), /* another cluster's */
		[13] = PERF_MEM_S(LVLNUM, ANY_CACHE) | PERF_MEM_S(REMOTE, REMOTE),
		[14] = HIT(LOC_RAM, RAM),
	};

	return source < COUNT_OF(levels) ? levels[source] : 0;
}

static uint64_t level_by_events(uint64_t events)
{
	bool last = events & (EVENT_LLC_ACCESS | EVENT_LLC_MISS);
	bool missed = events & (last ? EVENT_LLC_MISS : EVENT_L1_REFILL);
	uint64_t remote = events & EVENT_REMOTE ? PERF_MEM_S(REMOTE, REMOTE) : 0;

	if (!last && !(events & (EVENT_L1_ACCESS | EVENT_L1_REFILL)))
		return remote;
	return remote | (last ? PERF_MEM_S(LVL, L3) : PERF_MEM_S(LVL, L1)) |
	       (missed ? PERF_MEM_S(LVL, MISS) : PERF_MEM_S(LVL, HIT));
}

static uint64_t data_source_of(const struct spe_record *record, bool common_sources)
{
	bool stores = record->subclass & 1;
	uint64_t source = stores ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD);

	if (record->events & (EVENT_TLB_ACCESS | EVENT_TLB_WALK))
		source |= PERF_MEM_S(TLB, WK) |
			  (record->events & EVENT_TLB_WALK ? PERF_MEM_S(TLB, MISS)
							   : PERF_MEM_S(TLB, HIT));
	if (!common_sources)
		return source | level_by_events(record->events);
	/* These cores do not tell where a store went. */
	return stores ? source : source | level_by_source(record->data_source);
}

void spe_record_to_sample(const struct spe_record *record, bool common_sources,
			  struct sample *sample, struct perf_branch_entry *branch)
{
	const uint64_t *addresses = record->addresses;

	sample->ip = addresses[ADDRESS_INSTRUCTION];
	sample->misc = PERF_RECORD_MISC_EXACT_IP |
		       (sample->ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	sample->type |= PERF_SAMPLE_IP;
	if (record->class == CLASS_MEMORY) {
		sample->type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
		sample->address = addresses[ADDRESS_VIRTUAL];
		sample->physical_address = addresses[ADDRESS_PHYSICAL];
		sample->data_source = data_source_of(record, common_sources);
		sample->weight = record->latency;
	}
	if (record->class == CLASS_BRANCH && addresses[ADDRESS_TARGET] &&
	    !(record->events & EVENT_NOT_TAKEN)) {
		bool mispredicted = record->events & EVENT_MISPREDICTED;

		*branch = (struct perf_branch_entry){ .from = sample->ip,
						      .to = addresses[ADDRESS_TARGET],
						      .mispred = mispredicted,
						      .predicted = !mispredicted };
		sample->type |= PERF_SAMPLE_BRANCH_STACK;
		sample->branches = branch;
		sample->branch_count = 1;
	}
}
