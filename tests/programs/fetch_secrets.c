/*
 * Passes visit() values that lie next to a secret, and pointers that cannot be read, each after one
 * that can. The second argument numbers the call. With an argument it spins in hold() instead.
 */
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct account {
	uint32_t id;
	char password[20];
	uint64_t flags; /* bits 8 to 15 are 0x95, and the others are secret */
	const char *name;
	struct account *next;
};

__attribute__((noipa)) void visit(void *account, int call)
{
	/* For a kprobe: the kernel refuses the descriptor, and never reads the buffer. */
	(void)!write(-call, account, 0);
}

__attribute__((noipa)) void hold(void *account, uint64_t flags)
{
	for (volatile long round = 0; round < 1000000; round++)
		continue;
}

/* It is put together here so that no file and no environment has it. */
static void put_secret(char *out, size_t size)
{
	for (size_t i = 0; i < size; i++)
		out[i] = (char)("GTMSDQ"[i % 6] + 1); /* HUNTER, over and over */
}

int main(int count, char **words)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *good = (char *)mmap(NULL, 5 * page, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
		     page;
	char *bad = good + 3 * page;
	struct account last = { .name = "last" }, middle = { .next = &last };
	struct account first = { .id = 0x41424344, .name = "first", .next = &middle };
	struct account zeros = { 0 }, broken = { .id = 7, .next = (void *)bad, .name = bad };
	struct account half = { .id = 8, .next = &broken };

	put_secret(first.password, sizeof(first.password) - 1);
	put_secret((char *)&first.flags, sizeof(first.flags));
	first.flags = (first.flags & ~(uint64_t)0xff00) | 0x9500;
	last.id = 0x51525354;
	put_secret(last.password, sizeof(last.password) - 1);
	memset(good, 0, 3 * page);
	memset(good, 'a', 2);
	memset(bad - 2, 'z', 2);
	/* Holes would not last: at a uprobe's first hit, the kernel maps a page of its own. */
	mprotect(good - page, page, PROT_NONE);
	mprotect(bad, page, PROT_NONE);
	while (count > 1 && clock() < CLOCKS_PER_SEC / 10)
		hold(&first, first.flags);

	void *calls[] = { &first, NULL,	 &first, bad,	  &first, &broken,
			  &first, &half, &zeros, bad - 2, &first, good - 2 };

	for (unsigned i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		visit(calls[i], (int)i + 1);
	return 0;
}
