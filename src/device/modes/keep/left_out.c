/* Stands in for this folder in a build without it. */
#include "device/modes/keep/reader.h"

struct source *keep_source_open(const char *name, const struct notifier *notifier,
				struct error *err)
{
	(void)name, (void)notifier;
	fail_left_out(err, "keep");
	return NULL;
}
