/*
 * The half of decoding that needs no code. libipt turns a piece of trace into signals: the branch
 * decisions and events that the piece tells of. Pieces start at a PSB packet and do not depend on
 * each other.
 */
#ifndef HOST_RESOLVE_STAGES_TRACE_PT_SIGNALS_H
#define HOST_RESOLVE_STAGES_TRACE_PT_SIGNALS_H

#include <intel-pt.h>

#include "host/resolve/stages/trace/common/trace.h"

enum signal_kind {
	SIGNAL_SPENT,	  /* the walker has used it ahead of its turn */
	SIGNAL_OUTCOMES,  /* of `count` conditional branches and returns: `value`, from bit 0 up */
	SIGNAL_TARGET,	  /* an indirect branch went to `to` */
	SIGNAL_INTERRUPT, /* before the instruction at `from`, control went to `to` */
	SIGNAL_SUSPEND,	  /* the same, but out of what is traced */
	SIGNAL_DISABLE,	  /* a branch left what is traced, for `to` if that is known */
	SIGNAL_PTWRITE,	  /* wrote `value`, at `to` if that is known */

	/* The following signals take effect at once, wherever the walker is. */
	SIGNAL_ENABLE,	 /* tracing began at `to` */
	SIGNAL_POSITION, /* a PSB tells that control is at `to`, or that nothing is traced */
	SIGNAL_OVERFLOW, /* the processor dropped packets, and went on at `to` if that is known */
	SIGNAL_DAMAGE,	 /* `value` is libipt's error */
	SIGNAL_BREAK,	 /* `value` is an enum trace_break */
};

struct signal {
	uint64_t time; /* 0 when the trace does not tell */
	union {
		uint64_t from;
		uint64_t value;
	};
	uint64_t to;
	uint8_t kind;
	uint8_t mode; /* enum pt_exec_mode, at `to` */
	uint8_t count;
	bool has_to;
};

/* How the trace was made. */
struct pt_setup {
	struct pt_config config;
	struct time_conversion time;
};

struct trace_piece {
	struct bytes bytes;
	uint64_t reference;
	enum trace_break before;
	VECTOR(struct signal) signals;
};

void pt_setup_read(struct pt_setup *setup, const struct trace *trace);

/* Fills in the piece's signals. Any thread may call it. */
void piece_decode(struct trace_piece *piece, const struct pt_setup *setup);

#endif
