/*
 * main -> outer -> placed_work, in the program or in a library that -DLIBRARY makes of this file.
 * Its arguments are steps:
 *
 *   open PATH            takes placed_work from this library
 *   load PATH START AT   the same from one at START in a file, where placed_work is linked at AT
 *   move HOW             see mover.c
 *   reuse                unloads the library, and puts a copy of placed_work where that was
 *   fork                 goes on in a child
 *   wait                 prints a line and reads one
 *   run
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define PAGE 4096UL

#ifndef WORK
#define WORK placed_work
#endif

__attribute__((noinline, aligned(PAGE))) long WORK(long count)
{
	volatile long sum = sizeof(__func__);

	while (count--)
		sum += count;
	return sum;
}

#ifndef LIBRARY

void move_code(char *address, const char *how);

static char *work = (char *)placed_work;

static KEEP __attribute__((aligned(PAGE))) void outer(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
		((long (*)(long))work)(1000000);
}

/* As Android's loader does, but with no relocations. */
static char *load(const char *path, long start)
{
	char *base = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open(path, O_RDONLY);
	const ElfW(Ehdr) *file = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, start);
	const ElfW(Phdr) *segment = (const void *)((const char *)file + file->e_phoff);

	for (int i = 0; i < file->e_phnum; i++, segment++) {
		if (segment->p_type == PT_LOAD)
			(void)mmap(base + (segment->p_vaddr & -PAGE),
				   segment->p_filesz + segment->p_vaddr % PAGE,
				   PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0),
				   MAP_PRIVATE | MAP_FIXED, fd,
				   start + (long)(segment->p_offset & -PAGE));
	}
	return base;
}

static void reuse(void *library)
{
	char code[PAGE];

	memcpy(code, work, PAGE);
	dlclose(library);
	(void)mmap(work, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		   0);
	memcpy(work, code, PAGE);
	mprotect(work, PAGE, PROT_READ | PROT_EXEC);
}

int main(int count, char **words)
{
	void *library = NULL;

	for (int i = 1; i < count; i++) {
		const char *step = words[i];

		if (strcmp(step, "open") == 0) {
			library = dlopen(words[++i], RTLD_NOW);
			work = dlsym(library, "placed_work");
		} else if (strcmp(step, "load") == 0) {
			work = load(words[i + 1], strtol(words[i + 2], NULL, 0)) +
			       strtol(words[i + 3], NULL, 0);
			i += 3;
		} else if (strcmp(step, "move") == 0) {
			move_code(work, words[++i]);
		} else if (strcmp(step, "reuse") == 0) {
			reuse(library);
		} else if (strcmp(step, "fork") == 0 && fork()) {
			return wait(NULL) < 0;
		} else if (strcmp(step, "wait") == 0) {
			puts("ready");
			fflush(stdout);
			getchar();
		} else if (strcmp(step, "run") == 0) {
			outer();
		}
	}
	return 0;
}

#endif
