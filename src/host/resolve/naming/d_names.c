/*
 * Back references let a short symbol take any amount of time and memory, and libiberty's demangler
 * for D has no callback that could stop it. But all its work takes memory from xmalloc() and
 * xrealloc(), which a program may supply. These count the cost, and once that is too high they
 * blank the symbol, so that the demangler fails and frees what it has.
 */
#include "host/resolve/naming/d_names.h"

#include <libiberty/demangle.h>
#include <libiberty/libiberty.h>

#include "base/heap.h"
#include "base/text.h"

#define LONGEST_SYMBOL 4096 /* which also bounds the demangler's recursion */
#define MOST_BYTES MIB	    /* of all allocations for one symbol together */

static _Thread_local struct d_job {
	char *symbol;
	size_t length; /* 0 once it is blank */
	size_t allocated;
} job;

void *xrealloc(void *memory, size_t size)
{
	job.allocated += size;
	if (job.length && job.allocated > MOST_BYTES) {
		memset(job.symbol, 0, job.length);
		job.length = 0;
	}
	return heap_resize(memory, max_size(size, 1), 1);
}

void *xmalloc(size_t size)
{
	return xrealloc(NULL, size);
}

/* Parameters come last, but for words such as "const". A template's arguments follow a '!'. */
static size_t length_without_parameters(const char *name)
{
	const char *at = strrchr(name, ')');

	if (!at || (at[1] && at[1] != ' '))
		return strlen(name);
	for (size_t depth = 0; at > name; at--) {
		depth += *at == ')';
		if (*at == '(' && !--depth)
			return at[-1] == '!' ? strlen(name) : (size_t)(at - name);
	}
	return strlen(name);
}

bool d_demangle(const char *symbol, struct builder *out)
{
	size_t length = strcspn(symbol, "."); /* a suffix such as ".part.0" is the compiler's */
	char copy[LONGEST_SYMBOL] = { 0 };

	if (length >= sizeof(copy))
		return false;
	memcpy(copy, symbol, length);
	job = (struct d_job){ .symbol = copy, .length = length };

	char *name = dlang_demangle(copy, DMGL_NO_OPTS);
	/* All but "D main" are in a module. */
	bool is_good = name && job.length && strpbrk(name, ". ");

	job = (struct d_job){ 0 };
	if (is_good)
		builder_put(out, name, length_without_parameters(name));
	free(name);
	return is_good && !builder_overflowed(out);
}
