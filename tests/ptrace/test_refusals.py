"""What the ptrace sampler cannot give is refused by name, and `doctor` says what there is."""
import errno
import json
import re
from pathlib import Path

import pytest

from harness import PERFLET, info, need_program, perflet, run
from ptrace.sampled import PTRACE, without_perf

TRACING = "CONFIG_EVENT_TRACING"
REFUSED = [
    ("--syscalls", "--syscalls", TRACING),
    ("--locks --off-cpu", "--locks", TRACING),
    ("-e cpu-clock,sched:sched_switch", "sched:sched_switch", TRACING),
    ("-e kprobe:vfs_read", "kprobe:vfs_read", "CONFIG_KPROBE_EVENTS"),
    ("-e uprobe:/bin/true:main", "uprobe:/bin/true:main", "CONFIG_UPROBE_EVENTS"),
    ("-e sdt:app:start", "sdt:app:start", "CONFIG_UPROBE_EVENTS"),
    ("-e mem:0x1000:w", "mem:0x1000:w", "CONFIG_HAVE_HW_BREAKPOINT"),
    ("-e intel_pt//u", "intel_pt", "driver"),
    ("-e cycles:u", "cycles:u", ""),
    ("-e {cpu-clock,page-faults}", "page-faults", ""),
    ("-e cpu-clock:k", "cpu-clock:k", ""),
    ("-b", "-b", ""),
    ("--data", "--data", ""),
    ("-W", "-W", ""),
    ("--intr-regs", "--intr-regs", ""),
    ("--call-graph lbr", "--call-graph lbr", ""),
    ("--switch-events", "--switch-events", ""),
    ("-k perf", "-k perf", ""),
]


@pytest.mark.parametrize("options, name, option", REFUSED, ids=[row[0] for row in REFUSED])
def test_refusal_has_the_name_and_the_kernel_option(options, name, option):
    words = ["record", *options.split(), "--", "touch", "ran"]
    for result in (without_perf(*words, status=125),
                   perflet(words[0], *PTRACE, *words[1:], status=2)):
        cause, remedy = result.stderr.split("\n", 1)
        assert name in cause.partition(" needs perf events")[0]
        assert "CONFIG_PERF_EVENTS" in remedy and option in remedy
    assert not list(Path().glob("ran")) + list(Path().glob("*.data"))


def test_refusal_of_probes_touches_no_tracefs():
    run(need_program("strace"), "-f", "-o", "calls", PERFLET, "record", *PTRACE,
        "-e", "kprobe:vfs_read", "--", "true", status=2)
    assert not re.search(r"tracing/|tracefs|probe_events|mount\(", "".join(
        line for line in Path("calls").read_text().splitlines() if "write(2" not in line))


@pytest.mark.parametrize("number, cause", [(errno.ENOSYS, "no perf events"),
                                           (errno.EPERM, "seccomp")])
def test_stat_is_refused_and_list_warns_with_the_cause(number, cause):
    result = without_perf("stat", "--", "true", number=number, status=125)
    assert not result.stdout and result.stderr.startswith("perflet: stat needs perf events")
    assert cause in result.stderr and "CONFIG_PERF_EVENTS" in result.stderr
    assert cause in without_perf("list", number=number).stderr


def rows_of(result):
    return {row["feature"]: row for row in json.loads(result.stdout)}


def test_doctor_names_the_sampler_that_record_takes():
    for ask in (perflet, without_perf):
        ask("record", "--", "true")
        taken = json.loads(perflet("info", "--json").stdout)["sampler"]
        rows = rows_of(ask("doctor", "--json"))
        assert rows["sampler"]["sampler"] == taken and rows["ptrace"]["works"]
        assert re.search(rf"^sampler +yes {taken}, since .*perf events", ask("doctor").stdout)
    assert taken == "ptrace" and "CONFIG_PERF_EVENTS" in rows["sampler"]["reason"]
    assert {name for name, row in rows.items() if row["works"]} <= \
        {"sampler", "ptrace", "ptrace_attach", "kallsyms", "real_time_priority"}
    assert "ptrace sampler" in rows["sampling"]["remedy"]


def test_doctor_says_when_neither_sampler_is_allowed():
    rows = rows_of(without_perf("doctor", "--json", number=errno.EPERM,
                                calls="perf_event_open,ptrace"))
    assert "sampler" not in rows["sampler"] and not rows["sampler"]["works"]
    assert "seccomp" in rows["ptrace"]["remedy"] and "ptrace" not in rows["sampling"]["remedy"]


def test_notice_of_shorter_dumps_names_no_limit_of_perf_events():
    errors = perflet("record", *PTRACE, "--call-graph", "dwarf,60000", "-m", 4,
                     "--", "true").stderr
    assert "too little memory for longer dumps" in errors and "ulimit" not in errors


@pytest.mark.parametrize("stacks, sampler", [("dwarf", "ptrace"), ("fp", "perf"), ("none", "perf")])
def test_perf_events_without_dumps_are_kept_where_none_are_needed(stacks, sampler):
    """The first two calls are the trial, and its one step down."""
    run(need_program("strace"), "-o", "calls", "-e",
        "inject=perf_event_open:error=EOPNOTSUPP:when=1..2", PERFLET, "record", "--call-graph",
        stacks, "--", "true")
    assert info()["sampler"] == sampler
