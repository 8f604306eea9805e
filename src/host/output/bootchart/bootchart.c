/*
 * export --format bootchart: the machine's load, the kernel's steps and the processes, over time.
 */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "host/output/boot/timeline.h"
#include "host/output/common/safe_text.h"

/* In pixels. */
#define IMAGE_WIDTH 1200
#define MARGIN 20
#define PLOT_WIDTH (IMAGE_WIDTH - 2 * MARGIN)
#define COLUMN_WIDTH 2
#define COLUMNS (PLOT_WIDTH / COLUMN_WIDTH)
#define HEADER_HEIGHT 76
#define HEADING_HEIGHT 28
#define GRAPH_HEIGHT 56
#define ROW_HEIGHT 15
#define LETTER_WIDTH 6.7

#define SHADES 4
#define ASLEEP (SHADES + 1)
#define MOST_STEPS 10
#define MOST_ROWS 20000
#define MOST_LETTERS 70

static const char style[] =
	"text{font:11px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1c2128;"
	"stroke:#fff;stroke-opacity:.7;stroke-width:3px;stroke-linejoin:round;paint-order:stroke}\n"
	".unknown,.gap{fill:url(#hatch)}.unknown{stroke:#e1e4e8}.loss{fill:#b3261e;font-weight:"
	"bold}"
	".title{font-size:17px;font-weight:bold}.heading{font-weight:bold}\n"
	".faint{fill:#636c76}.grid{stroke:#e4e7eb}.link{stroke:#a9b1ba;fill:none}\n"
	".init{stroke:#1c2128;stroke-dasharray:3 3}.life{fill:#e1e4e8}.cpu{fill:#5aa2e6}\n"
	".io{fill:#f08a5d}.disk{fill:#58b380}.step{fill:#c3a6e8}g:hover .life{fill:#c9ced4}\n";

/* Stripes, which nobody takes for the grey of a sleep. */
static const char hatch[] =
	"<pattern id=\"hatch\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\" "
	"patternTransform=\"rotate(45)\"><path fill=\"#fff\" d=\"M0 0h5v5H0\"/>"
	"<path fill=\"#d4c9a8\" d=\"M0 0h1.2v5H0\"/></pattern>\n";

struct bootchart_settings {
	const char *title; /* or NULL */
};

static const struct option_spec bootchart_options[] = {
	{ "title", 0, "TEXT", option_text, offsetof(struct bootchart_settings, title),
	  "its heading" },
	{ 0 },
};

/* Gaps that are too close to tell apart, in pixels. */
struct band {
	double left;
	double right;
};

struct chart {
	const struct timeline *timeline;
	struct printer *out;
	const struct load *loads;
	unsigned y; /* of what comes next */
	unsigned height;
	VECTOR(struct band) bands;
};

static double x_of(const struct chart *chart, uint64_t time)
{
	const struct timeline *timeline = chart->timeline;
	uint64_t inside = min_u64(max_u64(time, timeline->from), timeline->to) - timeline->from;

	return MARGIN +
	       PLOT_WIDTH * (double)inside / (double)max_u64(timeline->to - timeline->from, 1);
}

/* One, two or five times a power of ten, for at most a dozen ticks. */
static uint64_t tick_step(uint64_t length)
{
	uint64_t step = MILLISECOND;

	for (unsigned i = 0; length / step > 12; i++)
		step = i % 3 == 1 ? step / 2 * 5 : step * 2;
	return step;
}

