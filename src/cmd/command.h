/* What a command declares, and what all commands share. */
#ifndef CMD_COMMAND_H
#define CMD_COMMAND_H

#include "base/options.h"
#include "base/packed/packed.h"

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_REGRESSED = 3,		  /* diff --fail-above */
	STATUS_FAILED_WITH_COMMAND = 125, /* perflet failed while it ran a COMMAND */
	STATUS_CANNOT_EXECUTE = 126,
	STATUS_NOT_FOUND = 127,
};

#define DEFAULT_RECORDING "perflet.data"

struct command {
	const char *name;
	const char *summary;	 /* a short line for the list of commands */
	const char *usage;	 /* what follows "perflet NAME"; one form a line */
	const char *description; /* lines of at most 80 columns, with an example or two */
	const struct option_group *options;
	size_t settings_size;
	bool operand_starts_command; /* as in `record ls -l`, where -l is not ours */

	/* Optional: fills in a description and options that come from a table, before any use. */
	void (*prepare)(void);

	/*
	 * `settings` starts as zeros and has the options parsed into it. Returns an exit status,
	 * or -1 to have `err` printed and turned into one.
	 */
	int (*run)(void *settings, const struct operands *operands, struct error *err);
};

/* Starts a command's run() as an entry to packed code. Its table names it as NAME_unpacking. */
#define PACKED_RUN(name)                                                                           \
	PACKED_ENTRY(name, void *, const struct operands *, struct error *);                       \
	static int name##_unpacking(void *settings, const struct operands *operands,               \
				    struct error *err)                                             \
	{                                                                                          \
		return PACKED_CALL(name, settings, operands, err);                                 \
	}                                                                                          \
	int name

/* Prints "perflet: MESSAGE" on stderr, safe for a terminal, with later lines indented. */
void command_say(const char *message);

/* Prints the error and returns `status`; a usage error is left to the caller as -1. */
int command_fail_with(const struct error *err, int status);

/* Sends notices to command_say(). */
extern const struct notifier command_notifier;

#endif
