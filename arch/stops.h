/* What a tracer must know to undo the effect of a stop on a thread's system call. */
#ifndef ARCH_STOPS_H
#define ARCH_STOPS_H

#include "arch/arch.h"

#define CALL_ARGUMENTS 6

/* The instruction that makes a system call. */
struct call_instruction {
	uint32_t code;
	uint8_t size;
};

/* Registers are given as slots: words of the register set NT_PRSTATUS. */
struct stop_abi {
	uint8_t size; /* of that set, in words */
	uint8_t pc;
	uint8_t sp;
	uint8_t number; /* where a program puts the number of a call */
	uint8_t result;
	/*
	 * Where the kernel saves what the result overwrites, which is the number or the first
	 * argument. It holds -1 outside a call. 0 if the set has no such slot.
	 */
	uint8_t saved;
	uint8_t arguments[CALL_ARGUMENTS];
	/*
	 * The slot that says whether the result is an error's number, or 0 where an error is a
	 * negative result. See src/device/samplers/ptrace/flagged_call.h for all that goes with it.
	 */
	uint8_t error_flag;
	/* How many slots a signal frame has in a row, if the result overwrites an argument. */
	uint8_t frame_slots;
	/* The bits of a slot that select instructions[1], or 0. */
	uint8_t mode;
	uint8_t mode_bits;
	/* The register set with a call's number, if a stop clears that in /proc/TID/syscall. */
	uint16_t number_set;
	/* From this Linux version on, that file tells a call from sigreturn(). 0 for never. */
	uint32_t true_number_since;
	struct call_instruction instructions[2];
};

/* The calls that a stop can cut, by what their repair takes. arch/cut_calls.def lists them. */
enum call_kind {
	CALL_OTHER,
	CALL_CLOSE,	 /* has closed the descriptor even if it fails with EINTR */
	CALL_EXECUTE,	 /* is never cut, but a tracer needs its number */
	CALL_SLEEP,	 /* the kernel restarts it, but a sample there may be one of a sleep */
	CALL_SOCKETCALL, /* has the arguments of a socket call in memory */
	CALL_WAIT,	 /* fails with EINTR, whatever its first argument is */
	CALL_EPOLL,	 /* has a timeout in milliseconds */
	CALL_ACCEPT,
	CALL_CONNECT,
	/* The rest may also return a short count. */
	CALL_RANDOM,
	CALL_AIO_EVENTS,
	CALL_URING,
	CALL_COPY,
	CALL_SENDFILE,
	CALL_SPLICE,
	/* These four go with the bits below. */
	CALL_BUFFER = 16,
	CALL_VECTOR,
	CALL_MESSAGE,
	CALL_MESSAGES,
	CALL_SHAPE = 31,
	CALL_READS = 32,
	CALL_ON_SOCKET = 64,
	CALL_EXTENDED = 128, /* has an offset and flags, as preadv2() */
};

struct cut_call {
	uint16_t number;
	uint8_t kind; /* a list ends with CALL_OTHER */
} __attribute__((packed));

/* Each arch/A/stops.c defines one. */
#define ARCHITECTURE(name) extern const struct stop_abi stop_abi_##name;
#include "arch/table.def"
#undef ARCHITECTURE

/* Each arch/A/native defines these. Those of the partner are NULL if there is none. */
extern const struct stop_abi *const stop_abi_native;
extern const struct stop_abi *const stop_abi_partner;
extern const struct cut_call *const cut_calls_native;
extern const struct cut_call *const cut_calls_partner;

#endif