static void draw_axis(const struct chart *chart)
{
	const struct timeline *timeline = chart->timeline;
	uint64_t step = tick_step(timeline->to - timeline->from);

	for (uint64_t tick = timeline->from / step + (timeline->from % step > 0);
	     tick <= timeline->to / step; tick++) {
		double x = x_of(chart, tick * step);

		print_format(
			chart->out,
			"<path class=\"grid\" d=\"M%.1f %dV%u\"/><text class=\"faint\" x=\"%.1f\" "
			"y=\"%d\" text-anchor=\"middle\">%.10g s</text>\n",
			x, HEADER_HEIGHT, chart->height - MARGIN / 2, x, HEADER_HEIGHT - 4,
			(double)(tick * step) / SECOND);
	}
	if (timeline->init_time > timeline->from && timeline->init_time < timeline->to)
		print_format(chart->out,
			     "<path class=\"init\" d=\"M%.1f %dV%u\"><title>init "
			     "starts</title></path>\n",
			     x_of(chart, timeline->init_time), HEADER_HEIGHT,
			     chart->height - MARGIN / 2);
}

/* A gap that is too narrow to see is left out, so there is at most a band for every other pixel. */
static void find_bands(struct chart *chart)
{
	const struct gaps *gaps = &chart->timeline->gaps;

	for (size_t i = 0; i < gaps->spans.count;) {
		struct band band = { x_of(chart, gaps->spans.items[i].start), 0 };

		do
			band.right = x_of(chart, gaps->spans.items[i++].end);
		while (i < gaps->spans.count &&
		       x_of(chart, gaps->spans.items[i].start) < band.right + 1);
		if (band.right - band.left >= 0.5)
			*VECTOR_ADD(&chart->bands) = band;
	}
}

/* Draws the parts of the bands that lie between `left` and `right`, as one shape. */
static void draw_gaps(const struct chart *chart, double left, double right, unsigned top,
		      int height)
{
	bool begun = false;

	for (size_t i = 0; i < chart->bands.count; i++) {
		struct band band = chart->bands.items[i];
		double from = band.left > left ? band.left : left;
		double to = band.right < right ? band.right : right;

		if (from >= to)
			continue;
		print_format(chart->out, "%sM%.1f %uH%.1fv%dH%.1fZ",
			     begun ? "" : "<path class=\"gap\" d=\"", from, top, to, height, from);
		begun = true;
	}
	if (begun)
		print_text(chart->out, "\"/>");
}

static void draw_key(struct printer *out, int x, const char *class, const char *text)
{
	print_format(out,
		     "<rect class=\"%s\" x=\"%d\" y=\"37\" width=\"10\" height=\"10\"/>"
		     "<text x=\"%d\" y=\"46\">%s</text>\n",
		     class, x, x + 14, text);
}

static void draw_header(const struct chart *chart)
{
	const struct timeline *timeline = chart->timeline;
	const struct bootchart_settings *settings = timeline->context->settings;
	const char *kernel =
		catalog_property(resolver_catalog(timeline->context->resolver), PROPERTY_KERNEL);
	struct printer *out = chart->out;

	print_format(out, "<text class=\"title\" x=\"%d\" y=\"26\">", MARGIN);
	print_xml(out, settings->title ? settings->title : timeline->context->title, MOST_LETTERS);
	print_format(out, "</text>\n<text class=\"faint\" x=\"%d\" y=\"46\">Linux ", MARGIN);
	print_xml(out, kernel ? kernel : "of an unknown version", 40);
	print_format(out, ", %u CPU%s, %zu processes", timeline->cpus,
		     timeline->cpus == 1 ? "" : "s", timeline->shown_count);
	if (timeline->init_time)
		print_format(out, ", init at %s", format_duration(timeline->init_time).text);
	if (timeline->is_polled)
		print_text(out, "; with ptrace");
	if (timeline->lost)
		print_format(out, "; <tspan class=\"loss\">%" PRIu64 " records were lost</tspan>",
			     timeline->lost);
	if (timeline->shown_count > MOST_ROWS)
		print_format(out, "; the first %d are drawn", MOST_ROWS);
	print_text(out, "</text>\n");
	if (chart->bands.count || !timeline->has_all_switches)
		draw_key(out, IMAGE_WIDTH - 385, "unknown", "not sampled");
	draw_key(out, IMAGE_WIDTH - 270, "cpu", "running");
	if (timeline->knows_waits) {
		draw_key(out, IMAGE_WIDTH - 180, "io", "I/O wait");
		draw_key(out, IMAGE_WIDTH - 90, "life", "asleep");
	}
}

