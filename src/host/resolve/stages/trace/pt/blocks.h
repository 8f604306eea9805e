/* Code as runs of instructions that end at a branch. Each is taken apart once, by libipt. */
#ifndef HOST_RESOLVE_STAGES_TRACE_PT_BLOCKS_H
#define HOST_RESOLVE_STAGES_TRACE_PT_BLOCKS_H

#include "host/resolve/stages/trace/pt/code.h"

#define MAX_BLOCK_INSTRUCTIONS 28

/* What a block's last instruction is. */
enum block_end {
	END_UNREADABLE, /* there is none: the code is missing, or is no code */
	END_PLAIN,
	END_PTWRITE,
	END_JUMP,
	END_CALL,
	END_CONDITIONAL,
	END_RETURN,
	END_INDIRECT_JUMP,
	END_INDIRECT_CALL,
	END_SYSCALL,
	END_SYSRET,
	END_IRET,
};

/* An instruction's address, and its frame once someone has needed that. */
struct code_point {
	uint64_t address;
	const struct frame *frame;
	bool kernel;
};

struct code_block {
	struct code_point first;
	struct code_point last;
	uint64_t next;			  /* the address after it */
	uint64_t target;		  /* of a direct branch */
	struct code_block *successors[2]; /* at `next` and at `target`, once they are known */
	struct mapping *mapping;	  /* or NULL */
	uint8_t end;			  /* enum block_end */
	uint8_t mode;			  /* enum pt_exec_mode */
	bool has_code;
	uint8_t count;
	uint8_t sizes[MAX_BLOCK_INSTRUCTIONS];
};

struct blocks;

struct blocks *blocks_create(struct stage_host *host);
void blocks_destroy(struct blocks *blocks);

/* The block that starts at an address of the thread's. It lasts until blocks_tidy(). */
struct code_block *blocks_find(struct blocks *blocks, const struct thread *thread, uint64_t address,
			       uint8_t mode);

/* Where a block leads without the trace's help: its direct branch's target, or the next one. */
struct code_block *blocks_link(struct blocks *blocks, const struct thread *thread,
			       struct code_block *block, bool taken);

static inline struct code_block *blocks_follow(struct blocks *blocks, const struct thread *thread,
					       struct code_block *block, bool taken)
{
	return block->successors[taken] ? block->successors[taken]
					: blocks_link(blocks, thread, block, taken);
}

/* Applies a PERF_RECORD_TEXT_POKE. */
void blocks_patch(struct blocks *blocks, const struct perf_event_header *record);

/* Forgets all blocks if there are too many or code has changed. */
void blocks_tidy(struct blocks *blocks);

/* How many of the block's instructions lie before `address`. */
unsigned block_count_before(const struct code_block *block, uint64_t address);

/* The instruction with this index. */
struct code_point block_place(const struct code_block *block, unsigned index);

#endif
