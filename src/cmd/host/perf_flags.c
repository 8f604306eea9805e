#include "cmd/host/perf_flags.h"

#define FOR_PERF "perflet has no such flag\ngive perf the file from 'perflet export --format perf'"

const struct option_spec perf_common_flags[] = {
	OPTIONS_IGNORED("f force v verbose I show-info demangle-kernel no-demangle-kernel", NULL),
	OPTIONS_IGNORED("addr2line addr2line-style unwind-style", "NAME"),
	OPTIONS_REFUSED("D dump-raw-trace dump-unsorted-raw-trace",
			"perflet prints no raw records\n"
			"'perflet script' has --json, --show-task-events, --show-mmap-events, and "
			"for a hardware trace --dump-aux"),
	OPTIONS_REFUSED(
		"switch-on switch-off show-on-off-events",
		"events do not switch the output on and off\n"
		"find their times with 'perflet script --event NAME', and give --time FROM,TO"),
	OPTIONS_REFUSED("stitch-lbr", FOR_PERF),
	{ 0 },
};

const struct option_spec perf_report_flags[] = {
	OPTIONS_IGNORED(
		"stdio stdio2 n show-nr-samples group no-group m modules skip-empty no-skip-empty "
		"ns raw-trace ignore-vmlinux",
		NULL),
	OPTIONS_IGNORED("w column-widths", "LIST"),
	OPTIONS_REFUSED("H hierarchy",
			"only a call tree has levels\n--tree --sort comm,module gives one"),
	OPTIONS_REFUSED("p parent x exclude-other",
			"rows are not split by a caller\n--tree --symbol-filter NAME shows what "
			"runs below NAME"),
	OPTIONS_REFUSED("ignore-callees show-ref-call-graph", FOR_PERF),
	OPTIONS_REFUSED("F fields show-cpu-utilization T threads pretty group-sort-idx",
			"report has fixed columns\n"
			"--sort chooses the keys, and --json has every figure"),
	OPTIONS_REFUSED("tui gtk samples",
			"perflet has no interactive report\n"
			"leave this out, or open the file from 'perflet export -o profile.html'"),
	OPTIONS_REFUSED("stats tasks mmaps",
			"this is the job of other commands\n"
			"use 'perflet info', or 'perflet script' with --show-task-events or "
			"--show-mmap-events"),
	OPTIONS_REFUSED(
		"U hide-unresolved",
		"code without a name is always shown\n"
		"give its files with --sysroot or --debug-dir, or choose modules with --dsos"),
	OPTIONS_REFUSED("M disassembler-style source no-source asm-raw objdump percent-type prefix "
			"prefix-strip",
			"this is the job of another command\nuse 'perflet annotate'"),
	OPTIONS_REFUSED("branch-history total-cycles",
			"perflet has one report of branch stacks\nuse --branches"),
	OPTIONS_REFUSED("latency parallelism socket-filter time-quantum disable-order", FOR_PERF),
	{ 0 },
};

const struct option_spec perf_annotate_flags[] = {
	OPTIONS_IGNORED("stdio stdio2 l print-line P full-paths n show-nr-samples m modules group "
			"skip-missing skip-empty ignore-vmlinux",
			NULL),
	OPTIONS_REFUSED(
		"tui gtk",
		"annotate prints text\n"
		"to explore, open the file from 'perflet export --annotate -o profile.html'"),
	OPTIONS_REFUSED("prefix prefix-strip", "sources are found by other flags\n"
					       "give --source-dir DIR, or --prefix-map OLD=NEW"),
	OPTIONS_REFUSED("M disassembler-style objdump",
			"perflet runs no objdump, and has one syntax\n"
			"leave this out; for x86 the syntax is Intel's"),
	OPTIONS_REFUSED("percent-type show-total-period", "shares are of the function's periods\n"
							  "--json has every figure"),
	OPTIONS_REFUSED("data-type type-stat insn-stat code-with-type", FOR_PERF),
	{ 0 },
};

const struct option_spec perf_diff_flags[] = {
	OPTIONS_IGNORED("f force v verbose m modules", NULL),
	OPTIONS_REFUSED("c compute F formula p period b baseline-only",
			"diff has fixed columns\n"
			"--absolute compares time spent, and --json has every figure"),
	{ 0 },
};

const struct option_spec perf_script_flags[] = {
	OPTIONS_IGNORED("a all-cpus show-kernel-path merge-callchains", NULL),
	OPTIONS_REFUSED("s script g gen-script l list dlfilter dlarg list-dlfilters",
			"perflet runs no scripts and no filters\nread the lines of --json"),
	OPTIONS_REFUSED("call-trace call-ret-trace insn-trace xed graph-function max-blocks",
			"perflet has no such view of a trace\n"
			"use --itrace=cr for calls and returns, or --itrace=i1i -F +insn for "
			"instructions"),
	OPTIONS_REFUSED("guest-code guestmount guestkallsyms guestmodules guestvmlinux",
			"perflet names no code of virtual machines\nrecord inside the guest"),
	OPTIONS_REFUSED("per-event-dump",
			"script writes one output\nrun it with --event NAME for each event"),
	OPTIONS_REFUSED("stop-bt",
			"stacks do not stop at a name\n--max-stack stops them at a depth"),
	OPTIONS_REFUSED("debug-mode", "this is the job of another command\n"
				      "'perflet info' counts what a recording has lost"),
	OPTIONS_REFUSED("show-round-events show-bpf-events show-text-poke-events addr-range "
			"no-merge-callchains",
			FOR_PERF),
	{ 0 },
};
