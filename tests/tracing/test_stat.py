"""`stat` and `doctor` on processes of the tests' own."""
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tracing.event_support import counts, known_counts, make_sysfs, stat, with_tracefs
from harness import PERFLET, need_program, perflet, run, start_perflet
from needs import UNITS, need_of_kernel, need_root, needs_root, needs_two_cpus

GETPPID = "syscalls:sys_enter_getppid"


@needs_root
def test_counts_are_exact_and_equal_perfs():
    events = f"{{{GETPPID},syscalls:sys_enter_write}},raw_syscalls:sys_enter"
    # The shell's own calls depend on its environment.
    command = ["/usr/bin/env", "-i", "/bin/sh", "-c",
               f"{known_counts()} calls 300; {known_counts()} calls 200"]
    lines = run(*with_tracefs(need_program("perf"), "stat", "-x,", "-e", events, *command)).stderr
    expected = {line.split(",")[2]: int(line.split(",")[0]) for line in lines.splitlines()
                if line[0].isdigit()}
    assert counts("-e", events, *command) == expected
    assert expected["syscalls:sys_enter_write"] == 500
    assert counts("-i", "-e", "syscalls:sys_enter_write", *command) == {
        "syscalls:sys_enter_write": 0}


@needs_root
def test_filter_applies_to_the_event_before_it():
    rows = stat("-e", "syscalls:sys_enter_write", "--filter", "count >= 70", "-e",
                "syscalls:sys_enter_write", known_counts(), "calls", 100)
    assert [row["count"] for row in rows] == [30, 100]
    result = perflet("stat", "-e", GETPPID, "--filter", "nonsense ==", "true", status=2)
    assert "refuses the filter" in result.stderr


def test_breakpoint_counts_each_store():
    need_of_kernel("hardware breakpoints", (UNITS / "breakpoint").exists())
    address = re.search(r"(\w+) B watched", run("nm", known_counts()).stdout)[1]
    [row] = stat("-e", f"mem:0x{address}/8:w:u", known_counts(), "calls", 123)
    assert row["count"] == 123


def test_default_set_shows_what_is_unsupported():
    rows = stat("sh", "-c", "echo not json")
    assert [row["event"].split(":")[0] for row in rows] == [
        "task-clock", "context-switches", "cpu-migrations", "page-faults", "cycles",
        "instructions", "branches", "branch-misses"]
    assert rows[0]["count"] > 0 and rows[0]["enabled"] == rows[0]["running"] > 0
    text = perflet("stat", "-e", "faults,software/config=999/", "true").stdout
    assert re.search(r"[1-9]\d* +faults", text) and re.search("<not supported> +software", text)


def test_alias_brings_its_scale_and_unit(monkeypatch):
    monkeypatch.setenv("PERFLET_SYSFS", make_sysfs("sys", {"memory": {
        "type": 1, "events/touched": "config=2", "events/touched.scale": "3.90625e-3",
        "events/touched.unit": "MiB"}}))
    [row] = stat("-e", "touched", "true")
    assert (row["scale"], row["unit"]) == (pytest.approx(1 / 256), "MiB")


@needs_root
@needs_two_cpus
def test_time_off_the_pmu_is_scaled_and_kinds_of_core_add_up(monkeypatch):
    """Software events stand in for two kinds of core, each on one CPU."""
    first, second = sorted(os.sched_getaffinity(0))[:2]
    monkeypatch.setenv("PERFLET_SYSFS", make_sysfs("sys", {
        name: {"type": 1, "cpus": cpu, "events/work": "config=1"}
        for name, cpu in [("big", first), ("little", second)]}))
    work = f"{known_counts()} calls 50000"
    one, both, clock = stat("-e", "big/work/,work,task-clock", "taskset", "-c", first, "sh", "-c",
                            f"{work}; taskset -c {second} {work}")
    assert one["running"] < 0.9 * one["enabled"]
    assert one["count"] == pytest.approx(clock["count"], rel=0.05)
    assert both["running"] == pytest.approx(clock["running"], rel=0.05)
    assert both["enabled"] == pytest.approx(clock["enabled"], rel=0.05)


@needs_root
def test_intervals_add_up():
    rows = stat("-I", 20, "-e", "syscalls:sys_enter_write", "sh", "-c",
                f"{known_counts()} calls 40; sleep 0.3; {known_counts()} calls 2")
    times = [row["time"] for row in rows]
    assert sum(row["count"] for row in rows) == 42
    assert len(rows) > 1 and times == sorted(set(times))


