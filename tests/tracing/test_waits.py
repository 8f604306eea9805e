"""--locks and --off-cpu, against a program that times its own waits."""
import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import perflet, run, script, symbols, wait_until
from needs import needs_root
from recording.targets import as_nobody, attached, go
from tracing.traced import (LONG_LOCKS, LONG_SLEEPS, attach_and_finish, check_locks, check_sleeps,
                            known_waits, ready)

pytestmark = pytest.mark.sleeps


def record(mode, *options, program=None):
    return perflet("record", *options, "--", program or known_waits(), *mode,
                   stdin=subprocess.DEVNULL).stdout


@needs_root
@pytest.mark.sanitize
def test_locks_from_before_attaching_have_names_waits_and_wakers():
    output = attach_and_finish([known_waits(), *LONG_LOCKS], "--locks")
    locks = script(kind="lock")
    check_locks(locks, output)
    assert "queue+0x40" in {lock["name"] for lock in locks}
    assert not [lock for lock in locks if "join" in str(symbols(lock)) and " in " not in
                lock["name"]]

    rows = json.loads(perflet("report", "--json").stdout)["locks"]
    assert [row["duration"] for row in rows] == sorted(row["duration"] for row in rows)[::-1]
    (row,) = [row for row in rows if row["name"] == "table_lock"]
    assert row["count"] == 4 and "release_lock" in row["wakers"][0]["stack"]
    assert "woken by holder" in perflet("report").stdout


@needs_root
def test_lock_of_a_stripped_program_is_its_module_and_offset():
    run("strip", "-o", "bare", known_waits())
    record(["locks"], "--locks", program="./bare")
    address = next(int(line.split()[0], 16) for line in run("nm", known_waits()).stdout.splitlines()
                   if line.endswith(" table_lock"))
    assert f"bare+{address:#x}" in {lock["name"] for lock in script(kind="lock")}


@needs_root
@pytest.mark.sanitize
def test_sleeps_are_weighted_by_time_in_every_view():
    output = record(LONG_SLEEPS, "--off-cpu", "--locks", "--syscalls", "-F", 499)
    sleeps = script(kind="off_cpu")
    check_sleeps(sleeps, output)
    naps = sum(sleep["duration"] for sleep in sleeps if "nap" in symbols(sleep))
    rows = json.loads(perflet("report", "--json").stdout)["off_cpu"]
    assert sum(row["duration"] for row in rows if row["symbol"] == "nap") == naps
    # Outside guests, tests record no wake-ups.
    assert all(row["including_ready"] == row["count"] and "ready" not in row for row in rows)
    assert "include the wait for a CPU" in perflet("report").stdout

    folded = [line.rsplit(" ", 1) for line in
              perflet("export", "--format", "folded").stdout.splitlines()]
    asleep, running = (sum(int(weight) for stack, weight in folded if f";{name}" in stack)
                       for name in ("nap;", "await_answer;"))
    told = json.loads(output.splitlines()[-1])["waits"]
    assert asleep / running == pytest.approx(told["nap"] / told["await_answer"], rel=0.1)
    for name in ("out.svg", "out.json", "out.pftrace"):
        perflet("export", "-o", name)
        assert b"await_answer" in Path(name).read_bytes()


@needs_root
def test_deadlock_from_before_attaching_shows_both_locks():
    with ready(known_waits(), "deadlock") as process:
        go(process)
        tasks = list(Path(f"/proc/{process.pid}/task").iterdir())
        wait_until(lambda: all("futex" in (task / "wchan").read_text() for task in tasks))
        with attached(process, "--locks", "--off-cpu", "--syscalls") as recorder:
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait() == 0
    locks = script(kind="lock")
    assert len(script(kind="off_cpu")) == 2
    assert {lock["comm"]: lock["name"] for lock in locks} == {"known_waits": "queue+0x40",
                                                              "holder": "table_lock"}
    for wait in locks + script(kind="off_cpu"):
        assert wait["unfinished"] and "take_lock" in symbols(wait)
    assert [call["name"] for call in script(kind="syscall")] == ["futex"] * 2


def test_without_root_sleeps_have_times_and_what_is_missing_is_said():
    with as_nobody() as (drop, folder):
        shutil.copy(known_waits(), folder)
        result = run(*drop, "./perflet", "record", "--off-cpu", "--", "./known_waits",
                     *LONG_SLEEPS, cwd=folder, stdin=subprocess.DEVNULL)
        sleeps = [sleep for sleep in script(folder / "perflet.data", kind="off_cpu")
                  if sleep["tid"] == sleep["pid"] and sleep["duration"] >= 590e6]
    told = json.loads(result.stdout.splitlines()[-1])["waits"]
    assert sum(sleep["duration"] for sleep in sleeps[-5:]) == pytest.approx(sum(told.values()),
                                                                            rel=0.05)
    assert all(sleep["includes_ready"] and "ready" not in sleep for sleep in sleeps)
    assert "waker" in result.stderr and "stacks" in result.stderr and "root" in result.stderr
