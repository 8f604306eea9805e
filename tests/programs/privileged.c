/* Prints what privilege it has, its arguments and a variable. `--grant FILE` gives FILE a
 * capability. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#define CAP_NET_RAW 13

int main(int count, char **words)
{
	/* Version 2, effective at once. */
	const uint32_t granted[5] = { 0x02000001, 1 << CAP_NET_RAW };
	uint32_t header[2] = { 0x20080522, 0 }, held[6] = { 0 };

	if (strcmp(words[1], "--grant") == 0)
		return setxattr(words[2], "security.capability", granted, sizeof(granted), 0);
	syscall(SYS_capget, header, held);
	printf("user=%d group=%d raw=%d %s", geteuid() == 0, getegid() == 0,
	       held[0] >> CAP_NET_RAW & 1, getenv("GREETING"));
	for (int i = 0; i < count; i++)
		printf(" [%s]", words[i]);
	return puts("") < 0;
}
