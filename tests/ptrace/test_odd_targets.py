"""Programs and surroundings in which the ptrace sampler could lose a target, or get in its way."""
import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from harness import (LARGE_RINGS, PERFLET, info, need_program, perflet, run, script, symbols,
                     wait_until)
from needs import need_root
from ptrace.sampled import OFTEN, known_shares, odd_targets, tracer_of, weights
from recording.targets import as_nobody, attached, ended, in_own_mounts


def assert_work_was_sampled():
    """The program's last 300 ms."""
    periods = [sample["period"] for sample in script() if "last_work" in symbols(sample)]
    assert sum(periods) > 150e6


def test_child_whose_main_thread_exits_at_once():
    perflet("record", *OFTEN, "--", "sh", "-c", f"{odd_targets()} leaderless; true")
    assert_work_was_sampled()


def test_more_busy_threads_than_descriptors():
    run(need_program("prlimit"), "--nofile=32", PERFLET, "record", *OFTEN, *LARGE_RINGS, "--",
        odd_targets(), "crowd")
    assert_work_was_sampled()
    assert not any(info()["lost_by_cause"].values())


def test_main_thread_that_an_exec_replaces_while_it_is_being_stopped():
    """Without random addresses, nothing in /proc tells the new program from the old."""
    perflet("record", *OFTEN, "--", need_program("taskset"), "-c", min(os.sched_getaffinity(0)),
            need_program("setarch"), "-R", odd_targets(), "replaced")
    assert_work_was_sampled()


def test_child_may_attach_to_its_parent_as_leak_sanitizer_does():
    """Unspared, about one in seven fails. A sample that has just begun can still hit one."""
    assert int(perflet("record", *OFTEN, "--", odd_targets(), "inspected").stdout) < 4


def test_children_are_found_where_a_container_has_its_own_loadavg():
    Path("loadavg").write_text("0.10 0.10 0.10 1/100 77\n")
    in_own_mounts('mount --bind loadavg /proc/loadavg; exec "$@"', PERFLET, "record", *OFTEN, "--",
                  "sh", "-c", f"{known_shares()} first 500; true")
    assert weights(script())[0] == pytest.approx(500e6, rel=0.3)


def is_traced(tid):
    return "\nTracerPid:\t0\n" not in Path(f"/proc/{tid}/status").read_text()


@contextlib.contextmanager
def server():
    """Gives a busy process, and its thread in epoll_wait(), which stays traced between samples."""
    with ended(subprocess.Popen([odd_targets(), "server"])) as process:
        sleeper, = wait_until(lambda: set(map(int, os.listdir(f"/proc/{process.pid}/task"))) -
                              {process.pid})
        yield process, sleeper


def test_no_thread_stays_traced_once_the_duration_is_over():
    with server() as (process, sleeper):
        perflet("record", *OFTEN, "-p", process.pid, "--duration", "300ms")
        wait_until(lambda: not is_traced(sleeper) and not is_traced(process.pid))
        assert process.poll() is None


def test_tracer_outranks_a_real_time_sleeper_that_it_stays_attached_to():
    need_root()
    with server() as (process, sleeper):
        try:
            os.sched_setscheduler(sleeper, os.SCHED_FIFO, os.sched_param(10))
        except PermissionError:
            pytest.skip("it needs root")
        with attached(process, *OFTEN) as recorder:
            wait_until(lambda: is_traced(sleeper))
            assert os.sched_getparam(tracer_of(recorder)).sched_priority > 10


def test_processes_that_proc_hides_are_told_of():
    need_root()
    with as_nobody() as (drop, folder), server() as (process, _):
        record = ['mount -t proc -o hidepid=2 proc /proc; exec "$@"', *drop, folder / "perflet",
                  "record", *OFTEN, "-o", folder / "data"]
        assert "run as root" in in_own_mounts(*record, "-p", process.pid, status=1).stderr
        (folder / "target").chmod(0o711)  # unreadable, and so not to be traced
        assert "run as root" in in_own_mounts(*record, "--", folder / "target", "spin=300").stderr
