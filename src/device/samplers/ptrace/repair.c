#include "device/samplers/ptrace/repair.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "device/kernel/procfs.h"
#include "device/samplers/ptrace/privilege.h"

/* The kernel's own results for a call that it will restart. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

#define SIGNAL_BIT(signal) (1u << ((signal)-1))
#define IGNORED_BY_DEFAULT                                                                         \
	(SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

/*
 * A piece that is short twice, or fails this often, with no stop to show why, is meant to. It may
 * also have been woken for a signal that another thread then took.
 */
#define MOST_DOUBTS 160

enum phase {
	PHASE_NONE,
	PHASE_ENDED,   /* a signal ended the last call that was followed */
	PHASE_FAILED,  /* the last one ended short by itself */
	PHASE_REWOUND, /* the thread is about to call again */
	PHASE_INSIDE,
	PHASE_EXECUTED, /* a program that is to be executed again */
};

uint32_t repair_clock(void)
{
	return (uint32_t)(clock_now() / MILLISECOND);
}

static bool will_restart(long result)
{
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

static uint64_t signal_set(const struct thread_registers *registers, const char *key)
{
	return proc_signals(registers->tid, key, 1);
}

/* Whether the stop would have left the thread alone if it were not traced. */
static bool is_due_to_tracing(const struct thread_registers *registers, int status)
{
	int signal = WSTOPSIG(status);

	if (status >> 16)
		return signal == SIGTRAP;
	if (SIGNAL_COUNT > 64 && signal > 64)
		return proc_signals(registers->tid, "SigIgn:", 65) >> (signal - 65) & 1;
	return (signal_set(registers, "SigIgn:") |
		(IGNORED_BY_DEFAULT & ~signal_set(registers, "SigCgt:"))) >>
		       (signal - 1) &
	       1;
}

/* Gives the program's call and its kind, with what socketcall() has in memory as the arguments. */
static enum call_kind open_call(struct thread_call *call, const struct call_repair *repair,
				const struct thread_registers *registers)
{
	static const uint8_t socket_calls[] = {
		[3] = CALL_CONNECT,
		[5] = CALL_ACCEPT,
		[9] = CALL_ON_SOCKET | CALL_BUFFER,
		[10] = CALL_ON_SOCKET | CALL_BUFFER | CALL_READS,
		[11] = CALL_ON_SOCKET | CALL_BUFFER,
		[12] = CALL_ON_SOCKET | CALL_BUFFER | CALL_READS,
		[16] = CALL_ON_SOCKET | CALL_MESSAGE,
		[17] = CALL_ON_SOCKET | CALL_MESSAGE | CALL_READS,
		[18] = CALL_ACCEPT,
		[19] = CALL_ON_SOCKET | CALL_MESSAGES | CALL_READS,
		[20] = CALL_ON_SOCKET | CALL_MESSAGES,
	};
	enum call_kind kind = call_kind(thread_is_partner(registers), repair->call.number);
	unsigned long which = repair->call.arguments[0];

	*call = repair->call;
	/* Only the C libraries of x86 and MIPS use it. */
	if (!call_result_replaces_number() || kind != CALL_SOCKETCALL ||
	    which >= sizeof(socket_calls))
		return kind;
	for (size_t i = 0; i < CALL_ARGUMENTS; i++)
		call->arguments[i] = thread_word(registers, repair->call.arguments[1], i);
	call->number = call_number(registers, socket_calls[which]);
	return socket_calls[which];
}

/* Works out the next piece of a call that has a count. False if there is none. */
static bool next_piece(struct thread_call *piece, struct call_repair *repair,
		       const struct thread_registers *registers)
{
	repair->kind = open_call(piece, repair, registers);
	repair->expected =
		repair->kind < CALL_RANDOM
			? 0
			: remainder_next(piece, repair->kind, &repair->progress, registers);
	return repair->expected;
}

static enum stop_place rewind_to(const struct thread_call *piece, struct call_repair *repair,
				 struct thread_registers *registers)
{
	call_set(registers, piece, -1);
	thread_registers_write(registers);
	repair->phase = PHASE_REWOUND;
	return STOP_CALL_GOES_ON;
}

/* Leaves the thread at the end of its own call, with the count so far or else with `result`. */
static enum stop_place finish(struct call_repair *repair, struct thread_registers *registers,
			      long result, enum phase phase)
{
	/* The first try had started the connection. */
	if (result == -EALREADY)
		result = -EINPROGRESS;
	call_set(registers, &repair->call, repair->phase == PHASE_REWOUND);
	call_set_result(registers, repair->progress.total ? (long)repair->progress.total : result);
	thread_registers_write(registers);
	repair->phase = phase;
	return repair->progress.total ? STOP_AFTER_CALL : STOP_IN_WAIT;
}

/* The kernel's set of signals is an array of longs, which has the first 64 in its first 8 bytes. */
static uint64_t in_kernel_order(uint64_t signals)
{
	return NATIVE_BIG_ENDIAN && sizeof(long) == 4 ? signals << 32 | signals >> 32 : signals;
}

static uint64_t own_mask(const struct thread_registers *registers)
{
	uint64_t mask[SIGNAL_COUNT / 64] = { 0 };

	thread_request(registers, PTRACE_GETSIGMASK, sizeof(mask), mask);
	return in_kernel_order(mask[0]);
}

/* Blocks, or unblocks, the ignored signals that have woken this call. */
static void toggle_held(const struct call_repair *repair, const struct thread_registers *registers)
{
	if (repair->kind != CALL_EPOLL && repair->held) {
		uint64_t mask[SIGNAL_COUNT / 64] = { 0 };

		thread_request(registers, PTRACE_GETSIGMASK, sizeof(mask), mask);
		mask[0] ^= in_kernel_order(repair->held);
		thread_request(registers, PTRACE_SETSIGMASK, sizeof(mask), mask);
	}
}

/* As epoll_pwait() has. It is in force until the thread is back in its program. */
static bool call_has_mask(const struct thread_registers *registers)
{
	return own_mask(registers) != signal_set(registers, "SigBlk:");
}

/* A restart begins a timeout anew, so a signal that keeps coming must not restart it each time. */
static void hold_signal(struct call_repair *repair, const struct thread_registers *registers,
			int status)
{
	if (!(status >> 16) && repair->kind != CALL_EPOLL && !repair->expected &&
	    (SIGNAL_COUNT == 64 || WSTOPSIG(status) <= 64) && !call_has_mask(registers))
		repair->held |= bit((unsigned)WSTOPSIG(status) - 1);
}

static void shorten_timeout(struct thread_call *piece, const struct call_repair *repair)
{
	/* The deadline is rounded down. */
	int32_t left = (int32_t)(repair->deadline + 1 - repair_clock());

	if ((int)piece->arguments[3] > 0)
		piece->arguments[3] = left > 0 ? (unsigned long)left : 0;
}

static enum stop_place at_entry(struct call_repair *repair, struct thread_registers *registers)
{
	/* This stop has used up the caller's interrupt. */
	if (repair->giving_up)
		thread_request(registers, PTRACE_INTERRUPT, 0, NULL);
	toggle_held(repair, registers);
	repair->phase = PHASE_INSIDE;
	return STOP_CALL_GOES_ON;
}

static enum stop_place at_exit(struct call_repair *repair, struct thread_registers *registers)
{
	long result = call_result(registers);
	bool interrupted = result == -EINTR || will_restart(result);
	struct thread_call piece = repair->call;

	toggle_held(repair, registers);
	if (interrupted) {
		result = -EINTR;
		repair->doubts++;
	} else if (!repair->progress.total || result <= 0) {
		return finish(repair, registers, result, PHASE_FAILED);
	} else {
		repair->progress.total += (uint32_t)result;
		if ((uint32_t)result < repair->expected)
			repair->doubts += MOST_DOUBTS / 2;
	}
	if (repair->progress.total) {
		if (repair->giving_up || !next_piece(&piece, repair, registers))
			return finish(repair, registers, result, PHASE_NONE);
		/* Only a call with a timeout fails with plain EINTR. */
		if (call_result(registers) == -EINTR)
			repair->expected = 0;
	} else if (repair->giving_up) {
		rewind_to(&piece, repair, registers);
		repair->phase = PHASE_NONE;
		return STOP_IN_WAIT;
	} else if (repair->kind == CALL_EPOLL) {
		shorten_timeout(&piece, repair);
	}
	if (repair->doubts >= MOST_DOUBTS)
		return finish(repair, registers, result, PHASE_FAILED);
	return rewind_to(&piece, repair, registers);
}

/* A stop between two pieces. */
static enum stop_place at_rewound(struct call_repair *repair, int status,
				  struct thread_registers *registers)
{
	if (!is_due_to_tracing(registers, status) || (repair->giving_up && repair->progress.total))
		return finish(repair, registers, -EINTR, PHASE_ENDED);
	repair->doubts = 0;
	hold_signal(repair, registers, status);
	return STOP_CALL_GOES_ON;
}

/* For a call that has failed with EINTR. */
static bool is_on_socket(enum call_kind kind)
{
	return kind >= CALL_BUFFER || kind == CALL_ACCEPT || kind == CALL_CONNECT;
}

/* Where the thread may instead have come from a signal handler: whether to trust the call. */
static bool is_believable(const struct call_repair *repair, const struct call_repair *last,
			  const struct thread_registers *registers)
{
	unsigned long first = repair->call.arguments[0];

	if (repair->kind == CALL_EPOLL)
		return descriptor_is(registers->tid, first, "[eventpoll]");
	if (!repair->progress.total &&
	    (repair->kind < CALL_WAIT ||
	     (is_on_socket(repair->kind) && !descriptor_is(registers->tid, first, "socket:"))))
		return false;
	return (!call_has_error_flag() && repair->call.number == last->call.number &&
		first == last->call.arguments[0]) ||
	       !call_follows_handler(registers);
}

/* Starts a call again that failed with EINTR, if that is right without following it. */
static bool restart(struct call_repair *repair, struct thread_registers *registers)
{
	if (call_result_replaces_number()) {
		/* The kernel will give EINTR after all if a signal is handled first. */
		call_set_result(registers, -ERESTARTNOHAND);
	} else {
		/* A handler that ran now would not end the call. */
		if (call_has_mask(registers) ||
		    (signal_set(registers, "SigPnd:") | signal_set(registers, "ShdPnd:")) &
			    ~own_mask(registers))
			return false;
		call_set(registers, &repair->call, -1);
	}
	thread_registers_write(registers);
	return true;
}

/* The thread is just past a call that failed with EINTR or has a count. */
static enum stop_place at_end_of_call(struct call_repair *repair, int status,
				      struct thread_registers *registers, long result,
				      uint32_t asleep_since)
{
	struct call_repair next = { .giving_up = repair->giving_up };
	bool is_signal = !(status >> 16);
	struct thread_call piece;

	call_read(&next.call, registers);
	if (result > 0) {
		next.progress.total = (uint32_t)result;
		if (next.giving_up || !next_piece(&piece, &next, registers))
			return STOP_AFTER_CALL;
	}
	if (!is_due_to_tracing(registers, status)) {
		/* After a group stop, the stops that SIGCONT brings must leave the result alone. */
		if (thread_abi(registers)->saved || call_has_error_flag()) {
			call_forget(registers);
			thread_registers_write(registers);
		}
		return STOP_AFTER_CALL;
	}

	enum call_certainty certainty = call_recover(&next.call, registers);

	/* Where the kernel cannot be made to forget a call, this may be the one that has ended. */
	if (!call_can_be_forgotten() && repair->phase && result == (long)repair->progress.total &&
	    next.call.arguments[1] == repair->call.arguments[1] &&
	    (next.call.arguments[0] != repair->call.arguments[0] ||
	     (is_signal && repair->phase == PHASE_FAILED)))
		return STOP_AFTER_CALL;
	if (result > 0) {
		if (!next_piece(&piece, &next, registers) ||
		    !remainder_is_due(&piece, next.kind, registers))
			return STOP_AFTER_CALL;
	} else {
		next.kind = open_call(&piece, &next, registers);
		piece = next.call;
	}
	if (certainty == CALL_NONE || next.kind == CALL_CLOSE ||
	    (certainty == CALL_LIKELY && !is_believable(&next, repair, registers)))
		return STOP_AFTER_CALL;

	*repair = next;
	/*
	 * A socket's call fails with EINTR even if its time is up, and a signal may come again. In
	 * both cases the call is followed, or its timeout could begin anew for ever.
	 */
	if (result < 0 && (next.giving_up || !(is_signal || is_on_socket(next.kind))) &&
	    restart(repair, registers))
		return STOP_IN_WAIT;
	if (next.kind == CALL_EPOLL) {
		repair->deadline = (asleep_since ? asleep_since : repair_clock()) +
				   (uint32_t)piece.arguments[3];
		shorten_timeout(&piece, repair);
	}
	hold_signal(repair, registers, status);
	return rewind_to(&piece, repair, registers);
}

/* Inlined, it would make the code of its caller larger. */
__attribute__((noinline)) enum stop_place call_repair_at_stop(struct call_repair *repair,
							      int status,
							      struct thread_registers *registers,
							      uint32_t asleep_since)
{
	long result = call_result(registers);

	if (status >> 16 == PTRACE_EVENT_EXEC && privilege_was_lost(&repair->call, registers)) {
		/* For a stop once the exec has its result. arm gives none for PTRACE_SYSCALL. */
		thread_request(registers, PTRACE_INTERRUPT, 0, NULL);
		repair->phase = PHASE_EXECUTED;
		return STOP_CALL_GOES_ON;
	}
	if (status >> 16 && status >> 16 != PTRACE_EVENT_STOP) {
		repair->phase = PHASE_NONE;
		return STOP_AFTER_CALL;
	}
	if (repair->phase == PHASE_EXECUTED) {
		repair->phase = PHASE_NONE;
		privilege_execute_again(&repair->call, registers);
		return STOP_MUST_DETACH;
	}
	if (WSTOPSIG(status) == CALL_STOP)
		return repair->phase == PHASE_INSIDE ? at_exit(repair, registers)
						     : at_entry(repair, registers);
	if (repair->phase == PHASE_REWOUND)
		return at_rewound(repair, status, registers);
	if (call_result_replaces_number()) {
		if (!call_was_entered(registers))
			return STOP_IN_PROGRAM;
	} else if (call_is_at_pc(registers, false)) {
		return STOP_IN_WAIT; /* the kernel has rewound it */
	}
	if (!call_is_at_pc(registers, true))
		return STOP_IN_PROGRAM;
	if (will_restart(result))
		return STOP_IN_WAIT;
	if (result != -EINTR && (result <= 0 || result > INT32_MAX))
		return STOP_AFTER_CALL;
	return at_end_of_call(repair, status, registers, result, asleep_since);
}