def test_exit_statuses():
    Path("plain").write_text("")
    perflet("stat", "sh", "-c", "exit 7", status=7)
    perflet("stat", "sh", "-c", "kill -9 $$", status=137)
    perflet("stat", "./plain", status=126)
    assert perflet("stat", "--json", "./absent", status=127).stdout == ""
    perflet("stat", status=2)
    perflet("stat", "-p", 2 ** 30, status=1)
    with open("/dev/full", "w") as full:
        perflet("stat", "true", stdout=full, status=125)


def test_duration_leaves_the_command_to_finish():
    process = start_perflet("stat", "--json", "--duration", "10ms", "sh", "-c", "read x; exit 3",
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert json.loads(process.stdout.readline())
    process.communicate("\n", timeout=30)
    assert process.returncode == 3


def test_signal_ends_counting_with_results():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target:
        process = start_perflet("stat", "--json", "-I", 10, "-t", target.pid,
                                stdout=subprocess.PIPE)
        text = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert json.loads(text + process.stdout.read()) and process.wait(30) == 0


@needs_root
@pytest.mark.parametrize("early, late", [(1000, 0), (300, 1500)])
def test_attaching_counts_every_thread_once(early, late):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE,
                           (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    with subprocess.Popen([known_counts(), "threads", str(early), str(late)], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        process = start_perflet("stat", "--json", "-I", 50, "-e", f"{GETPPID},{GETPPID}", "-p",
                                target.pid, stdout=subprocess.PIPE, preexec_fn=few_descriptors)
        text = process.stdout.readline()
        target.communicate("x", timeout=60)
    rows = json.loads(text + process.stdout.read())
    assert process.wait(30) == 0
    assert [sum(row["count"] for row in rows[which::2]) for which in (0, 1)] == [early + late] * 2


@pytest.fixture
def as_nobody():
    need_root()
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("it needs another kernel.perf_event_paranoid")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        copy = shutil.copy(PERFLET, folder)
        yield lambda *words, **options: run(copy, *words, user=65534, group=65534, cwd="/",
                                            **options)


def test_without_root_only_user_code_is_counted(as_nobody):
    result = as_nobody("stat", "--json", "-e", "faults,task-clock", "/bin/true")
    assert [row["event"] for row in json.loads(result.stdout)] == ["faults:u", "task-clock:u"]
    assert result.stderr.count("perf_event_paranoid is 2") == 1
    assert "set it to 1" in as_nobody("stat", "-e", "faults:k", "/bin/true", status=125).stderr


def test_doctor_names_what_would_help_without_root(as_nobody):
    rows = {row["feature"]: row for row in json.loads(as_nobody("doctor", "--json").stdout)}
    assert rows["sampling"]["works"] and rows["stack_dumps"]["works"]
    assert "set it to 1" in rows["kernel_samples"]["remedy"]
    assert "set it to 0" in rows["system_wide"]["remedy"]
    assert "root" in rows["uprobes"]["remedy"]
    assert all(row["works"] != bool(row.get("remedy")) for row in rows.values())


@needs_root
def test_doctor_agrees_with_perf_and_leaves_the_mounts():
    mounts = Path("/proc/self/mountinfo").read_text()
    works = {row["feature"]: row["works"] for row in json.loads(perflet("doctor", "--json").stdout)}
    assert Path("/proc/self/mountinfo").read_text() == mounts
    for feature, event in [("sampling", "cpu-clock"), ("tracepoints", "sched:sched_switch"),
                           ("lock_events", "lock:contention_begin"), ("cycles", "cycles")]:
        result = run(*with_tracefs(need_program("perf"), "stat", "-x,", "-e", event, "true"),
                     status=None)
        counted = re.match(r"[1-9]" if event == "cycles" else r"\d", result.stderr)
        assert works[feature] == bool(counted), feature


@needs_root
def test_tracefs_is_reached_on_a_kernel_without_fsopen():
    hide = "umount -a -t tracefs; mount --make-rshared /; cat /proc/self/mounts > before"
    result = run("unshare", "--mount", "sh", "-c", hide + '; "$@"; cat /proc/self/mounts > after',
                 "sh", need_program("strace"), "-o", "calls", "-e", "inject=fsopen:error=ENOSYS",
                 PERFLET, "stat", "--json", "-e", GETPPID, known_counts(), "calls", 5)
    assert json.loads(result.stdout)[0]["count"] == 5
    assert "CLONE_NEWNS" in Path("calls").read_text()
    assert Path("after").read_text() == Path("before").read_text()
