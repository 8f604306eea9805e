/* All that one event fetches, with arguments and globals turned into registers and offsets. */
#ifndef DEVICE_KERNEL_FETCH_PLAN_H
#define DEVICE_KERNEL_FETCH_PLAN_H

#include "device/kernel/binary.h"
#include "device/kernel/events/event_spec.h"
#include "device/kernel/fetch/expression.h"

enum fetch_place {
	AT_SAMPLE,
	AT_PROBE, /* of a function's entry or inside one */
	AT_SDT,	  /* $argN is the note's argument */
	AT_RETURN,
};

/* On the heap; its event frees it. */
struct fetch_plan {
	const struct arch *arch; /* of the code that is sampled */
	enum fetch_place place;
	bool in_kernel;
	/* At a probe: offsets in a sample's raw data. */
	struct {
		uint16_t start;	    /* of the arguments */
		uint16_t witnesses; /* from here on, they are strings that nobody asked for */
		uint16_t end;	    /* of the arguments; the text of strings follows */
	} raw;
	/* Set by the recorder. */
	int program;	   /* its eBPF program's descriptor, or 0 */
	int holder;	   /* from traced_hold_program(), or 0 */
	bool at_stop;	   /* there is no program: the ptrace sampler reads memory */
	bool task_state;   /* the program sees the user registers, even at a sample in the kernel */
	bool targets_only; /* the program runs in no process but the targets and their children */
	size_t first_slot; /* of those that hold the program's values until their sample comes */
	/* What samples have for the values alone, and lose once those have been read. */
	bool borrows_dump;
	uint64_t borrowed_user_registers;
	uint64_t borrowed_interrupt_registers;
	size_t count;
	struct fetch items[];
};

struct fetch_plan *fetch_plan_create(const struct arch *arch, enum fetch_place place,
				     bool in_kernel);

/* A global without a BINARY is looked for in `binary`, which may be NULL, then in the kernel. */
int fetch_plan_add(struct fetch_plan **plan, const char *text, bool is_field,
		   const struct binary *binary, struct error *err);

/* Puts the BLOB_FETCH_LAYOUT of each event that has a plan: those of probes, or the others. */
void fetch_plans_describe(const struct event_list *list, bool of_probes, struct sink *sink,
			  struct record_buffer *buffer);

/* `room` has FETCH_LAYOUT_MAX_SIZE bytes. */
struct bytes fetch_plan_layout(const struct fetch_plan *plan, uint8_t *room);

#endif
