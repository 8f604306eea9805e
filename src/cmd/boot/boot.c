/* perflet boot, and perflet as init. */
#include "cmd/boot/boot.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/text.h"
#include "cmd/dispatch.h"
#include "device/kernel/namespaces.h"
#include "device/kernel/private_mount.h"
#include "device/kernel/procfs.h"
#include "device/modes/boot/capture.h"
#include "device/modes/boot/kernel_log.h"
#include "device/modes/boot/real_init.h"

#define PREFIX "perflet."

struct boot_settings {
	struct capture_options capture;
	const char *init;
	const char *off;
	struct command_line line;
};

#define AT(member) offsetof(struct boot_settings, member)

static int parse_name(void *field, const char *text, struct error *err)
{
	if (!kept_name_is_valid(text))
		return fail_usage(err, "use letters, digits, '_', '-' and '.'");
	return option_text(field, text, err);
}

/* The recorder has another current folder. */
static int parse_output(void *field, const char *text, struct error *err)
{
	char folder[PATH_SIZE], path[PATH_SIZE];

	if (!*text_base_name(text) || text_equal(text, "-"))
		return fail_usage(err, "name a file, a partition or a serial port");
	if (*text != '/' && getcwd(folder, sizeof(folder)) &&
	    text_format(path, sizeof(path), "%s/%s", folder[1] ? folder : "", text))
		text = heap_text(path);
	return option_text(field, text, err);
}

static const struct option_spec boot_options[] = {
	{ "output", 'o', "FILE", parse_output, AT(capture.output),
	  "a file, partition or serial port (default: " DEFAULT_BOOT_OUTPUT ")" },
	{ "keep", 0, "NAME", parse_name, AT(capture.keep), "go on as a kept event instead" },
	{ "until", 0, "PROGRAM", option_text, AT(capture.until), "stop when this program starts" },
	{ "wait", 0, "TIME", option_duration, AT(capture.wait),
	  "hold init for up to this long, until sampling has begun" },
	{ "armor", 0, NULL, option_flag, AT(capture.armor), NULL },
	{ "init", 0, "PATH", option_text, AT(init), NULL },
	{ "off", 0, "[=0]", option_text, AT(off), NULL },
	{ 0 },
};

static const struct option_group option_groups[] = {
	{ "Boot", boot_options, 0 },
	RECORD_OPTION_GROUPS(AT(capture.record)),
	{ 0 },
};

/* Each perflet.NAME=VALUE is --NAME=VALUE. A bad one does not hide perflet.init= or perflet.off. */
static int parse_kernel_words(struct boot_settings *settings, struct error *err)
{
	const struct command_line *line = &settings->line;
	struct operands operands;
	struct error later;
	int status = 0;

	for (const char *word = NULL; (word = command_line_next(line, word, PREFIX));) {
		const char *events = text_after(word, "events=");
		char option[PATH_SIZE];

		text_format(option, sizeof(option), events ? "--event=%s" : "--%s",
			    events ? events : word);
		if (options_parse(option_groups, settings, (char *[]){ heap_text(option), NULL },
				  false, &operands, status ? &later : err) == 0 ||
		    status)
			continue;
		error_prefix(err, "not recording: " PREFIX "%.80s", word);
		status = -1;
	}
	return status;
}

static void capture(struct boot_settings *settings)
{
	if (!settings->off || text_equal(settings->off, "0"))
		capture_start(&settings->capture, &settings->line, &command_notifier);
}

static bool asks_for_command(const char *word)
{
	const struct command_entry *entry = command_table;

	while (entry->name && !text_equal(entry->name, word))
		entry++;
	return entry->name || text_equal(word, "--help") || text_equal(word, "--version");
}

/* Returns whether it was mounted. */
static bool reach_procfs(void)
{
	if (procfs() == PROCFS_FOREIGN || faccessat(procfs(), "self", F_OK, 0) == 0)
		return true;
	close(procfs());
	procfs_use(private_mount("proc"));
	return false;
}

/* What follows "--". Parsing moves the words, and may fail before it has got that far. */
static char **copy_command(char **words)
{
	size_t count = 0;

	while (*words && !text_equal(*words++, "--"))
		continue;
	while (words[count])
		count++;
	return count ? heap_copy(words, (count + 1) * sizeof(*words)) : NULL;
}

/* Returns only to process 1, which has to find something else to become. */
static void execute(char **command)
{
	struct error err;

	execvp(command[0], command);
	if (getpid() == 1)
		return;
	fail_errno(&err, errno, "cannot run %s", command[0]);
	_exit(command_fail_with(&err,
				err.number == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE));
}

/* `words` are those of `boot`, or NULL when the kernel's are the arguments for init. */
static _Noreturn void become_init(char **argv, char **words)
{
	struct boot_settings *settings = HEAP_NEW(struct boot_settings);
	char **command = words ? copy_command(words) : NULL;
	struct operands operands;
	struct error err;

	command_line_read(&settings->line);

	int status = parse_kernel_words(settings, &err);

	if (words && options_parse(option_groups, settings, words, true, &operands, &err) < 0) {
		error_prefix(&err, "not recording");
		status = -1;
	} else if (words && operands.command) {
		command = operands.command;
	}
	if (status == 0)
		capture(settings);
	else
		kernel_log(KERNEL_LOG_ERROR, "%s", err.text);
	if (status < 0 && getpid() != 1)
		command_say(err.text);
	if (command)
		execute(command);
	if (words)
		argv[1] = NULL;
	real_init_execute(command ? command[0] : settings->init, &settings->line, argv);
	_exit(STATUS_NOT_FOUND);
}

void boot_take_over(char **argv)
{
	const char *first = argv[0] && argv[1] ? argv[1] : "";
	char **words = text_equal(first, "boot") ? argv + 2 : NULL;
	bool is_init = getpid() == 1 && argv[0] && (words || !asks_for_command(first));
	bool names_init = words && copy_command(words);

	if (!is_init && !names_init)
		return;
	hold_standard_descriptors();
	/* In a container perflet may be process 1 too, and is an ordinary program. */
	if (!reach_procfs() || names_init || !namespace_has_own_pids(NULL))
		become_init(argv, words);
}

/* What is left for this is a `boot` with no "--", in a process that may exit. */
static int run(void *memory, const struct operands *operands, struct error *err)
{
	struct boot_settings *settings = memory;

	(void)err;
	reach_procfs();
	command_line_read(&settings->line);
	capture(settings);
	if (operands->command)
		execute(operands->command);
	return operands->command ? STATUS_NOT_FOUND : STATUS_DONE;
}

const struct command boot_command = {
	.name = "boot",
	.summary = "record the system's start, and run its init",
	.usage = "[OPTIONS] [-- INIT...]",
	.description =
		"Records the whole system in the background for 30 s, and becomes INIT. With\n"
		"init=/perflet the kernel runs this, and perflet.OPTION=VALUE sets an option.\n"
		"Messages go to the kernel's log.\n"
		"\n"
		"  exec perflet boot --until getty -- /sbin/init\n",
	.options = option_groups,
	.settings_size = sizeof(struct boot_settings),
	.operand_starts_command = true,
	.run = run,
};
