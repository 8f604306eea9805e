"""The recorder sheds samples for its CPU bound and for a slow output, and shares stay true."""
import os
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import (LARGE_RINGS, build_program, info, perflet, script, start_perflet, symbols,
                     wait_until)
from needs import need_tracepoints
from recording.targets import attached, ended, go, running_target, summary, target

PERIOD = 250_000
CLOCK = ["-e", "cpu-clock:u", "--stack-data"]
# They are large enough for a recorder that a busy machine holds up. Only root may lock as much.
RINGS = ["-m", "8M"] if os.geteuid() == 0 else []
NOTICE = "sampling less often"


def halves():
    return build_program("halves.c", "-pthread")


def weights(*arguments):
    found = Counter()
    for sample in script(*arguments):
        for name in {"costly", "cheap"} & set(symbols(sample)):
            found[name] += sample["period"]
    return found


def record_slowly(*arguments):
    """The reader takes 4 MB a second at most, and costly() makes ten times as much."""
    with ended(start_perflet("record", *CLOCK, *RINGS, "-o", "-", *arguments, text=False,
                             stdout=subprocess.PIPE)) as recorder, open("data", "wb") as file:
        while piece := os.read(recorder.stdout.fileno(), 16384):
            file.write(piece)
            time.sleep(len(piece) / 4e6)
        stderr = recorder.stderr.read().decode()
        assert recorder.wait(30) == 0
    return stderr


@pytest.mark.parametrize("rate, shape", [
    ("-F 4000", "alternate 400 1"), (f"-c {PERIOD}", "alternate 5 80"),
    ("-F 4000", "processes 400 1")])
def test_slow_reader_leaves_equal_halves_equal(rate, shape):
    stderr = record_slowly(*rate.split(), "--", halves(), *shape.split())
    facts, found = info("data"), weights("data")
    assert summary(stderr)[:2] == (facts["samples"], facts["lost"]) and NOTICE not in stderr
    assert facts["lost_by_cause"]["output_slow"] > 400
    assert found["costly"] / found.total() == pytest.approx(0.5, abs=0.05)
    # What was shed is in the periods of the rest.
    assert found.total() == pytest.approx((facts["samples"] + facts["lost"]) * PERIOD, rel=0.15)


def test_samples_that_a_full_ring_lost_weigh_on_what_ran_then():
    """The recorder is stopped during 2,000 of 2,200 page faults."""
    steps = ["touch=100", "say=one", "wait", "touch=2000", "say=two", "wait", "touch=100"]
    with running_target(*steps) as process:
        os.sched_setaffinity(process.pid, {min(os.sched_getaffinity(0))})  # it fills one ring
        with attached(process, "-e", "page-faults:u", "-c", "2", "-m", "64K", "--call-graph",
                      "dwarf,512") as recorder:
            go(process)
            assert process.stdout.readline() == "one\n"
            recorder.send_signal(signal.SIGSTOP)
            wait_until(lambda: ") T " in Path(f"/proc/{recorder.pid}/stat").read_text())
            go(process)
            assert process.stdout.readline() == "two\n"
            recorder.send_signal(signal.SIGCONT)
            wait_until(lambda: info()["samples"] > 60)
            go(process)
            assert recorder.wait(30) == 0
    assert info()["lost_by_cause"]["ring_full"] > 900
    assert sum(sample["period"] for sample in script()) == pytest.approx(2200, rel=0.05)


@pytest.mark.sleeps
def test_cpu_bound_thins_with_true_periods_and_lets_the_rate_come_back():
    """The bound is a share of the wall clock's time. It is so low that the recorder passes it even
    where a busy machine leaves the program a fifth of a CPU. The queue then holds all samples."""
    bound = f"{1.5 / os.cpu_count():.4f}%"
    result = perflet("record", *CLOCK, *LARGE_RINGS, "-F", "4000", "--max-cpu", bound, "--", "sh",
                     "-c", '"$0" noise=700; sleep 3; exec "$0" spin=10', target())
    facts, samples = info(), [sample for sample in script() if "inner" in symbols(sample)]
    first = [sample["period"] for sample in samples if sample["pid"] == samples[0]["pid"]]
    assert result.stderr.count(NOTICE) == 1 and "output_slow" not in facts["lost_by_cause"]
    assert len(first) < 2000 and sum(first) == pytest.approx(700e6, rel=0.2)
    assert max(first) >= 4 * PERIOD and samples[-1]["period"] == PERIOD
    every = script()
    own = sum(sample["period"] for sample in every if sample["pid"] == samples[0]["pid"])
    shown = re.search(rf"([\d.]+)% .*\({samples[0]['pid']}/", perflet("info").stdout)[1]
    assert float(shown) == pytest.approx(100 * own / sum(sample["period"] for sample in every),
                                         abs=0.1)


def test_cpu_bound_leaves_every_hit_of_a_tracepoint():
    need_tracepoints()
    perflet("record", *RINGS, "-e", "syscalls:sys_enter_madvise", "--max-cpu", "0.01", "--",
            target(), "touch=2000", "spin=300", "touch=2000")
    assert info()["samples"] + info()["lost"] == 4000


def test_cpu_bound_is_not_reached_by_starting_up():
    result = perflet("record", *CLOCK, "--max-cpu", "0.01", "--", "true")
    assert NOTICE not in result.stderr


def test_info_gives_the_cpu_time_that_the_kernel_charged():
    with running_target("noise=300") as process, attached(process, *CLOCK, "-F4000") as recorder:
        go(process)
        stderr = recorder.stderr.read()
        usage = os.wait4(recorder.pid, 0)[2]
    assert NOTICE not in stderr, "-F is the user's choice"
    assert 0.6 < info()["recorder_cpu"] / 1e9 / (usage.ru_utime + usage.ru_stime) <= 1
    assert "of CPU time" in perflet("info").stdout


@pytest.mark.parametrize("text", ["5", "5%", "0.5", ".5", "100"])
def test_bound_is_taken_as_people_type_it(text):
    perflet("record", "--max-cpu", text, "--", "true")
    assert info()["ended"] == "clean"


@pytest.mark.parametrize("text", ["0", "-5", "100.1", "", "%", "5%%", "5ms", "nan", "9" * 30])
def test_bound_that_is_no_percentage_is_refused(text):
    assert "percentage" in perflet("record", f"--max-cpu={text}", "--", "true", status=2).stderr
