"""--off-cpu with the ptrace sampler, against what tests/programs/known_sleeps.c says of itself."""
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import build_program, info, perflet, run, script, symbols, wait_until
from needs import X86_COMPILER, need_x86_programs
from perf_tools import perf_script
from recording.targets import as_nobody, attached, ended, go, holds_samples, share_one_cpu
from ptrace.sampled import PTRACE, without_perf
from trace_processor import Trace
from viewers import firefox_profiler, pprof_total

pytestmark = pytest.mark.sleeps

OFF_CPU = (*PTRACE, "--off-cpu")
PLACES = ("long_wait", "short_wait")
FRAME_POINTERS = ("-fno-omit-frame-pointer",)


def program(*flags, **options):
    return build_program("known_sleeps.c", "-pthread", *flags, **options)


def sleeps(*arguments):
    return script("--no-inline", *arguments, kind="off_cpu")


def callers(item):
    """The program's own frames, outward to main() or the thread's start."""
    return [frame["symbol"] for frame in item["stack"] if frame.get("symbol") in (
        *PLACES, "nap", "turns", "varying_frame", "stale_frame", "leave_calls", "stay",
        "stay_moved", "member", "crowd", "main")]


def check_times(output, items, tolerance):
    told = {name: int(value) for name, value in map(str.split, output.splitlines())}
    found = Counter()
    for item in items:
        if callers(item)[:1] == ["nap"]:
            assert callers(item)[2:] == ["turns", "main"] and item["stack_end"] == "complete"
            found[callers(item)[1]] += item["duration"]
    for place in PLACES:
        assert found[place] == pytest.approx(told[place], abs=tolerance * sum(told.values()))


@pytest.fixture(scope="module")
def turns(tmp_path_factory):
    """A recording of long sleeps and of work, and what the program said."""
    path = tmp_path_factory.mktemp("turns") / "turns.data"
    return path, perflet("record", *OFF_CPU, "-F", 499, "-o", path, "--",
                         program(), "turns", 4, 150000, 50000, 30000).stdout


@pytest.mark.sanitize
def test_sleeps_have_their_time_beside_cpu_samples(turns):
    path, output = turns
    items = sleeps(path)
    check_times(output, items, 0.1)
    assert {(item["state"], item["sampled"]) for item in items if "nap" in callers(item)} == \
        {("S", True)}
    assert not any(item.get("unfinished") for item in items)
    assert sum(sample["period"] for sample in script(path) if "spin" in symbols(sample)) == \
        pytest.approx(120e6, rel=0.3)


@pytest.mark.parametrize("start", [None, share_one_cpu], ids=["any CPU", "the tracer's CPU"])
def test_sleeps_shorter_than_a_tick_have_their_time(start):
    result = perflet("record", *OFF_CPU, "-F", 999, "--", program(), "turns", 1000, 700, 200, 200,
                     preexec_fn=start)
    check_times(result.stdout, sleeps(), 0.15)


def test_fall_back_gives_sleeps_alone():
    result = without_perf("record", "--off-cpu", "--", program(), "turns", 2, 300000, 100000, 50000)
    check_times(result.stdout, sleeps(), 0.1)
    assert not script()


def test_report_and_flame_graph_show_time_and_claim_no_count(turns):
    path, _ = turns
    total = sum(item["duration"] for item in sleeps(path))
    rows = json.loads(perflet("report", "--json", path).stdout)["off_cpu"]
    assert sum(row["duration"] for row in rows) == total
    assert "long_wait" in rows[0]["waiters"][0]["stack"] and "count" not in json.dumps(rows)
    text = perflet("report", path).stdout
    assert "time in the kernel is in the calling function" in text
    assert not re.search("Count|waits", text[text.index("Off the CPU"):])
    folded = perflet("export", "--format", "folded", "-o", "-", path).stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()
               if line.startswith("off_cpu;")) == \
        pytest.approx(total / 1000, abs=100)


@pytest.mark.sanitize
@pytest.mark.parametrize("options", [(), ("--unwound",)])
def test_perf_gets_all_of_the_time_with_its_stack(turns, options):
    path, _ = turns
    perflet("export", "--format", "perf", *options, "-o", "perf.data", path)
    text = perf_script("perf.data", "-F", "event,period,ip,sym")
    by_perf = sum(int(sample.split()[0]) for sample in text.split("\n\n")
                  if "offcpu-time" in sample and "long_wait" in sample)
    assert by_perf == pytest.approx(sum(item["duration"] for item in sleeps(path)
                                        if "long_wait" in callers(item)), rel=0.05)


def test_pprof_perfetto_and_firefox_show_the_sleeps(turns):
    path, _ = turns
    items = sleeps(path)
    for kind in ("pprof", "perfetto", "firefox"):
        perflet("export", "--format", kind, "-o", kind, path)
    assert pprof_total("pprof", "off_cpu") == sum(item["duration"] for item in items)
    assert sorted(found[1:] for found in Trace("perfetto").slices("off CPU")) == \
        sorted((item["time"] - item["duration"], item["time"]) for item in items)
    with firefox_profiler(Path("firefox")) as ask:
        handles = [thread["threadHandle"] for thread in ask("thread", "list")["threads"]]
        names = {row["name"] for handle in handles for row in
                 ask("thread", "functions", "--limit", 1000, "--thread", handle)["functions"]}
    assert {*PLACES, "spin"} <= names