static void draw_heading(struct chart *chart, const char *heading, const char *note)
{
	chart->y += HEADING_HEIGHT;
	print_format(chart->out,
		     "<text x=\"%d\" y=\"%u\"><tspan class=\"heading\">%s</tspan> "
		     "<tspan class=\"faint\">%s</tspan></text>\n",
		     MARGIN, chart->y - 7, heading, note);
}

static double cpu_part(const struct load *load)
{
	return load->cpu;
}

static double busy_part(const struct load *load)
{
	return load->cpu + load->io_wait;
}

static double disk_part(const struct load *load)
{
	return load->disk;
}

static void draw_area(const struct chart *chart, const char *class,
		      double (*part)(const struct load *), double most)
{
	unsigned bottom = chart->y + GRAPH_HEIGHT, level = bottom;

	print_format(chart->out, "<path class=\"%s\" d=\"M%d %u", class, MARGIN, bottom);
	for (int column = 0; column < COLUMNS; column++) {
		unsigned y = bottom -
			     (unsigned)(part(&chart->loads[column]) / most * GRAPH_HEIGHT + 0.5);

		if (y != level)
			print_format(chart->out, "H%dV%u", MARGIN + column * COLUMN_WIDTH, y);
		level = y;
	}
	print_format(chart->out, "H%dV%uZ\"/><path class=\"link\" d=\"M%d %uh%d\"/>\n",
		     MARGIN + PLOT_WIDTH, bottom, MARGIN, bottom, PLOT_WIDTH);
}

static void draw_unsampled(const struct chart *chart)
{
	draw_gaps(chart, MARGIN, MARGIN + PLOT_WIDTH, chart->y, GRAPH_HEIGHT);
	for (size_t i = 0; i < chart->bands.count; i++) {
		struct band band = chart->bands.items[i];

		if (band.right - band.left > 14 * LETTER_WIDTH)
			print_format(chart->out,
				     "<text class=\"faint\" x=\"%.0f\" y=\"%u\">not sampled</text>",
				     band.left + 8, chart->y + GRAPH_HEIGHT / 2 + 4);
	}
}

static void draw_graphs(struct chart *chart)
{
	double fastest = 1;
	char note[64];

	draw_heading(chart, chart->timeline->knows_waits ? "CPU use and I/O wait" : "CPU use",
		     "up to 100%");
	draw_area(chart, "io", busy_part, chart->timeline->cpus);
	draw_area(chart, "cpu", cpu_part, chart->timeline->cpus);
	draw_unsampled(chart);
	chart->y += GRAPH_HEIGHT;
	if (!chart->timeline->transfers.count)
		return;
	for (int column = 0; column < COLUMNS; column++)
		fastest = chart->loads[column].disk > fastest ? chart->loads[column].disk : fastest;
	text_format(note, sizeof(note), "up to %.1f MiB/s", fastest / MIB);
	draw_heading(chart, "Disks", note);
	draw_area(chart, "disk", disk_part, fastest);
	draw_unsampled(chart);
	chart->y += GRAPH_HEIGHT;
}

static void draw_bar(const struct chart *chart, const char *class, double left, double right)
{
	print_format(chart->out,
		     "<rect class=\"%s\" x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\"/>", class,
		     left, chart->y + 1, right - left < 1 ? 1 : right - left, ROW_HEIGHT - 2);
}

/* In the bar if it fits, or else beside it. This ends the row. */
static void draw_label(struct chart *chart, const char *name, uint64_t duration, double left,
		       double right)
{
	struct unit_text time = format_duration(duration);
	double width = LETTER_WIDTH *
		       (double)(min_u64(strlen(name), MOST_LETTERS) + strlen(time.text) + 1);
	double x = left + 3;

	if (width + 6 > right - left)
		x = right + 4 + width < IMAGE_WIDTH ? right + 4 : left - 8 - width;
	print_format(chart->out, "<text x=\"%.0f\" y=\"%u\">", x < 0 ? left + 3 : x,
		     chart->y + ROW_HEIGHT - 4);
	print_xml(chart->out, name, MOST_LETTERS);
	print_format(chart->out, " <tspan class=\"faint\">%s</tspan></text></g>\n", time.text);
	chart->y += ROW_HEIGHT;
}

