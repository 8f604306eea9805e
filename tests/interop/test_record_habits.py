"""The flags of `perf record` and the commands of perf, as its users type them."""
import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from combination_runs import TARGET_FLAGS
from guests.support import boot, cross_program
from harness import (LARGE_RINGS, PERFLET, build_program, info, perflet, run, script, start_perflet,
                     symbols, wait_until)
from needs import need_tracepoints, needs_root
from perf_tools import export, new_perf
from recording.targets import LONG, as_nobody, attached, ended, go, holds_samples, own_user, target

FAULTS = ("-e", "page-faults:u", "-c", "1")
# Without stack dumps a run fits in one CPU's ring, however long the recorder is held up.
LOSSLESS = (*LARGE_RINGS, "--call-graph", "fp")
PLANTED = {"touch_in_main": 300, "touch_in_thread": 200, "touch_in_child": 100}
MILLISECOND = 10**6


def relations():
    return build_program("relations.c", "-pthread")


def record_with_perf(*words):
    rings = ["-m", "8M"] if LARGE_RINGS else []
    new_perf("record", "-q", "-N", "--no-bpf-event", *rings, "-o", "perf.data", *words)


def record_with_both(*words):
    record_with_perf(*words)
    perflet("record", *LOSSLESS, *words)


def planted(names):
    return Counter(name for name in names if name in PLANTED)


def our_faults():
    return planted(symbols(sample)[0] for sample in script())


def perfs_faults():
    return planted(new_perf("script", "-i", "perf.data", "-F", "ip,sym").stdout.split())


@pytest.mark.parametrize("flags", ["-z", "-z3", "--compression-level=9", "-N", "--no-buildid-cache",
                                   "-s", "--stat", "-NTP -R --sample-cpu --buildid-mmap --aio",
                                   "--sample-identifier --timestamp-boundary --affinity sys",
                                   "--mmap-flush=1 --proc-map-timeout 900"])
def test_flag_with_nothing_to_do_here_gives_the_samples_that_perf_gives(flags):
    record_with_both(*flags.split(), *FAULTS, "--", relations())
    assert our_faults() == perfs_faults() == PLANTED


def test_each_thread_s_count_is_there_as_after_perf_record_stat():
    perflet("record", "-s", *LOSSLESS, *FAULTS, "--", relations())
    text = new_perf("report", "-i", export("perf"), "--stdio", "--no-children", "-g", "none",
                    "-F", "period,pid").stdout
    theirs = {int(tid): int(count) for count, tid in re.findall(r"(?m)^ +(\d+) +(\d+):", text)}
    assert len(theirs) == 3 and theirs == Counter(sample["tid"] for sample in script())


@pytest.mark.parametrize("flag", ["-i", "--no-inherit"])
def test_no_inherit_leaves_out_threads_and_children(flag):
    record_with_both(flag, *FAULTS, "--", relations())
    assert our_faults() == perfs_faults() == {"touch_in_main": 300}


def test_no_inherit_leaves_out_the_children_that_a_process_has_and_makes():
    lines = f"{target()} say=ready spin={LONG} & read _; {relations()}; kill $!; exec {relations()}"
    with ended(subprocess.Popen(["sh", "-c", lines], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                text=True)) as shell:
        assert shell.stdout.readline() == "ready\n"
        with attached(shell, "-i", *LOSSLESS, *FAULTS, "-e", "cpu-clock/freq=999/") as recorder:
            go(shell)
            assert recorder.wait(30) == 0
    assert {sample["tid"] for sample in script()} == {shell.pid}
    assert planted(symbols(sample)[0] for sample in script("--event", "page-faults:u")) == {
        "touch_in_main": 300}


def check_delayed(path, began):
    samples = script(path)
    assert min(sample["time"] for sample in samples) >= began + 300 * MILLISECOND
    assert "inner" in {symbols(sample)[0] for sample in samples}


@pytest.mark.parametrize("flags", [["-D", "300"], ["-i", "--delay=300"]])
def test_delay_leaves_out_the_start_and_keeps_the_names(flags):
    words = [*flags, "-k", "monotonic", "-e", "cpu-clock:u", "-F", "499"]
    began = time.monotonic_ns()
    record_with_perf(*words, target(), "spin=1000")
    check_delayed("perf.data", began)
    began = time.monotonic_ns()
    with ended(start_perflet("record", *words, target(), f"spin={LONG}")) as recorder:
        wait_until(lambda: holds_samples(least=20))
        recorder.terminate()
        recorder.wait()
    check_delayed("perflet.data", began)


