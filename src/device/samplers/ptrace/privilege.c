#include "device/samplers/ptrace/privilege.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"

/* A script's name is not its interpreter's, and a name in /dev/fd may be gone. */
static bool names_privileged_program(const struct thread_registers *registers, unsigned long name)
{
	char text[PATH_SIZE], path[PATH_SIZE];
	struct stat file;

	if (thread_memory_read(registers, name, text, sizeof(text)) <= 0)
		return false;
	text_format(path, sizeof(path), "/proc/self/fd/%d/%d/%s/%.4000s", procfs(), registers->tid,
		    text[0] == '/' ? "root" : "cwd", text);
	return !stat(path, &file) && (file.st_mode & (S_ISUID | S_ISGID) ||
				      getxattr(path, "security.capability", NULL, 0) > 0);
}

bool privilege_was_lost(struct thread_call *call, const struct thread_registers *registers)
{
	unsigned long stack = thread_register(registers, thread_abi(registers)->sp);
	size_t word = thread_word_size(registers);
	unsigned long is_secure = 0;

	if (!geteuid())
		return false;

	/* The stack has the count of arguments, their list, the environment's, and then pairs. */
	size_t at = thread_word(registers, stack, 0) + 2;

	call->number = call_number(registers, CALL_EXECUTE);
	call->arguments[1] = stack + word;
	call->arguments[2] = stack + at * word;
	while (thread_word(registers, stack, at++))
		continue;
	for (unsigned long type; (type = thread_word(registers, stack, at)); at += 2) {
		unsigned long value = thread_word(registers, stack, at + 1);

		/* The kernel sets this even where it has withheld the privilege. */
		if (type == AT_SECURE)
			is_secure = value;
		if (type == AT_EXECFN)
			call->arguments[0] = value;
	}
	return is_secure && names_privileged_program(registers, call->arguments[0]);
}

void privilege_execute_again(const struct thread_call *call, struct thread_registers *registers)
{
	/* The page becomes a private copy, which the exec drops. */
	if (thread_request(registers, PTRACE_POKETEXT,
			   thread_register(registers, thread_abi(registers)->pc),
			   (void *)(uintptr_t)call_instruction(registers)->code))
		return;
	call_set(registers, call, 0);
	thread_registers_write(registers);
}
