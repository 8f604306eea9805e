#include "cmd/host/top/live_table.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/host/stdin_interrupt.h"
#include "host/output/table/hot_table.h"

#define LONGEST_POLL_MS 100 /* a signal that comes just before a poll waits this long */
#define ITEMS_PER_TICK 256
#define RECORDER_GRACE (3 * SECOND)

static volatile sig_atomic_t interrupted;

struct live_table {
	struct live_table_job *job;
	struct printer *out; /* NULL until the input has begun */
	const struct resolver *resolver;
	struct hot_table table;
	bool live;
	bool keyboard_ended;
	bool cancelled;
	uint64_t items;
	uint64_t samples_shown;
	uint64_t next_draw;
	uint64_t cancel_time; /* after the user quit */
};

/* The recorder's own notice of its sampler is held back until the screen is left. */
static const char *screen_hint(const struct live_table *live)
{
	return catalog_property(resolver_catalog(live->resolver), PROPERTY_SAMPLER)
		       ? "; sampled with ptrace; q quits"
		       : "; q quits";
}

static void draw(struct live_table *live)
{
	bool redraws = live->job->screen->entered;
	bool changed = live->table.samples != live->samples_shown;
	struct view view;

	if (changed || redraws || !live->live) {
		if (redraws)
			screen_clear(live->out);
		else if (live->samples_shown && !live->job->screen->usable)
			print_char(live->out, '\n');
		view_start(&view, live->out, &live->job->options->view);
		hot_table_show(&live->table, &view, redraws ? screen_hint(live) : "");
		printer_flush(live->out);
	}
	live->samples_shown = live->table.samples;
	live->next_draw = clock_now() + live->job->options->delay;
}

/* A recorder gets a moment to hand over what it still holds. */
static void quit(struct live_table *live)
{
	if (live->job->quit)
		return;
	live->job->quit = true;
	live->cancel_time = clock_now() + (live->job->recorder ? RECORDER_GRACE : 0);
	if (live->job->recorder)
		kill(live->job->recorder, SIGTERM);
}

static void read_key(struct live_table *live)
{
	char key = 0;
	ssize_t count = read(live->job->screen->keyboard, &key, 1);

	live->keyboard_ended = count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
	if (key == 'q' || key == 'Q')
		quit(live);
}

/* Serves the clock, the keyboard and signals. Returns whether the input can be read. */
static bool tick(struct live_table *live, int timeout)
{
	const struct screen *screen = live->job->screen;
	struct pollfd ready[] = {
		{ .fd = STDIN_FILENO, .events = POLLIN },
		{ .fd = screen->entered && !live->keyboard_ended ? screen->keyboard : -1,
		  .events = POLLIN },
	};

	poll(ready, COUNT_OF(ready), timeout);
	if (ready[1].revents)
		read_key(live);
	if (live->out && clock_now() >= live->next_draw) {
		bool changed = live->table.samples != live->samples_shown;

		draw(live);
		if (changed)
			hot_table_fade(&live->table);
	}
	if (interrupted || (live->out && live->out->error_number))
		quit(live);
	if (live->job->quit && clock_now() >= live->cancel_time) {
		live->cancelled = true;
		stdin_cut_off();
	}
	return ready[0].revents || live->cancelled;
}

static void wait_for_input(void *state)
{
	struct live_table *live = state;

	while (live->live && !tick(live, LONGEST_POLL_MS))
		;
}

static void *live_create(const struct output_context *context, struct error *err)
{
	struct live_table *live = *(struct live_table *const *)context->settings;

	(void)err;
	live->out = context->out;
	live->resolver = context->resolver;
	screen_enter(live->job->screen, live->out);
	if (live->live)
		draw(live);
	return live;
}

static int live_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct live_table *live = state;

	(void)err;
	hot_table_add(&live->table, resolved);
	if (live->live && ++live->items % ITEMS_PER_TICK == 0)
		tick(live, 0);
	return 0;
}

/* The last table stays, on the ordinary screen. */
static int live_finish(void *state, struct error *err)
{
	struct live_table *live = state;

	(void)err;
	live->live &= !live->job->screen->entered && live->samples_shown;
	screen_leave(live->job->screen);
	draw(live);
	return 0;
}

static void on_signal(int number)
{
	(void)number;
	interrupted = 1;
}

static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}

/* Whether the recorder ended without writing anything. It has then printed its own error. */
static bool recorder_gave_up(const struct live_table_job *job)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	return job->recorder && poll(&input, 1, 0) > 0 && !(input.revents & POLLIN);
}

int live_table_run(struct live_table_job *job, struct error *err)
{
	struct live_table live = { .job = job, .live = text_equal(job->input, "-") };
	struct live_table *handle = &live;
	struct host_settings host = *job->host;
	struct output_format format = {
		.name = "top",
		.needs = sort_keys_complete(&job->options->keys, "module,symbol"),
		.create = live_create,
		.add = live_add,
		.finish = live_finish,
	};
	struct pump_job pump = {
		.host = &host,
		.format = &format,
		.settings = &handle,
		.before_wait = wait_for_input,
		.cancelled = &live.cancelled,
	};

	host.inputs = (struct text_list){ { job->input }, 1 };
	live.table.tally.keys = job->options->keys;
	if (!job->options->delay)
		job->options->delay = SECOND;
	if (live.live && !isatty(STDIN_FILENO)) {
		catch_signals();
		wait_for_input(&live);
	}

	int status = live.cancelled || recorder_gave_up(job) ? STATUS_DONE : pump_run(&pump, err);

	tally_free(&live.table.tally);
	return status;
}
