"""Tracepoint samples carry the text that perf prints, and fields with known values."""
import re
from pathlib import Path

from tracing.event_support import known_counts, with_tracefs
from harness import info, need_program, perflet, run, script
from needs import needs_root

pytestmark = needs_root

EVENTS = ("sched:sched_process_*,task:*,raw_syscalls:*,signal:*,syscalls:sys_enter_close,"
          "sched:sched_stat_runtime")  # which prints with the kernel's own %Lu


def texts(output):
    return re.findall(r"\d: +(?:\d+ +)?(\w+:\w+): (.*?)(?: +ffff\w{12} .*\))? *$", output, re.M)


def test_text_equals_perfs_for_the_same_samples():
    perf = need_program("perf")
    run(*with_tracefs(perf, "record", "-N", "-B", "-o", "perf.data", "-e", EVENTS, "sh", "-c",
                      "/bin/true; trap : USR1; kill -USR1 $$"))
    expected = texts(run(perf, "script", "-i", "perf.data", "-F", "time,event,trace").stdout)
    result = perflet("script", "perf.data")
    ours = re.findall(r"\d: +(?:\d+ +)?(\w+:\w+): (.*)", result.stdout)
    assert len({event for event, _ in expected}) > 6
    assert [event for event, _ in ours] == [event for event, _ in expected]
    for (_, line), (_, text) in zip(ours, expected):
        assert line.startswith(text)
    assert "traceevent" not in result.stderr


def test_fields_hold_the_known_values_and_the_filter_applies():
    mounts = Path("/proc/self/mountinfo").read_text()
    perflet("record", "-e", "syscalls:sys_enter_write", "--filter", "count >= 17", "-e",
            "sched:sched_process_exec", "--", "env", known_counts(), "calls", 20)
    assert Path("/proc/self/mountinfo").read_text() == mounts
    *_, started, first, second, third = script()
    assert started["fields"] == {"filename": str(known_counts()), "pid": started["pid"],
                                 "old_pid": started["pid"]}
    assert [sample["fields"]["count"] for sample in (first, second, third)] == [17, 18, 19]
    assert first["fields"]["buf"].startswith("0x")
    assert f"filename={known_counts()} pid={started['pid']}" in perflet("script").stdout


def test_glob_records_each_match():
    perflet("record", "-e", "syscalls:sys_*_getppid", "--", known_counts(), "calls", 9)
    assert {event["name"]: event["samples"] for event in info()["events"] if event["samples"]} == {
        "syscalls:sys_enter_getppid": 9, "syscalls:sys_exit_getppid": 9}
