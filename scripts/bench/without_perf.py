"""What the ptrace sampler costs at its default rate, and how well the two samplers agree."""

import json
import os
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from common import PERF_RECORD, PERFLET, RUNS, Command, Row, Skip, alternate, need, run, workloads
from recorder_cost import measure

SECONDS = 4
OURS = [PERFLET, "record", "--sampler", "ptrace", "-o", "data"]
PERF = [*PERF_RECORD, "-z", "-e", "cpu-clock", "-F", 99, "--call-graph", "dwarf,32768",
        "-o", "data"]
ONE_CPU = ["taskset", "-c", "0"]
IDLE_THREADS = 500
LEAST_SAMPLES = 10_000
HOTTEST = 10


@dataclass
class Gaps:
    lost: float  # the share of the time
    holds: list[float]  # microseconds


def gaps(recorder: Command) -> Gaps:
    lost, *holds = map(float, run(*recorder, "./held", SECONDS, 0).split())
    return Gaps(lost, holds)


def slowdown_rows() -> Iterator[Row]:
    recorders: list[Command] = [[], OURS, PERF, [*ONE_CPU, *OURS], [*ONE_CPU, *PERF]]
    runs = alternate(*(partial(gaps, recorder) for recorder in recorders), runs=2 * RUNS)
    alone, *recorded = [min(each.lost for each in taken) for taken in runs]
    for index, place in [(0, "a CPU to spare"), (2, "sharing one CPU")]:
        ours, theirs = (lost - alone for lost in recorded[index:index + 2])
        yield Row(f"slowdown with ptrace at 99 Hz, {place}", f"{ours:.2%}", f"{theirs:.2%}",
                  target="under 1%", met=ours < 0.01)
        holds = sorted(hold for each in runs[index + 1] for hold in each.holds)
        yield Row(f"… a thread is held for: the median, 99%, the longest of {len(holds):,}",
                  f"{statistics.median(holds):.0f}, {holds[len(holds) * 99 // 100]:.0f}, "
                  f"{holds[-1]:,.0f} µs")


def our_share(threads: int) -> float:
    run(*OURS, "./held", SECONDS, threads)
    return float(json.loads(run(PERFLET, "info", "--json", "data"))["recorder_cpu"]) / 1e9 / SECONDS


def perfs_share(threads: int) -> float:
    return measure([*PERF, "./held", SECONDS, threads]).cpu_time / SECONDS


def cost_rows() -> Iterator[Row]:
    for threads, title in [(0, "the recorder's share of a CPU with ptrace, one busy thread"),
                           (IDLE_THREADS, f"… and {IDLE_THREADS} idle threads")]:
        ours, theirs = alternate(partial(our_share, threads), partial(perfs_share, threads))
        yield Row(title, f"{statistics.median(ours):.2%}", f"{statistics.median(theirs):.2%}",
                  [peer / own for own, peer in zip(ours, theirs)])


def add_profile(profile: Counter[str], sampler: str, workload: Path) -> int:
    """Time in the kernel goes to the innermost function of the program. Gives the samples."""
    run(PERFLET, "record", "--sampler", sampler, "-e", "cpu-clock", "-F", 999, "-o", "data", "--",
        "sh", workload)
    items = map(json.loads, run(PERFLET, "script", "--json", "--no-inline", "data").splitlines())
    samples = [item for item in items if item["type"] == "sample"]
    for sample in samples:
        frame = next(frame for frame in [*sample["stack"], {}] if not frame.get("kernel"))
        name = frame.get("symbol") or f"{frame.get('module')}+{frame.get('function')}"
        profile[name] += sample["period"]
    return len(samples)


def difference(workload: Path) -> float:
    """The largest in points, among the hottest functions of either sampler."""
    ours, theirs, samples = Counter[str](), Counter[str](), 0
    while samples < LEAST_SAMPLES:
        samples += min(add_profile(ours, "ptrace", workload), add_profile(theirs, "perf", workload))
    return max(100 * abs(ours[name] / ours.total() - theirs[name] / theirs.total())
               for name, _ in ours.most_common(HOTTEST) + theirs.most_common(HOTTEST))


def rows() -> Iterator[Row]:
    need("perf")
    run(need("gcc"), "-O2", "-pthread", "-o", "held", Path(__file__).with_name("held_work.c"))
    yield from slowdown_rows()
    yield from cost_rows()
    if os.geteuid():
        raise Skip("only root's perf events see the time in the kernel")
    for name, workload in workloads().items():
        points = difference(workload)
        yield Row(f"the ten hottest functions by the two samplers, {name}",
                  f"{points:.1f} points apart", target="within 3", met=points <= 3)
