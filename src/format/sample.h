/* PERF_RECORD_SAMPLE, taken apart and put together again. */
#ifndef FORMAT_SAMPLE_H
#define FORMAT_SAMPLE_H

#include "format/record.h"

/* The dump that goes with a frame pointer chain, for finding the callers that the chain skips. */
#define CHAIN_DUMP_SIZE 512

/* Ends a call chain whose user part the kernel was to give later, and did not. */
#define CHAIN_LOST ((uint64_t)-640) /* PERF_CONTEXT_USER_DEFERRED */

/* A branch sample type of kernels later than the oldest headers that perflet builds with. */
#define BRANCH_COUNTERS bit(19)

static inline bool cpu_mode_is_guest(unsigned mode)
{
	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

/* The parts of an event's attributes that decide how its records are laid out. */
struct sample_layout {
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t branch_sample_type;
	uint64_t user_registers;
	uint64_t interrupt_registers;
	bool has_trailer; /* sample_id_all */
};

struct sample_layout sample_layout_of(const struct perf_event_attr *attr);

struct sample_registers {
	uint64_t abi;		/* PERF_SAMPLE_REGS_ABI_ */
	uint64_t mask;		/* 0 when there are none */
	const uint64_t *values; /* one for each bit of `mask`, from the lowest */
};

/* Pointers lead into the record. A field that the layout lacks is zero. */
struct sample {
	uint64_t type; /* the layout's PERF_SAMPLE_ bits: which fields are there */
	uint16_t misc;
	uint64_t identifier;
	uint64_t ip;
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint64_t address;
	uint64_t id;
	uint64_t stream_id;
	uint32_t cpu;
	uint32_t cpu_reserved;
	uint64_t period;
	struct bytes read; /* counter values, as read_format lays them out */
	const uint64_t *callchain;
	size_t callchain_count;
	struct bytes raw; /* 4 bytes short of a multiple of 8, and only aligned to 4 */
	const struct perf_branch_entry *branches;
	size_t branch_count;
	uint64_t branch_index;
	struct bytes branch_counters;
	struct sample_registers user;
	uint64_t stack_room; /* the dump's size in the record */
	struct bytes stack;  /* the valid part of the dump, from the user stack pointer up */
	uint64_t weight;
	uint64_t data_source;
	uint64_t transaction;
	struct sample_registers interrupt;
	uint64_t physical_address;
	uint64_t cgroup;
	uint64_t data_page_size;
	uint64_t code_page_size;
	struct bytes aux;
	struct bytes rest; /* fields of later kernels */
};

/* Returns false if the record does not fit the layout. */
bool sample_parse(const struct sample_layout *layout, const struct perf_event_header *record,
		  struct sample *sample);

/*
 * The inverse, bit for bit, except that the dump is zero beyond its valid part, where the kernel
 * leaves old ring contents. Returns NULL if the record would be too large.
 */
const struct perf_event_header *sample_build(const struct sample_layout *layout,
					     const struct sample *sample,
					     struct record_buffer *buffer);

/*
 * The size of the record that sample_build() makes, before padding; some size above RECORD_MAX_SIZE
 * if it is too large. A dump adds its room and 8 bytes to the size that `stack_room` 0 gives.
 */
uint64_t sample_size(const struct sample_layout *layout, const struct sample *sample);

/*
 * Whether a record can hold this sample, so that sample_parse() gives back what sample_build() was
 * given. It is true of every parsed sample. Of the fields that the layout has:
 * - the record is at most RECORD_MAX_SIZE bytes, with the dump's whole room, and needs no padding;
 * - `read` has the size that the layout's read_format gives it;
 * - `raw` is 4 bytes short of a multiple of 8;
 * - `branch_counters` has a word for each branch if the layout has counters, and else is empty;
 * - registers have the layout's mask, or mask 0 and no ABI;
 * - `stack_room` is a multiple of 8, and `stack` is no larger.
 */
bool sample_fits(const struct sample_layout *layout, const struct sample *sample);

/* Looks a register up by perf's number. */
inline bool sample_register(const struct sample_registers *registers, unsigned number,
			    uint64_t *value)
{
	if (number >= 64 || !(registers->mask & bit(number)))
		return false;
	*value = registers->values[count_bits(registers->mask & (bit(number) - 1))];
	return true;
}

/* Of the sampled process, in bytes. */
static inline unsigned sample_word_size(const struct sample *sample)
{
	return sample->user.abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
}

/* Changes a register, if it is there, in a copy of the values. `room` has a word for each. */
void sample_set_register(struct sample_registers *registers, unsigned number, uint64_t value,
			 uint64_t *room);

/* The trailer of every event that perflet records. */
#define RECORDED_TRAILER                                                                           \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* Who and when: the sample_id trailer of the kernel's other records. */
struct record_origin {
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint64_t id;
	uint32_t cpu;
};

size_t trailer_size(const struct sample_layout *layout);

/* Reads a sample's own fields or another kernel record's trailer. What is absent is zero. */
bool record_origin_parse(const struct sample_layout *layout, const struct perf_event_header *record,
			 struct record_origin *origin);

/* Pads a record's body to 8 bytes and appends the trailer. */
void trailer_build(struct builder *out, const struct sample_layout *layout,
		   const struct record_origin *origin);

#endif
