#include "cmd/perf_commands.h"

#include "base/text.h"

static const struct {
	const char *name; /* perf's */
	const char *lines;
} equivalents[] = {
	{ "trace", "perflet record --syscalls -o - -- COMMAND | perflet script -" },
	{ "lock", "perflet record --locks -- COMMAND && perflet report" },
	{ "mem", "perflet record -d -W -- COMMAND && perflet report --mem" },
	{ "sched", "perflet record --sched -- COMMAND && perflet report --sched\n"
		   "perflet record --off-cpu -- COMMAND && perflet report" },
	{ "archive", "perflet export --format bundle -o bundle.data" },
	{ "evlist", "perflet info" },
	{ "daemon", "perflet keep start NAME" },
};

const char *perf_command_equivalent(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(equivalents); i++) {
		if (text_equal(equivalents[i].name, name))
			return equivalents[i].lines;
	}
	return NULL;
}
