/* perflet diff */
#include "host/output/diff/diff.h"
#include "base/text.h"
#include "cmd/host/perf_flags.h"
#include "cmd/host/pump.h"

struct diff_arguments {
	struct host_settings host;
	struct diff_settings diff;
	struct divider versus;
	const char *output;
};

#define FIELD(name) offsetof(struct diff_arguments, name)

static const struct option_spec own_options[] = {
	{ "vs", 0, NULL, option_divider, FIELD(versus),
	  "stands between several runs before and several after" },
	{ "output", 'o', "OUT", option_text, FIELD(output),
	  "write OUT.html, a page with all results, or OUT.svg, a differential flame graph" },
	{ 0 },
};

static int count_runs(struct diff_arguments *arguments, const struct operands *operands,
		      struct error *err)
{
	size_t count = pump_count_inputs(&arguments->host, operands);
	size_t before = arguments->versus.given ? arguments->versus.operands_before : 1;

	if (!arguments->versus.given && count != 2)
		return fail_usage(err, "diff compares two recordings: BEFORE and AFTER\n"
				       "for several runs of each, give BEFORE... --vs AFTER...");
	if (arguments->versus.given && arguments->host.inputs.count)
		return fail_usage(err, "-i does not say which side of --vs it is on\n"
				       "give the recordings without -i");
	if (!before || before == count)
		return fail_usage(err,
				  "there is no recording %s --vs\ngive BEFORE... --vs AFTER...",
				  side_name(before ? AFTER : BEFORE));
	arguments->diff.counts = (struct run_counts){ { before, count - before } };
	return 0;
}

static int choose_form(struct diff_arguments *arguments, struct error *err)
{
	const char *output = arguments->output;

	if (!output)
		arguments->diff.form = DIFF_TABLE;
	else if (text_ends_with(output, ".html"))
		arguments->diff.form = DIFF_HTML;
	else if (text_ends_with(output, ".svg") || text_equal(output, "-"))
		arguments->diff.form = DIFF_SVG;
	else
		return fail_usage(err,
				  "-o writes a page or a flame graph, so its name ends in .html or "
				  ".svg\nthe table goes to standard output");
	return 0;
}

static void name_sides(const struct run_counts *counts, const struct operands *operands, char *out,
		       size_t size)
{
	char more[SIDE_COUNT][32] = { "", "" };

	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		if (counts->of_side[side] > 1)
			text_format(more[side], sizeof(more[side]), " and %zu more",
				    counts->of_side[side] - 1);
	}
	text_format(out, size, "%.100s%s vs %.100s%s", text_base_name(operands->words[0]),
		    more[BEFORE], text_base_name(operands->words[counts->of_side[BEFORE]]),
		    more[AFTER]);
}

/* Whatever became of the output, a log of standard error tells of all but a plain pass. */
static int conclude(const struct diff_arguments *arguments, const struct diff_verdict *verdict,
		    struct error *err)
{
	bool is_in_text = !arguments->output && !arguments->diff.view.json;

	if (verdict->result == GATE_NOT_COMPARED)
		return fail(err, "%s", verdict->message.text);
	if (verdict->result == GATE_FAILED) {
		notify(&command_notifier, "%.*s",
		       (int)strcspn(verdict->message.text, is_in_text ? "\n" : ""),
		       verdict->message.text);
		return STATUS_REGRESSED;
	}
	if (verdict->has_limits && arguments->host.strict)
		return fail(err, "--strict: a growth could have gone unseen%s",
			    verdict->message.text + strcspn(verdict->message.text, "\n"));
	if (verdict->has_limits && !is_in_text)
		command_say(verdict->message.text);
	return STATUS_DONE;
}

static int diff_run(void *memory, const struct operands *operands, struct error *err)
{
	struct diff_arguments *arguments = memory;
	struct diff_verdict verdict = { .result = GATE_PASSED };
	struct output_format format;
	char title[300];
	struct pump_job job = {
		.host = &arguments->host,
		.operands = operands,
		.format = &format,
		.settings = &arguments->diff,
		.output_path = arguments->output,
	};

	if (count_runs(arguments, operands, err) < 0 || choose_form(arguments, err) < 0 ||
	    diff_configure(&arguments->diff, &format, err) < 0)
		return -1;
	if (arguments->versus.given) {
		name_sides(&arguments->diff.counts, operands, title, sizeof(title));
		arguments->diff.title = title;
	}
	arguments->diff.verdict = &verdict;
	return pump_run(&job, err) < 0 ? -1 : conclude(arguments, &verdict, err);
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show what grew and shrank between recordings",
	.usage = "[OPTIONS] BEFORE AFTER\n"
		 "[OPTIONS] BEFORE... --vs AFTER...",
	.description =
		"Matches functions by name, so the two sides may come from different builds.\n"
		"Functions without names are matched by their instructions. A change that is\n"
		"within noise is marked with ~. Several runs on each side show smaller changes.\n"
		"\n"
		"--fail-above exits with 3 for a regression, and with 1 if it could not compare.\n"
		"With --strict, it also exits with 1 if a regression could have gone unseen.\n"
		"\n"
		"  perflet diff perflet.data.old perflet.data\n"
		"  perflet diff before.data after.data -o change.svg\n"
		"  perflet diff old-*.data --vs new-*.data --fail-above 2 -o change.html\n",
	.options = (const struct option_group[]){ { "Comparison", own_options, 0 },
						  { NULL, diff_options, FIELD(diff) },
						  { NULL, perf_diff_flags, 0 },
						  HOST_OPTION_GROUPS,
						  { 0 } },
	.settings_size = sizeof(struct diff_arguments),
	.run = diff_run,
};