static size_t step_count(const struct timeline *timeline)
{
	return min_u64(timeline->kernel.steps.count, MOST_STEPS);
}

static void draw_steps(struct chart *chart)
{
	struct kernel_step steps[MOST_STEPS];
	size_t count = step_count(chart->timeline);

	if (!count)
		return;
	memcpy(steps, chart->timeline->kernel.steps.items, count * sizeof(*steps));
	kernel_steps_sort_by_start(steps, count);
	draw_heading(chart, "Kernel", "the slowest initcalls and probes");
	for (const struct kernel_step *step = steps; step < steps + count; step++) {
		double left = x_of(chart, step->start),
		       right = x_of(chart, step->start + step->duration);

		print_text(chart->out, "<g>");
		draw_bar(chart, "step", left, right);
		draw_label(chart, step->label, step->duration, left, right);
	}
}

/* Positive for running and negative for I/O wait, whichever there was more of; or ASLEEP. */
static int shade_of(const struct load *load)
{
	double part = load->cpu >= load->io_wait ? load->cpu : load->io_wait;
	int shade = part >= 1 ? SHADES : (int)(part * SHADES + 0.9);

	if (!shade && load->asleep >= 0.5)
		return ASLEEP;
	return load->cpu >= load->io_wait ? shade : -shade;
}

static void draw_activity(const struct chart *chart, const struct boot_process *process,
			  double left, double right)
{
	struct load loads[COLUMNS + 1] = { 0 };

	timeline_add_load(chart->timeline, process, loads, COLUMNS);
	for (int first = 0, column = 1; column <= COLUMNS; column++) {
		int shade = shade_of(&loads[first]);

		if (column < COLUMNS && shade_of(&loads[column]) == shade)
			continue;

		double from = MARGIN + first * COLUMN_WIDTH, to = MARGIN + column * COLUMN_WIDTH;

		from = from < left ? left : from;
		to = to > right ? right : to;
		if (shade && to > from)
			print_format(
				chart->out,
				"<path class=\"%s\" opacity=\"%.2g\" d=\"M%.1f %uH%.1fv%dH%.1f\"/>",
				shade == ASLEEP ? "life"
				: shade > 0	? "cpu"
						: "io",
				shade == ASLEEP ? 1 : (double)abs(shade) / SHADES, from,
				chart->y + 1, to, ROW_HEIGHT - 2, from);
		first = column;
	}
}

/* What a process did when it was not seen to run. Without switches, it sleeps only where found so.
 */
static void draw_life(const struct chart *chart, const struct boot_process *process, double left,
		      double right)
{
	bool is_known = chart->timeline->has_all_switches &&
			process->unsampled < process->end - process->start;

	draw_bar(chart, is_known ? "life" : "unknown", left, right);
	if (is_known)
		draw_gaps(chart, left, right, chart->y + 1, ROW_HEIGHT - 2);
}

static void draw_process(struct chart *chart, const struct boot_process *process, unsigned parent_y)
{
	double left = x_of(chart, process->start), right = x_of(chart, process->end);
	struct printer *out = chart->out;

	if (parent_y)
		print_format(out, "<path class=\"link\" d=\"M%.1f %uV%uH%.1f\"/>",
			     x_of(chart, process->parent->start), parent_y + ROW_HEIGHT - 1,
			     chart->y + ROW_HEIGHT / 2, left);
	print_text(out, "<g><title>");
	print_xml(out, process->name, 400);
	print_format(out, ", pid %" PRIu32 ": from %.3f s, %s running", process->thread->pid,
		     (double)process->start / SECOND,
		     format_duration(process->totals[ACTIVITY_CPU]).text);
	if (chart->timeline->knows_waits)
		print_format(out, ", %s of I/O wait",
			     format_duration(process->totals[ACTIVITY_IO]).text);
	if (process->unsampled)
		print_format(out, ", %s not sampled", format_duration(process->unsampled).text);
	print_text(out, "</title>");
	draw_life(chart, process, left, right);
	draw_activity(chart, process, left, right);
	draw_label(chart, process->name, process->end - process->start, left, right);
}