def test_delay_with_an_end_stops_there_and_leaves_the_command_to_finish():
    began = time.monotonic_ns()
    with ended(subprocess.Popen([PERFLET, "record", "-D", "200-500", target(), "wait", "exit=7"],
                                stdin=subprocess.PIPE, stderr=subprocess.PIPE)) as process:
        wait_until(lambda: b" samples, " in process.stderr.readline())
        assert time.monotonic_ns() >= began + 500 * MILLISECOND
        process.stdin.close()
        assert process.wait() == 7
    assert info()["end_reason"] == "the time limit"


def test_call_that_is_under_way_counts_from_the_end_of_the_delay():
    need_tracepoints()
    began = time.monotonic_ns()
    # One child shows when the events are on, and until then the shell waits in read().
    lines = "while sleep 0.05; do :; done & read _; kill $!"
    with ended(start_perflet("record", "-D", 300, "--syscalls", "sh", "-c", lines,
                             stdin=subprocess.PIPE)) as recorder:
        wait_until(holds_samples)
        recorder.stdin.close()
        assert recorder.wait(30) == 0
    calls = script(kind="syscall")
    assert "read" in {call["name"] for call in calls}
    assert min(call["time"] - call["duration"] for call in calls) >= began + 300 * MILLISECOND


def test_spans_of_a_delay_leave_the_gap_that_perf_leaves():
    record_with_both("-D", "0-300,900-60000", "-e", "cpu-clock:u", "-F499", target(), "spin=1500")
    for path in "perf.data", "perflet.data":
        times = [sample["time"] for sample in script(path)]
        # A recorder that a busy machine holds up may pause late, but cannot go on early.
        assert max(later - one for one, later in zip(times, times[1:])) > 200 * MILLISECOND


def test_spans_are_refused_where_a_pause_would_give_wrong_values():
    result = perflet("record", "-D", "1-2,3-4", "-e", "{cpu-clock,page-faults}:S", "true", status=2)
    assert "one span" in result.stderr


def test_nothing_that_happens_during_the_delay_is_stored_or_counted_as_lost():
    result = perflet("record", "-D", LONG, "-m", "16", *FAULTS, "--", target(), "touch=20000")
    assert "before -D was over" in result.stderr
    assert (info()["samples"], info()["lost"]) == (0, 0)


@pytest.mark.parametrize("value", ["-1", "", "1s", "5-5", "9-3", "1-2,4", "1-4,3-5", "99999999999",
                                   ",".join(f"{2 * n}-{2 * n + 1}" for n in range(9))])
def test_delay_that_cannot_be_kept_is_refused_before_the_command_runs(value):
    result = perflet("record", "-D", value, "--", "touch", "ran", status=2)
    assert "milliseconds" in result.stderr and not Path("ran").exists()


def switches(path):
    """Each thread's switches in order, as perf reads them."""
    found = {}
    text = new_perf("script", "-i", path, "--show-switch-events", "-G", "-F", "tid").stdout
    for tid, way in re.findall(r"(?m)^ *(\d+) PERF_RECORD_SWITCH (IN|OUT)", text):
        found.setdefault(tid, []).append(way)
    return found


@pytest.mark.parametrize("others", [[], ["--off-cpu"]])
def test_switch_events_records_each_switch_once(others):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    record_with_perf("--switch-events", *FAULTS, "--", *one_cpu, relations())
    perflet("record", "--switch-events", *LOSSLESS, *others, *FAULTS, *one_cpu, relations())
    for path in "perf.data", export("perf"):
        threads = switches(path)
        assert len(threads) == 3
        for ways in threads.values():
            assert all(one != other for one, other in zip(ways, ways[1:]))
        # The two that take turns pass the CPU back and forth at least every other turn.
        assert sorted(ways.count("OUT") for ways in threads.values())[1] >= 9


