"""How a recording starts and ends, and what it leaves."""
import os
import re
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from harness import (PERFLET, build_program, info, need_program, perflet, run, script,
                     start_perflet, symbols, wait_until)
from needs import need_tracepoints
from recording.targets import (LONG, as_nobody, attached, ended, go, holds_samples, in_chain,
                               running_target, summary, target, with_injection)


@pytest.mark.sanitize
def test_last_line_tells_the_totals_and_the_next_command():
    result = perflet("record", "--", target(), "spin=100")
    facts = info()
    assert summary(result.stderr) == (facts["samples"], facts["lost"],
                                      os.path.getsize("perflet.data"))
    assert result.stderr.endswith("perflet report perflet.data\n") and result.stdout == ""
    assert facts["ended"] == "clean" and facts["damaged_bytes"] == 0
    assert facts["kernel"] == os.uname().release
    assert 60 <= len(in_chain(script())) <= facts["samples"]
    assert facts["events"][0]["name"].startswith("cycles") or "cpu-clock" in result.stderr


def test_recording_has_the_build_ids_that_readelf_shows():
    perflet("record", "--", target(), "spin=20")
    modules = [module for module in info()["modules"] if module["path"].startswith("/")]
    assert str(target()) in [module["path"] for module in modules]
    for module in modules:
        assert f"Build ID: {module['build_id']}\n" in run("readelf", "-n", module["path"]).stdout


def test_output_is_private_and_the_earlier_one_is_kept():
    Path("perflet.data").write_text("earlier")
    perflet("record", "--", "true", umask=0)
    assert Path("perflet.data.old").read_text() == "earlier"
    assert stat.S_IMODE(os.stat("perflet.data").st_mode) == 0o600
    assert sorted(os.listdir()) == ["perflet.data", "perflet.data.old"]


@pytest.mark.parametrize("command, status", [("exit 7", 7), ("kill -SEGV $$", 139)])
def test_status_is_the_commands(command, status):
    perflet("record", "--", "sh", "-c", command, status=status)
    assert info()["ended"] == "clean"


def test_command_gets_no_descriptor_signal_setting_or_priority_of_the_recorder():
    look = ("ls /proc/$$/fd; cat /proc/$$/oom_score_adj; nice; ulimit -n;"
            "exec grep ^Sig[BI] /proc/self/status")
    assert perflet("record", "--", "sh", "-c", look).stdout == run("sh", "-c", look).stdout


@pytest.mark.sanitize
@pytest.mark.parametrize("arguments, status, cause, remedy", [
    (["--", "no-such-program"], 127, "no-such-program", "PATH"),
    (["--", "/etc/passwd"], 126, "Permission denied", "executed"),
    ([], 2, "nothing to record", "-p PID"),
    (["--frequncy", "9", "--", "true"], 2, "--frequncy", "--help"),
    (["-e", "cpu-clok", "--", "true"], 2, "cpu-clok", "cpu-clock"),
    (["-k", "sundial", "--", "true"], 2, "sundial", "monotonic"),
    (["--call-graph", "orc", "--", "true"], 2, "orc", "dwarf"),
    (["--memory", "64K", "--", "true"], 2, "too little", "at least"),
    (["--overwrite", "--", "true"], 2, "flight recorder", "perflet keep start"),
    (["-o", "/no/such/folder/x", "--", "true"], 125, "No such file", "-o"),
    (["-o", ".", "--", "true"], 125, "directory", "-o"),
    (["-p", "4194303"], 1, "4194303", "\n  "),
])
def test_failure_names_cause_and_remedy_and_keeps_the_old_file(arguments, status, cause, remedy):
    Path("perflet.data").write_text("earlier")
    result = perflet("record", *arguments, status=status)
    assert cause in result.stderr and remedy in result.stderr
    assert os.listdir() == ["perflet.data"] and Path("perflet.data").read_text() == "earlier"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_ends_it_cleanly_and_reaches_the_command(number):
    with ended(start_perflet("record", "--", target(), f"spin={LONG}")) as recorder:
        wait_until(holds_samples)
        recorder.send_signal(number)
        stderr = recorder.communicate(timeout=30)[1]
    assert recorder.returncode == 128 + number
    assert info()["ended"] == "clean" and info()["samples"] == summary(stderr)[0]


@pytest.mark.parametrize("limit", [["--duration", "100ms"], ["--max-size", "48k"]])
def test_limit_ends_the_recording_and_leaves_the_command_to_finish(limit):
    with ended(start_perflet("record", *limit, "--stack-data", "--", target(), "noise=100", "wait",
                             "exit=3",
                             stdin=subprocess.PIPE)) as recorder:
        while " samples, " not in (line := recorder.stderr.readline()):
            assert line
        assert recorder.poll() is None
        go(recorder)
        assert recorder.wait(30) == 3
    assert info()["ended"] == "clean" and in_chain(script())
    assert limit[0] == "--duration" or os.path.getsize("perflet.data") <= 48 * 1024


