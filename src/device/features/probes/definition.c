#include "device/features/probes/definition.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/*
 * The group's name ends with a number, and its owner locks that byte of the control file. Unlike a
 * process id, the lock holds across namespaces and passes to a recorder that forks.
 */
#define GROUP_PREFIX "perflet_"
#define LONGEST_HINT 48
#define LONGEST_COMMAND 4094

static const char control_names[2][16] = { "uprobe_events", "kprobe_events" };

/* Never with O_TRUNC, which would remove everybody's probes. */
static int open_control(int tracefs, bool in_kernel)
{
	return openat(tracefs, control_names[in_kernel], O_WRONLY | O_APPEND | O_CLOEXEC);
}

static bool lock_number(int control, uint64_t number)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = (off_t)number, .l_len = 1 };

	return !fcntl(control, F_OFD_SETLK, &lock);
}

static bool remove_named(int control, const char *name)
{
	char command[256];

	text_format(command, sizeof(command), "-:%.*s\n", (int)strcspn(name, " "), name);
	return file_write_all(control, command, strlen(command));
}

/* The kernel refuses to remove what is enabled, such as a probe that a tracefs instance keeps. */
static bool sweep_once(int tracefs, bool in_kernel)
{
	struct line_reader listing;
	int control = open_control(tracefs, in_kernel);
	bool removed = false;

	if (control < 0)
		return false;
	if (line_reader_open(&listing, tracefs, control_names[in_kernel])) {
		for (const char *line; (line = line_reader_next(&listing));) {
			const char *name = line + strcspn(line, ":");
			const char *number = text_after(name, ":" GROUP_PREFIX);

			if (number && isdigit((unsigned char)*number) &&
			    lock_number(control, strtoull(number, NULL, 10)))
				removed |= remove_named(control, name + 1);
		}
		line_reader_close(&listing);
	}
	close(control);
	return removed;
}

void definitions_sweep(int tracefs)
{
	/* Removing moves the rest of the listing, so it is read until nothing goes. */
	while (sweep_once(tracefs, false) || sweep_once(tracefs, true))
		continue;
}

void definitions_sweep_if_mounted(void)
{
	int tracefs = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);

	if (tracefs < 0)
		return;
	definitions_sweep(tracefs);
	close(tracefs);
}

int definition_begin(struct definition *definition, int tracefs, bool in_kernel, const char *hint,
		     struct error *err)
{
	uint32_t number = (uint32_t)clock_now() >> 2;

	definition->control = open_control(tracefs, in_kernel);
	if (definition->control < 0)
		return fail_errno(err, errno,
				  "cannot open %s in tracefs\nrun as root, on a kernel with "
				  "CONFIG_%cPROBE_EVENTS",
				  control_names[in_kernel], in_kernel ? 'K' : 'U');
	while (!lock_number(definition->control, number) && errno == EAGAIN)
		number++;
	text_format(definition->name, sizeof(definition->name), GROUP_PREFIX "%u/p_%.*s", number,
		    LONGEST_HINT, hint);
	for (char *letter = strchr(definition->name, '/') + 1; *letter; letter++) {
		if (!isalnum((unsigned char)*letter))
			*letter = '_';
	}
	return 0;
}

bool definition_add_site(const struct definition *definition, const char *kind, const char *place,
			 const char *arguments)
{
	char command[LONGEST_COMMAND];

	errno = E2BIG;
	return text_format(command, sizeof(command), "%s:%s %s%s\n", kind, definition->name, place,
			   arguments) &&
	       file_write_all(definition->control, command, strlen(command));
}

void definition_remove(struct definition *definition)
{
	remove_named(definition->control, definition->name);
	close(definition->control);
}