@needs_root
def test_a_user_records_the_processes_of_that_user_and_no_others():
    """The user is made up, so it has only the processes that are started here."""
    user = own_user()
    with as_nobody(user) as (drop, folder), ended(subprocess.Popen(
            [*drop, "./target", "say=ready", f"spin={LONG}"], cwd=folder,
            stdout=subprocess.PIPE)) as theirs:
        theirs.stdout.readline()
        refused = run(*drop, "./perflet", "record", "-u", "root", cwd=folder, status=1)
        assert "run as root" in refused.stderr
        with ended(subprocess.Popen([*drop, "./perflet", "record", "-u", str(user)],
                                    cwd=folder)) as recorder:
            wait_until(lambda: holds_samples(folder / "perflet.data", 100))
            recorder.terminate()
            assert recorder.wait() == 0
        samples = script(folder / "perflet.data")
        with ended(subprocess.Popen([*drop, "./perflet", "top", "-u", str(user), "--delay=100ms"],
                                    cwd=folder, stdout=subprocess.PIPE, text=True)) as top:
            assert any("inner" in line for line in top.stdout)
            top.terminate()
            top.communicate(timeout=30)
    assert {sample["pid"] for sample in samples} - {recorder.pid} == {theirs.pid}
    assert ["inner", "outer", "main"] in [symbols(sample)[:3] for sample in samples]


def test_user_that_does_not_exist_is_refused():
    assert "no user 'no such'" in perflet("record", "-u", "no such", status=2).stderr


def test_root_records_a_user_s_processes_whenever_they_become_that_user_s(tmp_path):
    program = cross_program("x86_64", "changing_user.c")
    with boot("x86_64", cpus=2) as guest:
        lines = guest.run("""echo 'wwwx:x:7:7::/:\nwww:x:33:33::/:' >/etc/passwd
            user early 33 0 & early=$!; user stranger 7 0 & stranger=$!; user root 0 0 & root=$!
            until [ "$(cat /proc/$early/comm)" = early ]; do sleep 0.1; done
            perflet record -u www -F 199 --memory 16M sh -c 'user late 33 300; user both 33 300 0'
            kill $early $stranger $root""", put={"/bin/user": program})
        samples = script("--debug-dir", program.parent,
                         guest.get("perflet.data", tmp_path / "data"))
    seen = Counter(sample["comm"] for sample in samples
                   if "work" in symbols(sample))
    assert seen.keys() == {"early", "late", "both"}, lines.stderr
    assert not any("work_as_another" in symbols(sample) for sample in samples)


def advised_lines(*words):
    said = perflet(*words, status=2).stderr.splitlines()
    return [line.strip() for line in said if line.startswith("  perflet ")]


@pytest.mark.parametrize("command, shows", [
    ("trace", "clock_nanosleep("), ("lock", "await_lock"), ("sched", "nap"),
    ("mem", "Memory accesses")])
def test_command_of_perf_gets_a_line_that_does_its_job(command, shows):
    need_tracepoints()
    assert command in new_perf("--list-cmds").stdout.split()
    program = build_program("varied_target.c", *TARGET_FLAGS)
    # The first line for `sched` watches the whole system, so tests/sched runs it in a guest.
    line = advised_lines(command, "record", "--", "true")[command == "sched"]
    assert "--sched" not in line
    line = line.replace("COMMAND", f"{program} sleeper=10 nap=50 depth=100 spin=5")
    # Without a PMU, only a page fault has an address.
    line = line.replace("-d -W", "-d -W -e page-faults:u")
    result = run("sh", "-c", line, env={**os.environ, "PATH": f"{PERFLET.parent}:/usr/bin:/bin"})
    assert shows in result.stdout


def test_archive_gets_a_line_that_makes_a_recording_stand_alone(tmp_path):
    program = Path("relations")
    program.write_bytes(relations().read_bytes())
    program.chmod(0o755)
    perflet("record", *LOSSLESS, *FAULTS, "--", "./relations")
    line, = advised_lines("archive")
    perflet(*line.split()[1:])
    program.unlink()
    assert planted(symbols(sample)[0] for sample in script("bundle.data")) == PLANTED


@pytest.mark.parametrize("flag, equivalent", [
    ("--overwrite", "keep start"), ("--switch-output=1G", "keep start"), ("--all-user", "cycles:u"),
    ("--all-kernel", "cycles:k"), ("-jany_call", "branch_type"),
    ("--branch-filter", "branch_type")])
def test_flag_that_is_spelled_otherwise_here_names_the_equivalent(flag, equivalent):
    assert equivalent in perflet("record", flag, "--", "true", status=2).stderr