def test_size_limit_is_filled_when_the_ring_holds_more_than_fits():
    with_injection("?poll,ppoll:delay_exit=300ms", "--max-size", "28k", "--stack-data", "--",
                   target(), "noise=100")
    assert in_chain(script()) and info()["ended"] == "clean"
    assert 14 * 1024 <= os.path.getsize("perflet.data") <= 28 * 1024


def test_frame_pointers_give_the_chain_and_none_gives_the_place():
    program = build_program("recording_target.c", "-O0")
    perflet("record", "--call-graph", "fp", "--", program, "spin=50")
    assert len(in_chain(script())) >= 25
    perflet("record", "--call-graph", "none", "--", program, "spin=50")
    samples = script()
    assert {len(sample["stack"]) for sample in samples} == {1}
    assert [symbols(sample) for sample in samples].count(["inner"]) >= 25


@pytest.mark.parametrize("option, clock", [
    ([], time.CLOCK_MONOTONIC), (["-k", "CLOCK_MONOTONIC_RAW"], time.CLOCK_MONOTONIC_RAW),
    (["-k", "realtime"], time.CLOCK_REALTIME)])
def test_samples_are_timed_by_the_chosen_clock(option, clock):
    before = time.clock_gettime_ns(clock)
    perflet("record", "-e", "cpu-clock", *option, "--", target(), "spin=20")
    times = [sample["time"] for sample in script()]
    assert before < times[0] and times == sorted(times) and times[-1] < time.clock_gettime_ns(clock)


@pytest.mark.parametrize("name, clock", [
    ("boottime", time.CLOCK_BOOTTIME), ("realtime", time.CLOCK_REALTIME), ("tai", time.CLOCK_TAI)])
def test_tracepoints_get_a_clock_that_the_kernel_refuses_them(name, clock):
    need_tracepoints()
    before = time.clock_gettime_ns(clock)
    perflet("record", "-k", name, "-e", "cpu-clock", "--syscalls", "--", target(), "spin=20")
    after = time.clock_gettime_ns(clock)
    for kind in "sample", "syscall":
        times = [item["time"] for item in script(kind=kind)]
        assert before < min(times) and max(times) < after
    assert in_chain(script()) and 0 < info()["duration"] < after - before


def test_it_records_without_privileges():
    with as_nobody() as (drop, folder):
        run(*drop, "./perflet", "record", "--", "./target", "spin=100", cwd=folder)
        assert len(in_chain(script(folder / "perflet.data"))) >= 60


def test_no_memory_is_taken_once_sampling_has_begun():
    run(need_program("strace"), "-ff", "-o", "calls", "-e", "trace=mmap,brk,mremap,execve,renameat",
        "-ttt", "-b", "execve", PERFLET, "record", "--", "sh", "-c",
        f"for i in 1 2 3; do {target()} noise=100 touch=1000; done")
    calls = sorted(line for log in Path().glob("calls.*") for line in log.read_text().splitlines())
    # The command is let go once the events are open, and its exec enables them.
    begun = [index for index, line in enumerate(calls) if "execve(" in line][1]
    assert any("mmap(" in line for line in calls[:begun])
    assert any("renameat(" in line for line in calls[begun:])
    assert not [line for line in calls[begun:] if re.search(r" (mmap|brk|mremap)\(", line)]
    assert in_chain(script())


def status_kib(pid, name):
    return int(re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.parametrize("mebibytes", [2, 4, 16])
def test_memory_option_bounds_all_the_memory(mebibytes):
    with running_target(f"noise={LONG}") as process:
        with attached(process, "--memory", f"{mebibytes}M") as recorder:
            go(process)
            wait_until(lambda: holds_samples(least=200))
            assert status_kib(recorder.pid, "VmHWM") <= mebibytes * 1024


@pytest.mark.parametrize("options", ["", "--sampler ptrace", "--stack-data", "-m 64K", "-m 16M",
                                     "--sampler ptrace -m 4M"])
def test_memory_that_a_refusal_advises_is_the_least_that_is_accepted(options):
    def attempt(memory, status):
        return perflet("record", *options.split(), f"--memory={memory}K", "--", "true",
                       status=status).stderr

    advice, = {int(re.search(r"give at least (\d+) KiB", attempt(memory, 2))[1])
               for memory in (1, 512, 1024)}
    attempt(advice, 0)
    assert f"give at least {advice} KiB" in attempt(advice - 64, 2)


def test_rings_that_no_budget_holds_are_named_as_the_remedy():
    assert "lower -m" in perflet("record", "-m", "1G", "--memory=4M", "--", "true", status=2).stderr


def test_killed_recorder_leaves_all_but_the_last_second():
    with running_target(f"spin={LONG}") as process, attached(process) as recorder:
        go(process)
        wait_until(lambda: holds_samples(least=600))
        recorder.kill()
        killed = time.monotonic_ns()
        recorder.wait()
        assert process.poll() is None
    assert info()["ended"] == "cut"
    assert killed - in_chain(script())[-1]["time"] < 1e9
    assert "cut" in perflet("report").stderr
    perflet("report", "--strict", status=1)