static void draw_processes(struct chart *chart)
{
	const struct timeline *timeline = chart->timeline;
	const struct boot_process *process = timeline->first_root;
	/*
	 * By depth: the row that a child's line goes on from, its parent's or its last sibling's.
	 */
	unsigned *rows = heap_zeroed(timeline->shown_count + 2, sizeof(*rows));
	unsigned depth = 0;

	draw_heading(chart, "Processes", "each beneath its parent");
	for (size_t i = 0; process && i < MOST_ROWS;
	     i++, process = timeline_next(process, &depth)) {
		unsigned parent_y = depth ? rows[depth] : 0;

		rows[depth] = chart->y - ROW_HEIGHT / 2;
		rows[depth + 1] = chart->y;
		draw_process(chart, process, parent_y);
	}
	free(rows);
}

static unsigned image_height(const struct timeline *timeline)
{
	size_t graphs = 1 + (timeline->transfers.count > 0), steps = step_count(timeline);

	return (unsigned)(HEADER_HEIGHT + (graphs + (steps > 0) + 1) * HEADING_HEIGHT +
			  graphs * GRAPH_HEIGHT +
			  (steps + min_u64(timeline->shown_count, MOST_ROWS)) * ROW_HEIGHT +
			  MARGIN);
}

static void draw(const struct timeline *timeline)
{
	struct load *loads = timeline_load(timeline, COLUMNS);
	struct chart chart = { .timeline = timeline,
			       .out = timeline->context->out,
			       .loads = loads,
			       .y = HEADER_HEIGHT,
			       .height = image_height(timeline) };

	find_bands(&chart);
	print_format(chart.out,
		     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		     "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		     "viewBox=\"0 0 %d %u\">\n<style>\n%s</style>\n%s"
		     "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		     IMAGE_WIDTH, chart.height, IMAGE_WIDTH, chart.height, style, hatch);
	draw_header(&chart);
	draw_axis(&chart);
	draw_graphs(&chart);
	draw_steps(&chart);
	draw_processes(&chart);
	print_text(chart.out, "</svg>\n");
	free(chart.bands.items);
	free(loads);
}

static void *bootchart_create(const struct output_context *context, struct error *err)
{
	if (context->input_count > 1) {
		fail_usage(err, "two boots have no timeline in common\ngive one recording");
		return NULL;
	}

	struct timeline *timeline = HEAP_NEW(struct timeline);

	timeline->context = context;
	return timeline;
}

static int bootchart_add(void *state, const struct resolved *resolved, struct error *err)
{
	(void)err;
	timeline_add(state, resolved);
	return 0;
}

static int bootchart_end_input(void *state, struct error *err)
{
	struct timeline *timeline = state;

	(void)err;
	timeline_complete(timeline);
	if (!timeline->to)
		notify(timeline->context->notifier, "there is nothing to draw\ncheck the filters, "
						    "and 'perflet info' for what was recorded");
	draw(timeline);
	return 0;
}

static int bootchart_finish(void *state, struct error *err)
{
	(void)err;
	timeline_free(state);
	free(state);
	return 0;
}

const struct output_format bootchart_format = {
	.name = "bootchart",
	.summary = "a chart of a boot, in SVG",
	.needs = NEEDS_FIELDS,
	.options = bootchart_options,
	.settings_size = sizeof(struct bootchart_settings),
	.create = bootchart_create,
	.add = bootchart_add,
	.end_input = bootchart_end_input,
	.finish = bootchart_finish,
};
