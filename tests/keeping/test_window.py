"""What a ring holds after it has wrapped, and what its readers see."""
import contextlib
import itertools
import signal
from pathlib import Path

import pytest

from harness import info, perflet, script, start_perflet, symbols, wait_until
from keeping.kept import (SMALL_AND_FAST, by_time, counter, folder, keeper, kill_keeper,
                          status_number)
from keeping.kept import no_keeper_outlives_the_test  # noqa: F401
from recording.targets import LONG, ended, go, in_chain, running_target, target


def wait_for_wraps(count):
    goal = counter("app", "wraps") + count
    wait_until(lambda: counter("app", "wraps") >= goal, timeout=120)


def assert_fully_named(samples):
    assert samples
    for sample in samples:
        assert not sample["comm"].startswith(":")
        assert all("module" in frame for frame in sample["stack"]), sample


def test_ring_that_wrapped_a_hundred_times_gives_named_stacks_in_the_same_memory():
    with running_target(f"noise={LONG}") as process:
        perflet("keep", "start", "app", "-p", process.pid, *SMALL_AND_FAST)
        go(process)
        wait_for_wraps(5)
        memory = status_number(keeper("app"), "RssAnon")
        wait_for_wraps(100)
        assert status_number(keeper("app"), "RssAnon") == memory
    wait_until(lambda: counter("app", "snapshots"))
    samples = script("--strict", "keep:app")
    assert_fully_named(samples)
    assert len(in_chain(samples)) >= 0.8 * len(samples)
    assert {sample["stack_end"] for sample in in_chain(samples)} == {"complete"}
    assert (folder("app") / "ring").stat().st_size == 256 * 1024
    assert (folder("app") / "app.1.data").stat().st_size > 128 * 1024


def test_window_names_processes_that_come_and_go():
    loop = f"while :; do {target()} noise=2; done"
    perflet("keep", "start", "app", *SMALL_AND_FAST, "--", "sh", "-c", loop)
    for _ in range(15):
        wait_for_wraps(1)
        # The kernel maps a program only after the exec that a sample may interrupt.
        assert_fully_named([sample for sample in script("keep:app") if "inner" in symbols(sample)
                            or not any(symbols(sample))])


def test_window_names_a_daemon_whose_parent_has_exited():
    daemon = f"({target()} noise=300 say=done >said &); exec sleep 60"
    perflet("keep", "start", "app", *SMALL_AND_FAST, "--", "sh", "-c", daemon)
    wait_until(lambda: Path("said").exists() and Path("said").read_text())
    samples = script("keep:app")
    assert counter("app", "wraps") > 1 and len(in_chain(samples)) >= 0.8 * len(samples) > 0


@pytest.mark.sanitize
def test_eight_readers_agree_and_the_one_that_was_stopped_is_told_what_it_missed():
    with running_target(f"noise={LONG}") as process, contextlib.ExitStack() as stack:
        perflet("keep", "start", "app", "-p", process.pid, "--size", "1M", "--stack-data",
                "-e", "cpu-clock:u",
                "-F", "500")
        readers = []
        for number in range(8):
            readers.append(stack.enter_context(ended(
                start_perflet("keep", "read", "app", "--follow", "-o", f"{number}.data"))))
            wait_until(lambda: Path(f"{number}.data").exists() and info(f"{number}.data")["events"])
            if number == 3:
                go(process)
        wait_until(lambda: info("0.data")["samples"])
        readers[0].send_signal(signal.SIGSTOP)
        wait_for_wraps(3)
        readers[0].send_signal(signal.SIGCONT)
        perflet("keep", "stop", "app")
        assert [reader.wait() for reader in readers] == [0] * 8
        complaint = readers[0].stderr.read()
    seen = [by_time(f"{number}.data") for number in range(8)]
    facts = [info("--strict", f"{number}.data") for number in range(8)]
    for one, other in itertools.combinations(seen, 2):
        shared = one.keys() & other.keys()
        assert shared and all(one[time] == other[time] for time in shared)
    for early in facts[:4]:
        missed = early["lost_by_cause"].get("overwritten", 0)
        assert early["samples"] + missed == counter("app", "samples")
    assert f"missed {facts[0]['lost_by_cause']['overwritten']} samples" in complaint


def test_follower_ends_at_an_interrupt_or_with_a_killed_keeper():
    with running_target() as process:
        perflet("keep", "start", "app", "-p", process.pid)
        with ended(start_perflet("keep", "read", "app", "-f", "-o", "one.data")) as one, \
                ended(start_perflet("keep", "read", "app", "-f", "-o", "two.data")) as two:
            wait_until(lambda: Path("one.data").exists() and Path("two.data").exists())
            one.send_signal(signal.SIGINT)
            assert one.wait() == 0
            kill_keeper("app")
            assert two.wait() == 0
    assert (info("one.data")["ended"], info("two.data")["ended"]) == ("clean", "cut")