def build_for_x86(*flags):
    need_x86_programs()
    return program("-static", *flags, compiler=X86_COMPILER)


@pytest.mark.parametrize("build, flags", [(program, ("-O0",)), (program, FRAME_POINTERS),
                                          (build_for_x86, FRAME_POINTERS)])
def test_stacks_are_whole_without_the_frame_pointer(build, flags):
    perflet("record", *OFF_CPU, "--", build(*flags), "frames")
    items = [item for item in sleeps() if item["duration"] > 100e6]
    assert [(callers(item), item["stack_end"]) for item in items] == [
        (["nap", place, "main"], "complete") for place in ("varying_frame", "stale_frame")]


def test_stripped_program_has_the_same_return_addresses():
    def offsets(binary):
        perflet("record", *OFF_CPU, "--", binary, "frames")
        return [[frame["address"][-3:] for frame in item["stack"]]
                for item in sleeps() if item["duration"] > 100e6]

    run("strip", "-o", "stripped", program("-O0", "-Wl,--build-id=0x1234"))
    assert offsets("./stripped") == offsets(program("-O0")) != []


def switches(pid):
    return {path.parent.name: re.findall(r"ctxt_switches:\s*(\d+)", path.read_text())
            for path in Path(f"/proc/{pid}/task").glob("*/status")}


@contextlib.contextmanager
def crowd(count):
    with ended(subprocess.Popen([program(), "crowd", str(count)], text=True,
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE)) as process:
        assert process.stdout.readline() == "ready\n"
        wait_until(lambda: all(") S " in path.read_text() for path in
                               Path(f"/proc/{process.pid}/task").glob("*/stat")))
        yield process


def test_500_sleepers_count_from_start_to_end_and_are_read_once_and_never_woken():
    with crowd(500) as process:
        before = switches(process.pid)
        perflet("record", *OFF_CPU, "-p", process.pid, "--duration", 2)
        assert switches(process.pid) == before
    items = sleeps()
    assert sorted(str(item["tid"]) for item in items) == sorted(before)
    assert Counter((*callers(item), item["stack_end"], item["unfinished"]) for item in items) == \
        {("stay", "member", "complete", True): 500, ("crowd", "main", "complete", True): 1}
    facts = info()
    assert all(2e9 <= item["duration"] <= facts["duration"] for item in items)
    assert facts["samples"] <= 2 * 501 and not facts["lost"]


def test_one_of_many_sleepers_that_moves_is_noticed():
    with crowd(300) as process, attached(process, *OFF_CPU) as recorder:
        wait_until(lambda: holds_samples(least=301))
        process.stdin.write("m")
        process.stdin.flush()
        moved_at = int(process.stdout.readline().split()[1])
        wait_until(lambda: info()["samples"] >= 305)
        seen_at = time.monotonic_ns()
        recorder.terminate()
        assert recorder.wait() == 0
    items = sleeps()
    later, = (item for item in items if "stay_moved" in callers(item))
    earlier, = (item for item in items if item["tid"] == later["tid"] and item is not later)
    assert callers(earlier) == ["stay", "member"] and "unfinished" not in earlier
    for edge in (earlier["time"], later["time"] - later["duration"]):
        assert abs(edge - moved_at) < seen_at - moved_at


def test_sleeps_of_all_threads_end_with_their_process():
    perflet("record", *OFF_CPU, "--", "sh", "-c", f"sleep 0.5 | {program()} crowd 20; sleep 0.2")
    members = [item for item in sleeps() if callers(item) == ["stay", "member"]]
    assert len({item["tid"] for item in members}) == 20
    assert not any(item.get("unfinished") for item in members)


def test_process_that_takes_the_wanted_name_late_counts_from_then():
    with as_nobody() as (drop, folder):
        name = f"s{os.getpid()}"
        shutil.copy(program(), folder / name)
        with ended(subprocess.Popen([*drop, "sh", "-c", f"read line; exec ./{name} crowd 1"],
                                    cwd=folder, text=True, stdin=subprocess.PIPE,
                                    stdout=subprocess.PIPE)) as process, \
             ended(subprocess.Popen([*drop, "./perflet", "record", *OFF_CPU, "--comm", name],
                                    cwd=folder)) as recorder:
            data = folder / "perflet.data"
            wait_until(data.exists)
            time.sleep(0.5)
            named_at = time.monotonic_ns()
            go(process)
            wait_until(lambda: holds_samples(data, 2))
            recorder.terminate()
            assert recorder.wait() == 0
        starts = [item["time"] - item["duration"] for item in sleeps(data)]
    assert starts and min(starts) > named_at - 250e6


def test_stopped_process_has_its_state_and_stays_stopped():
    with crowd(1) as process:
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: all(") T " in path.read_text() for path in
                               Path(f"/proc/{process.pid}/task").glob("*/stat")))
        before = switches(process.pid)
        perflet("record", *OFF_CPU, "-p", process.pid, "--duration", "100ms")
        assert switches(process.pid) == before
    assert sorted((item["state"], callers(item)[-1]) for item in sleeps()) == \
        [("T", "main"), ("T", "member")]
