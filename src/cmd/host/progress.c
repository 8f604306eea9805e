#include "cmd/host/progress.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/printer.h"
#include "base/text.h"
#include "base/units.h"

#define FIRST_DELAY (500 * MILLISECOND)
#define INTERVAL (100 * MILLISECOND)
#define CALLS_PER_CLOCK_READ 64
#define NAME_WIDTH 40
#define ERASE_LINE "\033[K"

void progress_start(struct progress_line *progress)
{
	const char *terminal = getenv("TERM");

	*progress = (struct progress_line){
		.enabled = isatty(STDERR_FILENO) && !(terminal && text_equal(terminal, "dumb")),
		.next_time = clock_now() + FIRST_DELAY,
	};
}

void progress_update(struct progress_line *progress, const char *name, const struct source *source)
{
	/* A pipe has no size, and what feeds it may be writing to this terminal. */
	if (!progress->enabled || !source->size || ++progress->calls % CALLS_PER_CLOCK_READ ||
	    clock_now() < progress->next_time)
		return;

	struct printer out;

	name = text_base_name(name);
	printer_start(&out, STDERR_FILENO);
	print_text(&out, "reading ");
	print_untrusted_bytes(&out, name, strnlen(name, NAME_WIDTH));
	print_format(&out, ": %u%% of %s" ERASE_LINE "\r",
		     (unsigned)min_u64(source->position * 100 / source->size, 100),
		     format_size(source->size).text);
	printer_flush(&out);
	progress->shown = true;
	progress->next_time = clock_now() + INTERVAL;
}

void progress_clear(struct progress_line *progress)
{
	struct printer out;

	if (!progress->shown)
		return;
	printer_start(&out, STDERR_FILENO);
	print_text(&out, ERASE_LINE);
	printer_flush(&out);
	progress->shown = false;
}
