/*
 * Has a known number of page faults in touch(), and of bytes in emit(), below each caller:
 *
 *   main, parse                     30 faults, 3 calls with 1000 bytes
 *   main, parse, lex (inlined)      10 faults
 *   main, draw, draw, draw          20 faults, 10 calls with 7 bytes
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define LARGEST_PAGE 65536

static volatile char *fresh;
static volatile int after_call; /* no call is a jump */
static int null;

KEPT void touch(int pages)
{
	for (; pages; pages--, fresh += LARGEST_PAGE)
		*fresh = 1; /* the faulting line */
}

KEPT void emit(unsigned long size)
{
	static char bytes[1000];

	after_call = write(null, bytes, size);
}

static inline __attribute__((always_inline)) void lex(void)
{
	touch(10);
	after_call++;
}

KEPT void parse(void)
{
	touch(30);
	lex();
	for (int i = 0; i < 3; i++)
		emit(1000);
	after_call++;
}

KEPT void draw(int depth)
{
	if (depth > 1) {
		draw(depth - 1);
	} else {
		touch(20);
		for (int i = 0; i < 10; i++)
			emit(7);
	}
	after_call++;
}

int main(void)
{
	const size_t size = 60 * LARGEST_PAGE;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	fresh = memory;
	null = open("/dev/null", O_WRONLY);
	parse();
	draw(3);
	return 0;
}
