/* From the words of a command line to a running command. */
#ifndef CMD_DISPATCH_H
#define CMD_DISPATCH_H

#include "cmd/command.h"

struct command_entry {
	const char *name;	       /* NULL ends the table */
	const struct command *command; /* NULL when this build leaves it out */
	const char *feature; /* that brings it into a device build; NULL for a host's command */
};

extern const struct command_entry command_table[];

/* Fails for a command that is unknown or not in this build. */
const struct command *command_find(const char *name, struct error *err);

/* A file that took the number of a closed standard descriptor would get messages written to it. */
void hold_standard_descriptors(void);

/* `words` follow the program's name and end with NULL. Returns the exit status. */
int dispatch(char **words);

#endif
