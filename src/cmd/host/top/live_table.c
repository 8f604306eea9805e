#include "cmd/host/top/live_table.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/host/stdin_interrupt.h"
#include "cmd/host/top/browser.h"

#define LONGEST_POLL_MS 100 /* a signal that comes just before a poll waits this long */
#define ITEMS_PER_TICK 256
#define RECORDER_GRACE (3 * SECOND)

static volatile sig_atomic_t interrupted;

struct live_table {
	struct live_table_job *job;
	struct printer *out; /* NULL until the input has begun */
	const struct resolver *resolver;
	struct hot_table table;
	struct browser *browser; /* NULL unless there is a terminal to redraw */
	bool live;
	bool cancelled;
	uint64_t items;
	uint64_t samples_shown;
	uint64_t next_draw;
	uint64_t cancel_time; /* after the user quit */
};

static void print_table(struct live_table *live)
{
	struct view view;

	if (live->samples_shown && !live->browser)
		print_char(live->out, '\n');
	view_start(&view, live->out, &live->job->options->view);
	hot_table_show(&live->table, &view);
	printer_flush(live->out);
}

/* Shows the figures and lets them fade, unless no sample has come since the last time. */
static void update(struct live_table *live)
{
	bool changed = live->table.samples != live->samples_shown;

	if (live->browser) {
		/* The recorder's own notice of its sampler is held back until the screen is left.
		 */
		if (catalog_property(resolver_catalog(live->resolver), PROPERTY_SAMPLER))
			live->browser->remark = "; sampled with ptrace";
		browser_update(live->browser, changed && !live->browser->input_ended);
	} else if (changed) {
		print_table(live);
		hot_tally_fade(&live->table.tally);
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

/* In milliseconds, rounded up. */
static int time_until(uint64_t deadline, int most)
{
	uint64_t left = deadline - min_u64(deadline, clock_now());

	return (int)min_u64(left / MILLISECOND + 1, (uint64_t)most);
}

/* Serves the clock, the keyboard and signals. Returns whether the input can be read. */
static bool tick(struct live_table *live, int timeout)
{
	struct browser *browser = live->out ? live->browser : NULL;
	bool has_input = !browser || !browser->input_ended;
	struct pollfd ready[] = {
		{ .fd = has_input ? STDIN_FILENO : -1, .events = POLLIN },
		{ .fd = browser ? browser_keyboard(browser) : -1, .events = POLLIN },
	};

	poll(ready, COUNT_OF(ready),
	     browser ? time_until(browser_deadline(browser), timeout) : timeout);
	if (browser && !interrupted)
		browser_serve(browser, ready[1].revents);
	/* An empty screen does not wait for the clock. */
	if (live->out && has_input &&
	    (clock_now() >= live->next_draw ||
	     (browser && live->table.samples && !live->samples_shown)))
		update(live);
	if (has_input &&
	    (interrupted || (live->out && live->out->error_number) || (browser && browser->quit)))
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

static void open_browser(struct live_table *live)
{
	catch_signals();
	browser_open(live->browser, live->out);
}

static void *live_create(const struct output_context *context, struct error *err)
{
	struct live_table *live = *(struct live_table *const *)context->settings;

	(void)err;
	live->out = context->out;
	live->resolver = context->resolver;
	if (live->live && live->browser)
		open_browser(live);
	if (live->live)
		update(live);
	return live;
}

static int live_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct live_table *live = state;

	(void)err;
	if (live->browser)
		browser_add(live->browser, resolved);
	else
		hot_table_add(&live->table, resolved);
	if (live->live && ++live->items % ITEMS_PER_TICK == 0)
		tick(live, 0);
	return 0;
}

/* The end of the input does not take the screen from someone who is looking around. */
static int live_end_input(void *state, struct error *err)
{
	struct live_table *live = state;
	struct browser *browser = live->browser;

	(void)err;
	if (!browser || live->job->quit || !(browser->is_used || live->job->options->browses))
		return 0;
	if (!live->live)
		open_browser(live);
	browser->input_ended = true;
	update(live);
	while (!interrupted && !browser->quit && !browser->keyboard_ended &&
	       live->job->screen->keyboard >= 0 && !live->out->error_number)
		tick(live, LONGEST_POLL_MS);
	return 0;
}

/* The last table stays, on the ordinary screen. */
static int live_finish(void *state, struct error *err)
{
	struct live_table *live = state;

	(void)err;
	screen_leave(live->job->screen);
	if (live->browser || !live->samples_shown || live->table.samples != live->samples_shown)
		print_table(live);
	return 0;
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
	struct source_files *sources = source_files_create(&job->options->sources, &host.resolver);
	struct output_format format = {
		.name = "top",
		.needs = sort_keys_complete(&job->options->keys, "module,symbol"),
		.create = live_create,
		.add = live_add,
		.end_input = live_end_input,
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
	if (job->screen->usable)
		live.browser = browser_create(job->screen, &live.table, &job->options->view,
					      sources, &format.needs);
	if (!job->options->delay)
		job->options->delay = SECOND;
	if (live.live && !isatty(STDIN_FILENO)) {
		catch_signals();
		wait_for_input(&live);
	}

	int status = live.cancelled || recorder_gave_up(job) ? STATUS_DONE : pump_run(&pump, err);

	browser_destroy(live.browser);
	source_files_destroy(sources);
	tally_warn_of_empty_keys(&live.table.tally, &command_notifier);
	tally_free(&live.table.tally);
	return status;
}
