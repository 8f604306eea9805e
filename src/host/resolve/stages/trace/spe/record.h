/* An SPE record: one operation that the processor followed from start to end. */
#ifndef HOST_RESOLVE_STAGES_TRACE_SPE_RECORD_H
#define HOST_RESOLVE_STAGES_TRACE_SPE_RECORD_H

#include "format/sample.h"

/* What the record lacks is zero. */
struct spe_record {
	uint64_t addresses[4]; /* of the instruction, a branch's target, the data: virtual, physical
				*/
	uint64_t timestamp;
	uint64_t events;
	uint32_t context; /* the thread's id, where the kernel keeps that in CONTEXTIDR */
	uint16_t latency;
	uint16_t data_source;
	uint8_t class; /* of operation */
	uint8_t subclass;
	bool damaged;
};

/* Returns false if the record is not all there. */
bool spe_record_read(struct cursor *in, struct spe_record *record);

/* Whether the processor with this MIDR numbers its data sources as Arm's own cores do. */
bool spe_has_common_sources(uint64_t midr);

/* Fills in all but the time and the thread. The sample may point to `branch`. */
void spe_record_to_sample(const struct spe_record *record, bool common_sources,
			  struct sample *sample, struct perf_branch_entry *branch);

#endif
